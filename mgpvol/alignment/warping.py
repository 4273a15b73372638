"""When each note was sung, in whatever key and tempo: dynamic time warping from coarse to fine.

The path visits one moment of the score for each frame of the recording. It pays to leave the tempo, may wait in
a rest for nothing, and may jump over a passage at a fixed price.
"""

from dataclasses import dataclass

import numpy as np

from mgpvol.alignment.melody import BINS, BINS_PER_SEMITONE, CLOSENESS, Melody, pitch_class
from mgpvol.audio.windows import around
from mgpvol.score.notes import Score

FINE_HOP = 0.02  # Seconds. The last pass needs no finer, as `lateness` then places the notes.
SEARCH_HOP = 0.08  # Seconds. The first pass must still see short notes.
REFINEMENT = 4  # Each pass is this many times as fine as the one before.
MAX_SEARCH_FRAMES = 2000  # Longer takes are searched more coarsely, which keeps the cost near linear.
BAND = 12  # Frames of one pass on either side of its path, within which the next pass stays.
KEYS_TRIED = 4  # Related keys share most of their notes, so the likeliest is not always right.
SAME_KEY = 3  # Bins on either side of a key that are not worth another try.
FASTEST, SLOWEST = 0.4, 2.5  # Paces: seconds of recording for each second of the score.
SAME_PACE = 0.1  # A difference in log pace that the path can absorb.
DRIFT_COST = 0.4  # Evidence for each second gained or lost inside a note.
JUMP_COST = 1.0  # Seconds of evidence: less than singing a wrong phrase would lose.
SHORTEST_REST = 0.06  # The path need spend only this long in any rest, as singers cut rests short.
TYPICAL_VOICING = 0.9  # The share of a sung note that has a pitch.
LOOK_BACK = 2  # States that one step may advance without jumping: one keeps the tempo, and two hurry.


@dataclass(frozen=True)
class Warp:
    """Where the notes start and end in the recording, in seconds. One that was jumped over has no length."""

    start: np.ndarray
    end: np.ndarray
    key: float  # Semitones from the score's pitch classes up to the singer's.
    evidence: float  # Seconds, less what the path paid.

    @property
    def visited(self) -> np.ndarray:
        """For each note, whether the path spent any time in it."""
        return self.end > self.start


@dataclass(frozen=True)
class _Path:
    hop: float
    moments: np.ndarray  # The score's time at each frame of the recording.
    evidence: float


def find_warp(score: Score, melody: Melody) -> Warp:
    """The best path of the score through a take: searched over likely keys and paces, and then refined."""
    hop = max(SEARCH_HOP, max(melody.end, score.duration.sum()) / MAX_SEARCH_FRAMES)
    frames = _frames(melody, hop)
    tried = [(key, pace) for key in _likely_keys(score, melody) for pace in _likely_paces(score, melody)]
    paths = [_best_path(score, frames, hop, key, pace) for key, pace in tried]
    best = int(np.argmax([path.evidence for path in paths]))
    path, (key, pace) = paths[best], tried[best]
    while path.hop > FINE_HOP:
        hop, pace = max(path.hop / REFINEMENT, FINE_HOP), _pace(score, path, pace)
        path = _best_path(score, _frames(melody, hop), hop, key, pace, guide=path)
    start, end = _arrivals(score, path)
    return Warp(start, end, key, path.evidence)


def _likely_paces(score: Score, melody: Melody) -> list[float]:
    """The written tempo and, if it differs, the one at which the notes would last as long as the singing."""
    pace = float(np.clip(melody.voiced_seconds / TYPICAL_VOICING / score.duration.sum(), FASTEST, SLOWEST))
    return [1.0, pace] if abs(np.log(pace)) > SAME_PACE else [1.0]


def _likely_keys(score: Score, melody: Melody) -> np.ndarray:
    """The shifts at which the time spent on each pitch class agrees best, in semitones."""
    written = np.bincount(pitch_class(score.pitch), score.duration, BINS)
    sung = np.bincount(pitch_class(melody.pitch[~np.isnan(melody.pitch)]), minlength=BINS) @ CLOSENESS
    overlap = np.array([np.roll(written, shift) @ sung for shift in range(BINS)])
    keys = []
    for _ in range(KEYS_TRIED):
        best = int(overlap.argmax())
        keys.append(best)
        overlap[np.arange(best - SAME_KEY, best + SAME_KEY + 1) % BINS] = -np.inf
    return np.array(keys) / BINS_PER_SEMITONE


def _frames(melody: Melody, hop: float) -> np.ndarray:
    """(frames, BINS + 1): each frame's evidence for each pitch class, and lastly for a rest, which is 0."""
    edges = np.arange(int(melody.end / hop) + 2)[:, None] * hop
    return np.pad(melody.evidence(edges[:-1], edges[1:], np.arange(BINS)), ((0, 0), (0, 1)))


def _states(score: Score, step: float, hop: float, key: float) -> tuple[np.ndarray, np.ndarray]:
    """Moments of the score `step` apart with rests cut short, and the pitch class of each, or BINS in a rest."""
    moments = np.arange(score.onset[0] + step / 2, score.offset[-1], step)
    note = np.searchsorted(score.onset, moments, "right") - 1
    into_rest = moments - score.offset[note]
    bins = np.where(into_rest < 0, pitch_class(score.pitch + key)[note], BINS)
    kept = into_rest < max(step, SHORTEST_REST * step / hop)
    return np.r_[-np.inf, moments[kept], np.inf], np.r_[BINS, bins[kept], BINS]


def _best_path(
    score: Score, frames: np.ndarray, hop: float, key: float, pace: float, guide: _Path | None = None
) -> _Path:
    """Viterbi over the score played at `pace` seconds of recording for each of its own."""
    moments, bins = _states(score, hop / pace, hop, key)
    lows, highs = _band(moments, len(frames), hop, guide)
    drift = DRIFT_COST * hop
    wait = np.where(bins == BINS, 0, drift)
    padded = np.full(LOOK_BACK + len(bins), -np.inf)
    # Views of the best total so far: for each state, for the one before it, and for the one before that.
    totals, one_back, two_back = padded[LOOK_BACK:], padded[1:], padded
    totals[0] = 0
    history, last_low = [], 0
    for frame, low, high in zip(frames, lows, highs, strict=True):
        previous = totals[last_low:high].copy()
        history.append((last_low, previous))
        best = np.maximum.accumulate(previous)[low - last_low :] - JUMP_COST
        np.maximum(best, totals[low:high] - wait[low:high], out=best)
        np.maximum(best, one_back[low:high], out=best)
        np.maximum(best, two_back[low:high] - drift, out=best)
        totals[last_low:low] = -np.inf
        totals[low:high] = best + frame[bins[low:high]]
        last_low = low
    totals[:-2] -= JUMP_COST  # Stopping before the last note's end, or the rest after it, is a jump.
    states = _traced_back(int(totals.argmax()), history, wait, drift)
    return _Path(hop, moments[states], float(totals.max()))


def _traced_back(state: int, history: list[tuple[int, np.ndarray]], wait: np.ndarray, drift: float) -> list[int]:
    """The states that led to the last one. `history` has, for each frame, a first state and the totals from it on."""
    states = []
    for low, previous in reversed(history):
        states.append(state)
        by_advance = previous[: state - low + 1][::-1]
        costs = np.full(len(by_advance), JUMP_COST)
        costs[: LOOK_BACK + 1] = (wait[state], 0, drift)[: len(costs)]
        state -= int((by_advance - costs).argmax())
    return states[::-1]


def _band(moments: np.ndarray, count: int, hop: float, guide: _Path | None) -> tuple[list[int], list[int]]:
    """The first state, and one past the last, that each frame may visit."""
    if guide is None:
        return [0] * count, [len(moments)] * count
    centres = np.searchsorted(moments, guide.moments)
    guide_frame = (np.arange(count) * hop / guide.hop).astype(int)
    early = centres[np.clip(guide_frame - BAND, 0, len(centres) - 1)]
    late = centres[np.clip(guide_frame + BAND, 0, len(centres) - 1)]
    radius = round(BAND * guide.hop / hop)
    return np.maximum(early - radius, 0).tolist(), np.minimum(late + radius, len(moments)).tolist()


def _arrivals(score: Score, path: _Path) -> tuple[np.ndarray, np.ndarray]:
    """The seconds at which the path reaches each note's onset, and its offset."""
    return np.searchsorted(path.moments, score.onset) * path.hop, np.searchsorted(path.moments, score.offset) * path.hop


def _pace(score: Score, path: _Path, tried: float) -> float:
    """Seconds of recording for each second of the notes that were visited."""
    start, end = _arrivals(score, path)
    entered = end > start
    # A coarse path steps over short notes, which were sung all the same if their neighbours were.
    too_short = score.duration < LOOK_BACK * path.hop / tried
    visited = entered | (too_short & around(entered, 2).any(axis=1))
    if not visited.any():
        return tried
    return float(np.clip((end - start)[visited].sum() / score.duration[visited].sum(), FASTEST, SLOWEST))

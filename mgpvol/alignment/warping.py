"""When each note was sung, in whatever key and tempo: dynamic time warping from coarse to fine.

The path visits one moment of the score for each frame of the recording. It pays to leave the tempo, may wait in
a rest for nothing, and may jump over a passage at a fixed price.
"""

from dataclasses import dataclass

import numpy as np

from mgpvol.alignment.melody import BINS, BINS_PER_SEMITONE, CLOSENESS, Melody, pitch_class
from mgpvol.score.notes import Score

FINE_HOP = 0.02
SEARCH_HOP = 0.08
MAX_SEARCH_FRAMES = 2000  # Longer takes are searched more coarsely, which keeps the cost near linear.
BAND = 12  # Frames of one pass on either side of its path, within which the next pass stays.
KEYS_TRIED = 4
DRIFT_COST = 0.4  # Evidence for each second gained or lost inside a note.
JUMP_COST = 1.0  # Seconds of evidence.
SHORTEST_REST = 0.06  # The path need spend only this long in any rest.
TYPICAL_VOICING = 0.9  # The share of a sung note that has a pitch.


@dataclass(frozen=True)
class Warp:
    """Where the notes lie in the recording. One that was jumped over has no length."""

    start: np.ndarray
    end: np.ndarray
    key: float  # Semitones from the score's pitch classes up to the singer's.
    evidence: float  # Seconds, less what the path paid.


@dataclass(frozen=True)
class _Path:
    hop: float
    moments: np.ndarray  # The score's time at each frame of the recording.
    evidence: float


def find_warp(score: Score, melody: Melody) -> Warp:
    hop = max(SEARCH_HOP, max(melody.end, score.duration.sum()) / MAX_SEARCH_FRAMES)
    pace = float(np.clip(melody.voiced_seconds / TYPICAL_VOICING / score.duration.sum(), 0.4, 2.5))
    paces = [1.0, pace] if abs(np.log(pace)) > 0.1 else [1.0]
    frames = _frames(melody, hop)
    tried = [(key, pace) for key in _likely_keys(score, melody) for pace in paces]
    paths = [_best_path(score, frames, hop, key, pace) for key, pace in tried]
    best = int(np.argmax([path.evidence for path in paths]))
    path, (key, pace) = paths[best], tried[best]
    while path.hop > FINE_HOP:
        hop, pace = max(path.hop / 4, FINE_HOP), _pace(score, path, pace)
        path = _best_path(score, _frames(melody, hop), hop, key, pace, guide=path)
    start, end = _arrivals(score, path)
    return Warp(start, end, key, path.evidence)


def _likely_keys(score: Score, melody: Melody) -> np.ndarray:
    """The shifts at which the time spent on each pitch class agrees best, in semitones."""
    written = np.bincount(pitch_class(score.pitch), score.duration, BINS)
    sung = np.bincount(pitch_class(melody.pitch[~np.isnan(melody.pitch)]), minlength=BINS) @ CLOSENESS
    overlap = np.array([np.roll(written, shift) @ sung for shift in range(BINS)])
    keys = []
    for _ in range(KEYS_TRIED):
        keys.append(best := int(overlap.argmax()))
        overlap[np.arange(best - 3, best + 4) % BINS] = -np.inf
    return np.array(keys) / BINS_PER_SEMITONE


def _frames(melody: Melody, hop: float) -> np.ndarray:
    """Each frame's evidence for each pitch class, and lastly for a rest."""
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
    # `latest` holds the best total for each state, after two places of padding for the steps that look back.
    latest = np.full(len(bins) + 2, -np.inf)
    latest[2] = 0
    history, before = [], 0
    for frame, low, high in zip(frames, lows, highs, strict=True):
        history.append((before, previous := latest[before + 2 : high + 2].copy()))
        total = np.maximum.accumulate(previous)[low - before :] - JUMP_COST
        np.maximum(total, latest[low + 2 : high + 2] - wait[low:high], out=total)
        np.maximum(total, latest[low + 1 : high + 1], out=total)
        np.maximum(total, latest[low:high] - drift, out=total)
        latest[before + 2 : low + 2] = -np.inf
        latest[low + 2 : high + 2] = total + frame[bins[low:high]]
        before = low
    latest[:-2] -= JUMP_COST  # Stopping early is a jump to the end.
    state = int(latest.argmax()) - 2
    evidence, states = float(latest.max()), []
    for low, previous in reversed(history):
        states.append(state)
        options = previous[: state - low + 1][::-1] - JUMP_COST  # By the number of states advanced.
        options[:3] += (JUMP_COST - wait[state], JUMP_COST, JUMP_COST - drift)[: len(options)]
        state -= int(options.argmax())
    return _Path(hop, moments[states[::-1]], evidence)


def _band(moments: np.ndarray, count: int, hop: float, guide: _Path | None) -> tuple[list[int], list[int]]:
    """The first state, and one past the last, that each frame may visit."""
    if guide is None:
        return [0] * count, [len(moments)] * count
    centres = np.searchsorted(moments, guide.moments)
    frame, radius = (np.arange(count) * hop / guide.hop).astype(int), round(BAND * guide.hop / hop)
    early, late = (centres[np.clip(frame + reach, 0, len(centres) - 1)] for reach in (-BAND, BAND))
    return np.maximum(early - radius, 0).tolist(), np.minimum(late + radius, len(moments)).tolist()


def _arrivals(score: Score, path: _Path) -> tuple[np.ndarray, np.ndarray]:
    return np.searchsorted(path.moments, score.onset) * path.hop, np.searchsorted(path.moments, score.offset) * path.hop


def _pace(score: Score, path: _Path, tried: float) -> float:
    """Seconds of recording for each second of the notes that were visited."""
    start, end = _arrivals(score, path)
    visited = (end > start) | (score.duration < 2 * path.hop / tried)
    visited &= np.convolve(end > start, np.ones(5))[2:-2] > 0
    if not visited.any():
        return tried
    return float(np.clip((end - start)[visited].sum() / score.duration[visited].sum(), 0.4, 2.5))

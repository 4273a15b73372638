"""Checking a take against its score, and moving the score onto it where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mgpvol.score.notes import Score
from mgpvol.singing.melody import BINS, CLOSENESS, Melody, PitchTrack, pitch_class
from mgpvol.singing.warping import Warp, find_warp
from mgpvol.singing.windows import runs

USUAL_LEAD = 0.04  # Seconds by which singers change pitch before the beat.
TOLERANCE = 0.1  # Seconds. A take that is this near to the beat, or to the usual lead, is left alone.
LAGS = np.arange(-30, 31) / 100
PASSAGE = 2.5  # Seconds of notes that are judged together.
PLAINLY_RIGHT = 0.6  # Agreement in every passage that makes a search needless.
WORTH_FOLLOWING = 0.25  # Seconds of agreement gained.
WORTH_LEAVING_THE_BEAT = 1.0
SHORTEST_SILENCE = 0.6  # Seconds of notes without a voice. Less may be one whispered syllable.
SQUEEZED = 1e-4  # The length left to a note for which the recording has no time.


@dataclass(frozen=True)
class Alignment:
    """A score on the recording's time and at the sung pitch: the very same object if it fitted already."""

    score: Score
    sung: np.ndarray  # For each note.
    matches: bool  # False if the take is another song.
    changes: tuple[str, ...] = ()  # What was moved or left out, as short sentences.
    lead: float | None = None  # Seconds that the pitch runs ahead of the score, if the timing was left alone.


def align(score: Score, track: PitchTrack, lead: float = USUAL_LEAD) -> Alignment:
    """Correct a score's start, tempo and key from a take's pitch track, whose hop may be up to 40 ms.

    Notes that have to move are placed `lead` seconds after the singer's changes of pitch.
    """
    melody = Melody.of(track)
    if melody.voiced_seconds < min(0.2, score.duration.sum() / 4):
        return _mismatch(score, "No singing was heard.")
    key = _key_as_timed(score, melody)
    moved, changes = score, list[str]()
    if not _plainly_fits(score, melody, key):
        warp = find_warp(score, melody)
        if _similarity(score, melody, warp) < _similarity_needed(melody):
            return _mismatch(score, "The melody is not the score's.")
        moved, changes = _retimed(score, melody, warp, lead)
        key = _key_as_timed(moved, melody)
    sung = _sung(moved, melody, key)
    if not sung.any():
        return _mismatch(score, "None of the notes was heard.")
    own_lead = -_lag(score, melody, key) if moved is score else None
    if semitones := round(key):
        moved = replace(moved, pitch=np.clip(moved.pitch + semitones, 0, 127))
        changes.append(
            f"Transposed the score {'up' if semitones > 0 else 'down'} {_count(abs(semitones), 'semitone')}."
        )
    for first, stop in runs(~sung):
        span = f"{score.onset[first]:.1f} to {score.offset[stop - 1]:.1f} s"
        changes.append(f"Left out {_count(stop - first, 'note')} not sung, from {span} in the score.")
    return Alignment(moved, sung, True, tuple(changes), own_lead)


def align_takes(scores: Sequence[Score], tracks: Sequence[PitchTrack]) -> list[Alignment]:
    """Align one singer's takes, giving those that move the lead of those that do not."""
    first = [align(score, track) for score, track in zip(scores, tracks, strict=True)]
    leads = [alignment.lead for alignment in first if alignment.lead is not None]
    return [
        align(score, track, float(np.median(leads))) if leads and found.matches and found.lead is None else found
        for score, track, found in zip(scores, tracks, first, strict=True)
    ]


def _mismatch(score: Score, reason: str) -> Alignment:
    return Alignment(score, np.zeros(len(score), bool), False, (reason,))


def _key_as_timed(score: Score, melody: Melody) -> float:
    """The commonest interval from the written to the sung pitch, in semitones."""
    note, inside = _notes_at(score.onset, score.offset, melody.times + USUAL_LEAD)
    intervals = (melody.pitch - score.pitch[note])[inside & ~np.isnan(melody.pitch)]
    if not len(intervals):
        return 0.0
    bins = pitch_class(intervals)
    near = intervals[CLOSENESS[(np.bincount(bins, minlength=BINS) @ CLOSENESS).argmax(), bins] > 0.3]
    middle = np.sort(near)[len(near) // 2]  # One of the values, so never between two octaves.
    return float(np.median(near[abs(near - middle) < 6]))


def _evidence_by_lag(score: Score, melody: Melody, key: float) -> np.ndarray:
    """(notes, lags): how well each note fits if the singer is late by each of LAGS."""
    start, end, bins = score.onset[:, None], score.offset[:, None], pitch_class(score.pitch + key)[:, None]
    return melody.evidence(start + LAGS, end + LAGS, bins)


def _lag(score: Score, melody: Melody, key: float) -> float:
    """Seconds by which the singer is late: the middle of the peak, which is flat where notes are held loosely."""
    evidence = _evidence_by_lag(score, melody, key).sum(axis=0)
    weights = np.maximum(evidence - evidence.max() + 0.1 * np.ptp(evidence), 0) + 1e-12
    return float(np.average(LAGS, weights=weights))


def _in_time(lag: np.ndarray | float) -> np.ndarray:
    return np.logical_and(lag >= -USUAL_LEAD - TOLERANCE, lag <= TOLERANCE)


def _passages(score: Score, values: np.ndarray) -> np.ndarray:
    """For each note, the sum of `values` over the passage around it."""
    centres = np.cumsum(score.duration) - score.duration / 2
    first, stop = np.searchsorted(centres, [centres - PASSAGE / 2, centres + PASSAGE / 2])
    totals = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
    return totals[stop] - totals[first]


def _heard(score: Score, melody: Melody, key: float) -> tuple[np.ndarray, np.ndarray]:
    """For each note, the seconds of voice and those of them on its pitch."""
    start, end = score.onset - USUAL_LEAD, score.offset - USUAL_LEAD
    return melody.voiced(start, end), melody.agreement(start, end, pitch_class(score.pitch + key))


def _plainly_fits(score: Score, melody: Melody, key: float) -> bool:
    """Whether the notes and the singing coincide, and every passage is on pitch and in time."""
    voiced, agreeing = _heard(score, melody, key)
    if voiced.sum() < 0.7 * min(melody.voiced_seconds, score.duration.sum()) or not _in_time(_lag(score, melody, key)):
        return False
    evidence = _passages(score, _evidence_by_lag(score, melody, key))
    punctual = evidence[:, _in_time(LAGS)].max(axis=1) >= evidence.max(axis=1) - 0.02
    return bool((punctual & (_passages(score, agreeing - PLAINLY_RIGHT * voiced) > -0.05)).all())


def _similarity(score: Score, melody: Melody, warp: Warp) -> float:
    """The mean of a strict measure, the path's evidence, and a lenient one, the voice that is anywhere near its note.

    An amateur misses most notes by a little, while another song misses some by a lot.
    """
    note, inside = _notes_at(warp.start, warp.end, melody.times)
    errors = (melody.pitch - score.pitch[note])[inside & ~np.isnan(melody.pitch)]
    if not len(errors):
        return 0.0
    errors = abs(errors - np.median(errors))
    near = np.maximum(np.exp(-0.5 * (errors / 2) ** 2), np.exp(-0.5 * (errors - 12) ** 2)).sum() * melody.hop
    # Talk before or after a complete performance does not count against it.
    spanned = melody.voiced(warp.start[:1], warp.end[-1:])[0]
    return (warp.evidence + near) / 2 / min(melody.voiced_seconds, max(spanned, 1.25 * score.duration.sum()))


def _similarity_needed(melody: Melody) -> float:
    """A few seconds of any song can be bent to fit another, so a short take must fit better."""
    return min(0.62, 0.48 + 0.5 / melody.voiced_seconds)


def _retimed(score: Score, melody: Melody, warp: Warp, lead: float) -> tuple[Score, list[str]]:
    """The least change of timing that will do: none, a shift, a new tempo, or following the singer where needed."""
    visited = warp.end > warp.start
    pace, shift = _steady_timing(score, melody, warp)
    steady, changes = score, []
    if not _in_time(shift + (pace - 1) * score.onset[visited][[0, -1]]).all():
        steady = _placed(score, pace * _edges(score) + shift + lead)
        if abs(moved := (steady.onset - score.onset)[visited][0]) >= TOLERANCE / 2:
            changes.append(f"Moved the score {abs(moved):.2f} s {'later' if moved > 0 else 'earlier'}.")
        if pace != 1:
            changes.append(f"Made the score {abs(pace - 1):.1%} {'longer' if pace > 1 else 'shorter'}.")
    followed = _followed(score, melody, warp, lead)
    straying = abs(followed.onset - steady.onset) > TOLERANCE
    gain = (_heard(followed, melody, warp.key)[1] - _heard(steady, melody, warp.key)[1]) * straying
    # Where a singer mostly keeps time, a short stray is more often a wrong note, and the beat says more than the path.
    keeps_time = straying.mean() < 0.25
    if gain.sum() < (WORTH_LEAVING_THE_BEAT if keeps_time else WORTH_FOLLOWING):
        return steady, changes
    if keeps_time:
        share = np.interp(_edges(score), score.onset, (_passages(score, gain) > WORTH_FOLLOWING / 4) | ~visited)
        followed = _placed(score, share * _edges(followed) + (1 - share) * _edges(steady))
    moves = (followed.onset - score.onset)[visited]
    return followed, [f"Followed the singer's tempo, moving notes by {moves.min():+.2f} to {moves.max():+.2f} s."]


def _steady_timing(score: Score, melody: Melody, warp: Warp) -> tuple[float, float]:
    """The pace and shift for which the singer is heard at pace × written + shift. The pace is 1 if that will do."""
    visited = warp.end > warp.start
    written, heard = score.onset[visited], warp.start[visited]

    def timed(pace: float) -> tuple[Score, float]:
        shift = float(np.median(heard - pace * written))
        return _placed(score, pace * _edges(score) + shift), shift

    pace, span, half = 1.0, written[-1] - written[0], len(written) // 2
    if span > PASSAGE:
        rough = np.median((heard[half:] - heard[:-half]) / (written[half:] - written[:-half]))
        paces = rough + np.linspace(-TOLERANCE, TOLERANCE, 11) / span
        best = max(paces, key=lambda pace: _evidence_by_lag(timed(pace)[0], melody, warp.key).sum(axis=0).max())
        pace = best if abs(best - 1) * span > TOLERANCE else 1.0
    placed, shift = timed(pace)
    return pace, shift + _lag(placed, melody, warp.key)


def _followed(score: Score, melody: Melody, warp: Warp, lead: float) -> Score:
    """The notes along the path. Joins that pitch cannot show are spread evenly between those that it can."""
    written, heard = _edges(score), np.c_[warp.start, warp.end].ravel()
    skipped = warp.end == warp.start
    audible = (abs(np.diff(score.pitch)) > 0.5) | (score.onset[1:] - score.offset[:-1] > TOLERANCE)
    anchors = np.r_[True, np.repeat(audible | skipped[1:] | skipped[:-1], 2), True]
    edges = np.where(anchors, heard, np.interp(written, written[anchors], heard[anchors]))
    edges += _lag(_placed(score, edges), melody, warp.key) + lead
    return _placed(score, edges)


def _notes_at(start: np.ndarray, end: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latest note at each time, and whether it is still sounding."""
    note = np.searchsorted(start, times, "right") - 1
    return note, (note >= 0) & (times < end[note])


def _edges(score: Score) -> np.ndarray:
    """Each note's onset and then its offset."""
    return np.c_[score.onset, score.offset].ravel()


def _placed(score: Score, edges: np.ndarray) -> Score:
    """The same notes at new times, of which none is negative, overlaps the next or is left without a length."""
    floor = (np.arange(len(edges)) + 1) // 2 * SQUEEZED
    edges = np.maximum.accumulate(np.maximum(edges - floor, 0)) + floor
    return replace(score, onset=edges[::2], duration=edges[1::2] - edges[::2])


def _sung(score: Score, melody: Melody, key: float) -> np.ndarray:
    """False for notes outside the recording, and for passages that are silent or hold something else."""
    voiced, agreeing = _heard(score, melody, key)
    sung = (score.duration > 2 * SQUEEZED) & (score.onset + score.duration / 2 < melody.end)
    for missed, seconds in (
        (voiced < 0.2 * score.duration, SHORTEST_SILENCE),
        (agreeing < 0.1 * score.duration, PASSAGE),
    ):
        for first, stop in runs(missed):
            if score.duration[first:stop].sum() >= seconds:
                sung[first:stop] = False
    return sung


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"

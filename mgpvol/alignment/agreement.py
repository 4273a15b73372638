"""How well a score, as it is timed, agrees with what was sung."""

import numpy as np

from mgpvol.alignment.melody import BINS, CLOSENESS, Melody, pitch_class
from mgpvol.alignment.warping import Warp
from mgpvol.score.notes import Score

USUAL_LEAD = 0.04  # Seconds by which a singer's pitch and voicing together run ahead of the beat.
TOLERANCE = 0.1  # Seconds. A take that is this near to the beat, or to the usual lead, is in time.
LAGS = np.arange(-30, 31) / 100
PASSAGE = 2.5  # Seconds of notes that are judged together.
PLAINLY_RIGHT = 0.6  # Agreement in every passage that makes a search needless.


def plainly_fits(score: Score, melody: Melody, key: float) -> bool:
    """Whether the notes and the singing coincide, and every passage is on pitch and in time."""
    voiced, agreeing = voice_in_notes(score, melody, key)
    if voiced.sum() < 0.7 * min(melody.voiced_seconds, score.duration.sum()) or not in_time(
        lateness(score, melody, key)
    ):
        return False
    evidence = over_passages(score, evidence_by_lag(score, melody, key))
    punctual = evidence[:, in_time(LAGS)].max(axis=1) >= evidence.max(axis=1) - 0.02
    return bool((punctual & (over_passages(score, agreeing - PLAINLY_RIGHT * voiced) > -0.05)).all())


def same_song(score: Score, melody: Melody, warp: Warp) -> bool:
    """A few seconds of any song can be bent to fit another, so a short take must fit better."""
    return _similarity(score, melody, warp) >= min(0.62, 0.48 + 0.5 / melody.voiced_seconds)


def sung_key(score: Score, melody: Melody) -> float:
    """The commonest interval from the written to the sung pitch, in semitones."""
    note, inside = _notes_at(score.onset, score.offset, melody.times + USUAL_LEAD)
    intervals = (melody.pitch - score.pitch[note])[inside & ~np.isnan(melody.pitch)]
    if not len(intervals):
        return 0.0
    bins = pitch_class(intervals)
    near = intervals[CLOSENESS[(np.bincount(bins, minlength=BINS) @ CLOSENESS).argmax(), bins] > 0.3]
    middle = np.sort(near)[len(near) // 2]  # One of the values, so never between two octaves.
    return float(np.median(near[abs(near - middle) < 6]))


def voice_in_notes(score: Score, melody: Melody, key: float) -> tuple[np.ndarray, np.ndarray]:
    """For each note, the seconds of voice and those of them on its pitch."""
    start, end = score.onset - USUAL_LEAD, score.offset - USUAL_LEAD
    return melody.voiced(start, end), melody.agreement(start, end, pitch_class(score.pitch + key))


def voice_near_notes(start: np.ndarray, end: np.ndarray, pitch: np.ndarray, melody: Melody) -> np.ndarray:
    """For each note, the seconds of voice within about two semitones of it, or of its octave, in the singer's key."""
    note, inside = _notes_at(start, end, melody.times)
    inside &= ~np.isnan(melody.pitch)
    errors = (melody.pitch - pitch[note])[inside]
    errors = abs(errors - np.median(errors)) if len(errors) else errors
    near = np.maximum(np.exp(-0.5 * (errors / 2) ** 2), np.exp(-0.5 * (errors - 12) ** 2))
    return np.bincount(note[inside], near, len(pitch)) * melody.hop


def evidence_by_lag(score: Score, melody: Melody, key: float) -> np.ndarray:
    """(notes, lags): how well each note fits if the singer is late by each of LAGS."""
    start, end, bins = score.onset[:, None], score.offset[:, None], pitch_class(score.pitch + key)[:, None]
    return melody.evidence(start + LAGS, end + LAGS, bins)


def lateness(score: Score, melody: Melody, key: float) -> float:
    """Seconds by which the singer is late: the middle of the peak, which is flat where notes are held loosely."""
    evidence = evidence_by_lag(score, melody, key).sum(axis=0)
    weights = np.maximum(evidence - evidence.max() + 0.1 * np.ptp(evidence), 0) + 1e-12
    return float(np.average(LAGS, weights=weights))


def in_time(lag: np.ndarray | float) -> np.ndarray:
    return np.logical_and(lag >= -USUAL_LEAD - TOLERANCE, lag <= TOLERANCE)


def over_passages(score: Score, values: np.ndarray) -> np.ndarray:
    """For each note, the sum of `values` over the passage around it."""
    centres = np.cumsum(score.duration) - score.duration / 2
    first, stop = np.searchsorted(centres, [centres - PASSAGE / 2, centres + PASSAGE / 2])
    totals = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
    return totals[stop] - totals[first]


def _similarity(score: Score, melody: Melody, warp: Warp) -> float:
    """The mean of a strict measure, the path's evidence, and a lenient one, the voice that is anywhere near its note.

    An amateur misses most notes by a little, while another song misses some by a lot.
    """
    near = voice_near_notes(warp.start, warp.end, score.pitch, melody).sum()
    # Talk before or after a complete performance does not count against it.
    spanned = melody.voiced(warp.start[:1], warp.end[-1:])[0]
    return (warp.evidence + near) / 2 / min(melody.voiced_seconds, max(spanned, 1.25 * score.duration.sum()))


def _notes_at(start: np.ndarray, end: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latest note at each time, and whether it is still sounding."""
    note = np.searchsorted(start, times, "right") - 1
    return note, (note >= 0) & (times < end[note])

"""How well a score, as it is timed, agrees with what was sung. A `key` is the semitones from written to sung pitch."""

import numpy as np

from mgpvol.alignment.melody import BINS, CLOSENESS, Melody, pitch_class
from mgpvol.alignment.warping import Warp
from mgpvol.score.notes import Score

USUAL_LEAD = 0.04  # Seconds by which a singer's pitch and voicing together run ahead of the beat.
TOLERANCE = 0.1  # Seconds. A take that is this near to the beat, or to the usual lead, is in time.
LAGS = np.arange(-30, 31) / 100  # Seconds of lateness that are tried. More is the search's to find.
PEAK_SHARE = 0.1  # Of the evidence's range over LAGS: what lies this near the top is its peak.
PASSAGE = 2.5  # Seconds of notes that are judged together: about a phrase.
PASSAGE_SLACK = 0.05  # Seconds of agreement that a passage may lack, so that one with hardly any voice passes.
LAG_SLACK = 0.02  # Seconds of evidence within which two lags are as good: less than a frame.
PLAINLY_RIGHT = 0.6  # Agreement in every passage that makes a search needless,
PLAINLY_OVERLAPPING = 0.7  # where this share of the voice lies in notes.
IN_KEY = 0.3  # The closeness of an interval that counts towards the key: 1.2 semitones.
NEAR_SEMITONES, NEAR_OCTAVE = 2.0, 1.0  # Standard deviations of an amateur's miss, and of a slip by an octave.
SAME_SONG = 0.48  # The similarity that another song stays below, in a long take.
LUCK = 0.5  # Seconds of similarity that bending another song can add,
SURELY_SAME_SONG = 0.62  # though a take that reaches this passes however short it is.
SLOWEST = 1.25  # Times the notes' length: voice beyond this, outside the performance, is talk.


def plainly_fits(score: Score, melody: Melody, key: float) -> bool:
    """Whether the notes and the singing coincide, and every passage is on pitch and in time."""
    voiced, agreeing = voice_in_notes(score, melody, key)
    overlapping = voiced.sum() >= PLAINLY_OVERLAPPING * min(melody.voiced_seconds, score.duration.sum())
    if not (overlapping and in_time(lateness(score, melody, key))):
        return False
    evidence = over_passages(score, evidence_by_lag(score, melody, key))
    punctual = evidence[:, in_time(LAGS)].max(axis=1) >= evidence.max(axis=1) - LAG_SLACK
    on_pitch = over_passages(score, agreeing - PLAINLY_RIGHT * voiced) > -PASSAGE_SLACK
    return bool((punctual & on_pitch).all())


def same_song(score: Score, melody: Melody, warp: Warp) -> bool:
    """A few seconds of any song can be bent to fit another, so a short take must fit better."""
    return similarity(score, melody, warp) >= min(SURELY_SAME_SONG, SAME_SONG + LUCK / melody.voiced_seconds)


def sung_key(score: Score, melody: Melody) -> float:
    """The commonest interval from the written to the sung pitch, in semitones."""
    note, inside = _notes_at(score.onset, score.offset, melody.times + USUAL_LEAD)
    intervals = (melody.pitch - score.pitch[note])[inside & ~np.isnan(melody.pitch)]
    if not len(intervals):
        return 0.0
    bins = pitch_class(intervals)
    commonest = (np.bincount(bins, minlength=BINS) @ CLOSENESS).argmax()
    in_key = intervals[CLOSENESS[commonest, bins] > IN_KEY]
    middle = np.sort(in_key)[len(in_key) // 2]  # One of the values, so never between two octaves.
    same_octave = np.rint((in_key - middle) / 12) == 0
    return float(np.median(in_key[same_octave]))


def voice_in_notes(score: Score, melody: Melody, key: float) -> tuple[np.ndarray, np.ndarray]:
    """For each note, the seconds of voice and those of them on its pitch."""
    start, end = score.onset - USUAL_LEAD, score.offset - USUAL_LEAD
    return melody.voiced(start, end), melody.agreement(start, end, pitch_class(score.pitch + key))


def voice_near_notes(start: np.ndarray, end: np.ndarray, pitch: np.ndarray, melody: Melody) -> np.ndarray:
    """For each note, the seconds of voice within about two semitones of it, or of its octave, in the singer's key."""
    note, inside = _notes_at(start, end, melody.times)
    inside &= ~np.isnan(melody.pitch)
    intervals = (melody.pitch - pitch[note])[inside]
    misses = abs(intervals - np.median(intervals)) if len(intervals) else intervals
    near_note = np.exp(-0.5 * (misses / NEAR_SEMITONES) ** 2)
    near_octave = np.exp(-0.5 * ((misses - 12) / NEAR_OCTAVE) ** 2)
    return np.bincount(note[inside], np.maximum(near_note, near_octave), len(pitch)) * melody.hop


def evidence_by_lag(score: Score, melody: Melody, key: float) -> np.ndarray:
    """(notes, lags): how well each note fits if the singer is late by each of LAGS."""
    start, end, bins = score.onset[:, None], score.offset[:, None], pitch_class(score.pitch + key)[:, None]
    return melody.evidence(start + LAGS, end + LAGS, bins)


def lateness(score: Score, melody: Melody, key: float) -> float:
    """Seconds by which the singer is late: the middle of the peak, which is flat where notes are held loosely."""
    evidence = evidence_by_lag(score, melody, key).sum(axis=0)
    foot_of_peak = evidence.max() - PEAK_SHARE * np.ptp(evidence)
    weights = np.maximum(evidence - foot_of_peak, 0)
    return float(np.average(LAGS, weights=weights)) if weights.any() else 0.0


def in_time(lag: np.ndarray | float) -> np.ndarray:
    """Whether being late by this many seconds is style, and needs no correction."""
    return np.logical_and(lag >= -USUAL_LEAD - TOLERANCE, lag <= TOLERANCE)


def over_passages(score: Score, values: np.ndarray) -> np.ndarray:
    """For each note, the sum over the passage around it of `values`, which have a row for each note."""
    centres = np.cumsum(score.duration) - score.duration / 2
    first, stop = np.searchsorted(centres, [centres - PASSAGE / 2, centres + PASSAGE / 2])
    totals = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
    return totals[stop] - totals[first]


def similarity(score: Score, melody: Melody, warp: Warp) -> float:
    """The mean of a strict measure, the path's evidence, and a lenient one, the voice that is anywhere near its note.

    An amateur misses most notes by a little, while another song misses some by a lot.
    """
    near = voice_near_notes(warp.start, warp.end, score.pitch, melody).sum()
    # Talk before or after a complete performance does not count against it.
    spanned = melody.voiced(warp.start[:1], warp.end[-1:])[0]
    performed = min(melody.voiced_seconds, max(spanned, SLOWEST * score.duration.sum()))
    return (warp.evidence + near) / 2 / performed


def _notes_at(start: np.ndarray, end: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latest note at each time, and whether it is still sounding."""
    note = np.searchsorted(start, times, "right") - 1
    return note, (note >= 0) & (times < end[note])

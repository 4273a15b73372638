"""What a score says about each 10 ms frame inside its notes, as named columns."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import HOP, Frames, frame_bounds
from mgpvol.mixture.inputs import Column, Inputs
from mgpvol.score.lyrics import UNKNOWN, sound_classes
from mgpvol.score.notes import Score
from mgpvol.singing.breaths import breath_contexts
from mgpvol.singing.phonetics import DEPTH

PAPER_CONTEXTS = {
    3: ("position", "pitch", "length"),
    7: ("position", "pitch", "length", "pitch_from", "length_from", "pitch_to", "length_to"),
}
BREATH = 0.1  # Seconds of rest that end a phrase.
JOINED = BREATH / 2 + 1e-6  # Seconds of rest across which two notes still share a consonant.
EDGE = 0.05  # Seconds added before taking the log of a time, which sets how finely a note's edges are seen.
ONSET_REACH, OFFSET_REACH = 0.08, 0.15  # Seconds over which the sounds at a join are felt.
EARLY_REACH, RELEASE_REACH = 0.35, 0.3  # The same for a scoop with its overshoot, and for a breath.
PHRASE_EDGE, LONGEST_PHRASE = 0.3, 8  # Seconds: the same as EDGE for a phrase, and about the longest breath.
PACE_SECONDS, REGISTER_SECONDS = 2.0, 0.5  # The widths of the running means of note length and of pitch.
STEP, LARGEST_LEAP = 4, 2  # Intervals count in major thirds, and a glide grows no further beyond two of them.
SAME_PITCH = 0.5  # Semitones.
CELLS_PER_WIDTH = 10  # Of the grid on which running means are taken.
# Songs often last a round number of cells. This moves the point at which one more is added away from there, so that
# rounding error cannot change the grid.
OFF_ROUND = 0.37


def contexts(score: Score, frames: Frames, names: Sequence[Column]) -> Inputs:
    """The named columns on each frame. They are NaN where the score lacks a lyric or an extra column."""
    return frame_contexts(score, note_contexts(score), frames, names)


def note_contexts(score: Score) -> dict[str, np.ndarray]:
    """The columns that stay the same through a note, with a value for each note."""
    return _melody(score) | _lyrics(score) | _extras(score)


def frame_contexts(score: Score, by_note: Mapping[str, np.ndarray], frames: Frames, names: Sequence[Column]) -> Inputs:
    """The same as `contexts`, given the score's `note_contexts`."""
    by_frame, absent = _times(score, frames), np.full(len(score), np.nan)
    columns = [
        by_frame[name] if name in by_frame else by_note.get(name, absent)[frames.note] for name in map(str, names)
    ]
    return Inputs(np.column_stack(columns), tuple(names))


def context_names(score: Score) -> list[str]:
    """Every column that `contexts` can give for this score."""
    return [*_times(score, Frames.of(score)), *note_contexts(score)]


def extra_contexts(name: str) -> tuple[str, str]:
    """The columns made from an extra column of a score: as written, and less the song's mean."""
    return f"extra {name}", f"relative extra {name}"


def _times(score: Score, frames: Frames) -> dict[str, np.ndarray]:
    """Where each frame lies in its note."""
    first, stop = frame_bounds(score)
    since = (frames.number - first[frames.note]) * HOP
    until = (stop[frames.note] - 1 - frames.number) * HOP
    return {
        "position": since,
        "since": np.log(since + EDGE),
        "until": np.log(until + EDGE),
        "near_onset": np.exp(-0.5 * (since / ONSET_REACH) ** 2),
        "near_offset": np.exp(-0.5 * (until / OFFSET_REACH) ** 2),
        "early": np.exp(-0.5 * (since / EARLY_REACH) ** 2),
        "releasing": np.exp(-0.5 * (until / RELEASE_REACH) ** 2),
        "progress": (since + HOP / 2) / (since + until + HOP),
    }


def _melody(score: Score) -> dict[str, np.ndarray]:
    pitch, length = score.pitch, score.duration
    gaps = np.round(score.onset[1:] - score.offset[:-1], 6)  # To the microsecond, so that touching notes have none.
    before, after = np.r_[np.inf, gaps], np.r_[gaps, np.inf]
    rest_before, rest_after = -np.expm1(-before / BREATH), -np.expm1(-after / BREATH)  # From 0 for none, to 1.
    step_from, step_to = np.r_[0, np.diff(pitch)], np.r_[np.diff(pitch), 0]
    phrase_start = np.maximum.accumulate(np.where(before > BREATH, score.onset, -np.inf))
    phrase_end = np.minimum.accumulate(np.where(after > BREATH, score.offset, np.inf)[::-1])[::-1]
    relative = pitch - np.average(pitch, weights=length)
    pace, leap_from = _running_mean(score, np.log(length), PACE_SECONDS), _leap(step_from) * (1 - rest_before)
    return breath_contexts(score, pace, rest_after) | {
        "pitch": pitch,
        "length": length,
        "pitch_from": step_from,
        "length_from": np.r_[0, np.diff(length)],
        "pitch_to": step_to,
        "length_to": np.r_[np.diff(length), 0],
        "relative_pitch": relative,
        "log_length": np.log(length),
        "pace": pace,
        "register": _running_mean(score, relative, REGISTER_SECONDS),
        "rest_before": rest_before,
        "rest_after": rest_after,
        "step_from": np.tanh(step_from / STEP) * (1 - rest_before),
        "step_to": np.tanh(step_to / STEP) * (1 - rest_after),
        "leap_from": leap_from,
        "leap_to": _leap(step_to) * (1 - rest_after),
        "rise_from": np.maximum(leap_from, 0),
        "repeated_from": (np.abs(step_from) < SAME_PITCH) * (1 - rest_before),
        "repeated_to": (np.abs(step_to) < SAME_PITCH) * (1 - rest_after),
        "phrase_place": (score.onset + length / 2 - phrase_start) / (phrase_end - phrase_start),
        "phrase_since": np.log(np.minimum(score.onset - phrase_start, LONGEST_PHRASE) + PHRASE_EDGE),
        "phrase_until": np.log(np.minimum(phrase_end - score.offset, LONGEST_PHRASE) + PHRASE_EDGE),
    }


def _leap(step: np.ndarray) -> np.ndarray:
    return np.clip(step / STEP, -LARGEST_LEAP, LARGEST_LEAP)


def _running_mean(score: Score, values: np.ndarray, seconds: float) -> np.ndarray:
    """A Gaussian-weighted mean of the notes' values around each note, over sung time."""
    ends = np.cumsum(score.duration)
    cell_count = int(ends[-1] / seconds * CELLS_PER_WIDTH + OFF_ROUND) + 1
    edges, cell = np.linspace(0, ends[-1], cell_count + 1, retstep=True)
    integral = np.interp(edges, np.r_[0, ends], np.r_[0, np.cumsum(values * score.duration)])
    smooth = gaussian_filter1d(np.diff(integral) / cell, seconds / cell, mode="reflect")
    return np.interp(ends - score.duration / 2, edges[1:] - cell / 2, smooth)


def _lyrics(score: Score) -> dict[str, np.ndarray]:
    """A consonant is sung before its note's beat, so what closes a note is its coda or the next note's opening."""
    sounds = sound_classes(score)
    joins_next = np.r_[score.onset[1:] - score.offset[:-1] < JOINED, False]
    following, coda = np.where(joins_next, np.roll(sounds.consonant, -1), 0), np.maximum(sounds.coda, 0)
    coda_closes = (coda > 0) & ((following == UNKNOWN) | (DEPTH[coda] > DEPTH[following]))
    classes = {
        "opening": sounds.consonant,
        "closing": np.where(coda_closes, coda, following),
        "coda": sounds.coda,
        "vowel": sounds.vowel,
        "vowel_before": np.where(np.roll(joins_next, 1), np.roll(sounds.vowel, 1), sounds.vowel),
        "vowel_after": np.where(joins_next, np.roll(sounds.vowel, -1), sounds.vowel),
    }
    return {name: np.where(values == UNKNOWN, np.nan, values) for name, values in classes.items()}


def _extras(score: Score) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for name, values in score.extra.items():
        if (known := np.isfinite(values)).any():
            written, relative = extra_contexts(name)
            columns[written] = np.where(known, values, np.nan)
            columns[relative] = columns[written] - np.average(values[known], weights=score.duration[known])
    return columns

"""What a score says about each 10 ms frame inside its notes, as named columns."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import HOP, Frames, frame_bounds
from mgpvol.score.lyrics import UNKNOWN, sound_classes
from mgpvol.score.notes import Score
from mgpvol.singing.phonetics import DEPTH

PAPER_CONTEXTS = {
    3: ("position", "pitch", "length"),
    7: ("position", "pitch", "length", "pitch_from", "length_from", "pitch_to", "length_to"),
}
BREATH = 0.1  # Seconds of rest that end a phrase.
EDGE = 0.05  # Seconds added before taking the log of a time, which sets how finely a note's edges are seen.
ONSET_REACH, OFFSET_REACH = 0.08, 0.15  # Seconds over which the sounds at a join are felt.


def contexts(score: Score, frames: Frames, names: Sequence[str]) -> np.ndarray:
    """The named columns, as (frames, names). They are NaN where the score lacks a lyric or an extra column."""
    first, stop = frame_bounds(score)
    since, until = (frames.number - first[frames.note]) * HOP, (stop[frames.note] - 1 - frames.number) * HOP
    by_frame = {
        "position": since,
        "since": np.log(since + EDGE),
        "until": np.log(until + EDGE),
        "near_onset": np.exp(-0.5 * (since / ONSET_REACH) ** 2),
        "near_offset": np.exp(-0.5 * (until / OFFSET_REACH) ** 2),
        "progress": (since + HOP / 2) / (since + until + HOP),
    }
    by_note, absent = _melody(score) | _lyrics(score) | _extras(score), np.full(len(score), np.nan)
    return np.column_stack([by_frame[n] if n in by_frame else by_note.get(n, absent)[frames.note] for n in names])


def extra_contexts(name: str) -> tuple[str, str]:
    """The columns made from an extra column of a score: as written, and less the song's mean."""
    return f"extra {name}", f"relative extra {name}"


def _melody(score: Score) -> dict[str, np.ndarray]:
    pitch, length = score.pitch, score.duration
    gaps = np.round(score.onset[1:] - score.offset[:-1], 6)
    before, after = np.r_[np.inf, gaps], np.r_[gaps, np.inf]
    rest_before, rest_after = -np.expm1(-before / BREATH), -np.expm1(-after / BREATH)
    step_from, step_to = np.r_[0, np.diff(pitch)], np.r_[np.diff(pitch), 0]
    phrase_start = np.maximum.accumulate(np.where(before > BREATH, score.onset, -np.inf))
    phrase_end = np.minimum.accumulate(np.where(after > BREATH, score.offset, np.inf)[::-1])[::-1]
    relative = pitch - np.average(pitch, weights=length)
    return {
        "pitch": pitch,
        "length": length,
        "pitch_from": step_from,
        "length_from": np.r_[0, np.diff(length)],
        "pitch_to": step_to,
        "length_to": np.r_[np.diff(length), 0],
        "relative_pitch": relative,
        "log_length": np.log(length),
        "pace": _smoothed(score, np.log(length), 2.0),
        "register": _smoothed(score, relative, 0.5),
        "rest_before": rest_before,
        "rest_after": rest_after,
        "step_from": np.tanh(step_from / 4) * (1 - rest_before),
        "step_to": np.tanh(step_to / 4) * (1 - rest_after),
        "leap_from": np.clip(step_from / 4, -2, 2) * (1 - rest_before),
        "leap_to": np.clip(step_to / 4, -2, 2) * (1 - rest_after),
        "phrase_since": np.log(np.minimum(score.onset - phrase_start, 8) + 0.3),
        "phrase_until": np.log(np.minimum(phrase_end - score.offset, 8) + 0.3),
    }


def _smoothed(score: Score, values: np.ndarray, seconds: float) -> np.ndarray:
    """A running mean over sung time."""
    ends = np.cumsum(score.duration)
    grid = np.linspace(0, ends[-1], int(ends[-1] / seconds * 10 + 0.37) + 2)
    averages = np.diff(np.interp(grid, np.r_[0, ends], np.r_[0, np.cumsum(values * score.duration)])) / grid[1]
    smooth = gaussian_filter1d(averages, seconds / grid[1], mode="reflect")
    return np.interp(ends - score.duration / 2, grid[1:] - grid[1] / 2, smooth)


def _lyrics(score: Score) -> dict[str, np.ndarray]:
    """A consonant is sung before its note's beat, so what closes a note is its coda or the next note's opening."""
    sounds, joined = sound_classes(score), np.r_[score.onset[1:] - score.offset[:-1] < BREATH / 2 + 1e-6, False]
    following = np.where(joined, np.roll(sounds.consonant, -1), 0)
    coda = np.maximum(sounds.coda, 0)
    classes = {
        "opening": sounds.consonant,
        "closing": np.where((coda > 0) & ((following == UNKNOWN) | (DEPTH[coda] > DEPTH[following])), coda, following),
        "coda": sounds.coda,
        "vowel": sounds.vowel,
        "vowel_before": np.where(np.roll(joined, 1), np.roll(sounds.vowel, 1), sounds.vowel),
        "vowel_after": np.where(joined, np.roll(sounds.vowel, -1), sounds.vowel),
    }
    return {name: np.where(values == UNKNOWN, np.nan, values) for name, values in classes.items()}


def _extras(score: Score) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for name, values in score.extra.items():
        if (known := np.isfinite(values)).any():
            values, (written, relative) = np.where(known, values, np.nan), extra_contexts(name)
            columns |= {written: values, relative: values - np.average(values[known], weights=score.duration[known])}
    return columns

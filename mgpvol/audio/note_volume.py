"""What the volume does on each note: its level, and how it starts, swells and ends."""

import numpy as np

from mgpvol.audio.sung_notes import SungNotes
from mgpvol.audio.transitions import Transitions, stretches
from mgpvol.backbone.decibels import amplitude

# Lengths are in frames of 10 ms.
OUTSIDE, INSIDE = 25, 12  # How far beyond a note's edge, and how far within it, the quiet before or after it may lie.
LONGEST_CHANGE = 100
LEAST_DIP_DB = 6.0  # A note that is joined to its neighbour more smoothly than this has no attack, or no release.
LONG_NOTE = 0.4  # Seconds of voice. A shorter note is all attack and release.
EARLY, LATE = (0.15, 0.45), (0.55, 0.85)  # The shares of a long note between which it swells.


def note_levels(notes: SungNotes, level: np.ndarray) -> np.ndarray:
    """Each note's median of a contour in dB, from the take's median, so that the microphone's gain does not matter."""
    sung = level[notes.voiced.number]
    return notes.median(level) - (np.median(sung) if len(sung) else np.nan)


def volume_measures(notes: SungNotes, level: np.ndarray) -> dict[str, np.ndarray]:
    """The note table's `level`, `swell`, `dip`, `attack` and `release`, from the volume in dB every 10 ms."""
    held, middle, position = notes.median(level), notes.middle, notes.position
    early, late = (notes.median(level, (position > low) & (position < high)) for low, high in (EARLY, LATE))
    before = np.maximum(notes.first - OUTSIDE, np.r_[0, middle[:-1]])
    after = np.minimum(notes.stop + OUTSIDE, np.r_[middle[1:], len(level) - 1])
    start = _quietest(level, before, np.minimum(notes.first + INSIDE, middle))
    end = _quietest(level, np.maximum(notes.stop - INSIDE, middle), after + 1)
    into_note = stretches(level, start, np.minimum(start + LONGEST_CHANGE, notes.stop))
    back_into_note = stretches(level, end, np.maximum(end - LONGEST_CHANGE, notes.first - 1), -1)
    return {
        "level": note_levels(notes, level),
        "swell": np.where(notes.seconds >= LONG_NOTE, late - early, np.nan),
        "dip": np.where(notes.after_rest, np.nan, np.minimum(held, np.roll(held, 1)) - into_note[:, 0]).clip(0),
        "attack": _rise_times(into_note, held),
        "release": _rise_times(back_into_note, held),
    }


def _quietest(level: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    return first + np.nan_to_num(stretches(level, first, stop), nan=np.inf).argmin(axis=1)


def _rise_times(rows: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The seconds in which each row's amplitude climbs from that of its first frame to the level that is held."""
    share = amplitude(rows - held[:, None])
    quiet = np.where(held - rows[:, 0] >= LEAST_DIP_DB, share[:, 0], np.nan)[:, None]
    return Transitions((share - quiet) / (1 - quiet)).seconds()

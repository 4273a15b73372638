"""What the pitch does on each note: where it settles, how it gets there, and its vibrato."""

from dataclasses import astuple, fields

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.audio.sung_notes import SungNotes
from mgpvol.audio.transitions import Transitions, stretches
from mgpvol.audio.vibrato import SLIP_CENTS, Vibrato, measure_vibrato

# Lengths are in frames of 10 ms.
EDGE, EDGE_SHARE = 8, 0.25  # What is left out at each end of a note as a glide: the lesser of the two.
REACH = 35  # How far from a note's start its glide may lie.
ENTRY = 5  # The start of a phrase, over which a scoop is measured.
OVERSHOOT = 12  # An overshoot peaks this soon after the pitch arrives. Later peaks are vibrato.
SMALLEST_STEP = 0.7  # Semitones. A smaller change cannot be timed among a held note's own wavering.


def sung_pitches(notes: SungNotes, pitch: np.ndarray) -> np.ndarray:
    """The MIDI pitch about which each note is held: a tapered mean, which part of a vibrato cycle does not sway."""
    note, count = notes.voiced.note, notes.counts[notes.voiced.note]
    edge = np.minimum(EDGE / count, EDGE_SHARE)
    through_core = np.clip((notes.position - edge) / (1 - 2 * edge), 0, 1)
    values = pitch[notes.voiced.number]
    is_near = 100 * abs(values - notes.median(pitch)[note]) < SLIP_CENTS
    weights = is_near * np.sin(np.pi * through_core) ** 2
    total, weight = (np.bincount(note, summed, len(notes.score)) for summed in (weights * values, weights))
    return total / np.where(weight > 0, weight, np.nan)


def pitch_measures(notes: SungNotes, pitch: np.ndarray) -> dict[str, np.ndarray]:
    """The note table's `sung_pitch`, `lead`, `scoop`, `glide_time` and `overshoot`."""
    sung = sung_pitches(notes, pitch)
    step = sung - np.roll(sung, 1)
    step[notes.after_rest | (abs(step) < SMALLEST_STEP)] = np.nan
    since_previous = np.where(notes.after_rest, np.r_[0, notes.stop[:-1]], np.roll(notes.middle, 1))
    first = np.maximum(notes.first - REACH, since_previous)
    around_start = stretches(pitch, first, np.minimum(notes.first + REACH, notes.stop))
    glides = Transitions(1 + (around_start - sung[:, None]) / step[:, None])
    entries = Transitions(stretches(1.0 - np.isnan(pitch), first, np.minimum(notes.first + REACH, notes.middle + 1)))
    arrival = first * HOP + np.where(notes.after_rest, entries.halfway(), glides.halfway())
    glide_time = glides.seconds()
    return {
        "sung_pitch": sung,
        "lead": np.where(np.isnan(sung), np.nan, notes.score.onset - arrival),
        "scoop": np.where(notes.after_rest, 100 * (sung - notes.median(pitch, notes.rank < ENTRY)), np.nan),
        "glide_time": glide_time,
        "overshoot": np.where(np.isnan(glide_time), np.nan, 100 * abs(step) * glides.overshoot(OVERSHOOT)),
    }


def vibrato_measures(notes: SungNotes, pitch: np.ndarray) -> dict[str, np.ndarray]:
    """The note table's `vibrato_rate`, `vibrato_extent` and `vibrato_delay`, which counts from the note's onset."""
    names = [f"vibrato_{field.name}" for field in fields(Vibrato)]
    table = np.full((len(names), len(notes.score)), np.nan)
    for note, (onset, stop) in enumerate(zip(np.rint(notes.score.onset / HOP).astype(int), notes.stop, strict=True)):
        if vibrato := measure_vibrato(100 * pitch[onset:stop]):
            table[:, note] = astuple(vibrato)
    return dict(zip(names, table, strict=True))

"""Random melodies and intonation: the pitch and loudness that a synthetic voice or instrument follows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.backbone.decibels import amplitude
from mgpvol.backbone.voice import wander

CONTROL_RATE = 500  # Pitch and envelope values a second.
STEPS = (0, 0, 1, 2, 2, 2, 3, 3, 4, 5, 7, 9, 12)  # Melodic intervals, the common ones more than once.
HOMING = 4  # Semitones from its centre at which a melody mostly turns back.
DETUNING = 0.25  # Semitones, so that no pitch is favoured for being a written note.
VIBRATO_HERTZ = (4, 8)
VIBRATO_ONSET = 0.3  # Seconds in which it reaches its depth.
NOTE_DECIBELS = 4  # The spread of the notes' levels.
DECAY_DECIBELS = (-2, 12)  # Over a note, which may also swell a little.
SCOOP_SECONDS = (0.02, 0.07)
ATTACK_SECONDS, RELEASE_SECONDS = (0.004, 0.06), (0.004, 0.12)
CONSONANT_SECONDS, REST_SECONDS, REST_SHARE = (0.03, 0.16), (0.2, 1.0), 0.2  # The two kinds of gap.
JITTER_SPACING, DRIFT_SPACING, SHIMMER_SPACING = 5, (30, 80), 40  # Control steps between turns.
SHIMMER_DECIBELS = 3
CORNER = 2  # Control steps over which bends and the envelope are rounded, so that they do not click.
SOUNDING = 0.06  # A lower envelope is unvoiced, unless all around it is as faint.


@dataclass(frozen=True)
class Style:
    """Ranges from which each performance draws its manner. Times are seconds and pitches semitones."""

    register: tuple[float, float]  # The centre of the melody, as a MIDI number.
    note: tuple[float, float]  # A note's length.
    glide: tuple[float, float]  # The time from one note to the next.
    gaps: float  # The share of notes that a silence or a consonant follows.
    drift: tuple[float, float]  # The size of slow departures from the note.
    scoop: float  # The size of bends into and out of a gap.
    vibrato: float  # The greatest extent.
    jitter: float  # The greatest size of quick departures.


class Performance(NamedTuple):
    """MIDI pitch, amplitude and voicing at `CONTROL_RATE`."""

    pitch: np.ndarray
    envelope: np.ndarray
    voiced: np.ndarray


def perform(style: Style, seconds: int, rng: np.random.Generator) -> Performance:
    """A random performance of this length."""
    count = seconds * CONTROL_RATE
    notes, bends, envelope = (line[:count] for line in _notes(style, count, rng))
    # Notes glide into each other; across a gap the next one is ready before it sounds.
    melody = gaussian_filter1d(notes, rng.uniform(*style.glide) * CONTROL_RATE) + rng.normal(0, DETUNING)
    jitter = rng.uniform(0, style.jitter) * wander(count, JITTER_SPACING, rng)
    drift = rng.uniform(*style.drift) * gaussian_filter1d(wander(count, rng.uniform(*DRIFT_SPACING), rng), 3 * CORNER)
    pitch = melody + gaussian_filter1d(bends, CORNER) + jitter + drift

    envelope = gaussian_filter1d(envelope, CORNER)
    surroundings = gaussian_filter1d(envelope, 0.06 * CONTROL_RATE)
    voiced = envelope > np.minimum(SOUNDING, surroundings / 3) + 1e-3
    shimmer = amplitude(rng.uniform(0, SHIMMER_DECIBELS) * wander(count, SHIMMER_SPACING, rng))
    return Performance(pitch, envelope * shimmer, voiced)


def _notes(style: Style, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At least `count` values of the written pitch, the bends away from it, and the envelope."""
    overrun = int((style.note[1] + REST_SECONDS[1]) * CONTROL_RATE)
    notes, bends, envelope = np.zeros((3, count + overrun))
    centre = note = np.round(rng.uniform(*style.register))
    extent, rate = style.vibrato * rng.random() ** 2, rng.uniform(*VIBRATO_HERTZ)  # Mostly shallow.
    start, after_gap = 0, True
    while start < count:
        seconds = np.exp(rng.uniform(*np.log(style.note)))
        elapsed = np.arange(int(seconds * CONTROL_RATE)) / CONTROL_RATE
        remaining, span = elapsed[::-1], slice(start, start + len(elapsed))
        note += rng.choice(STEPS) * np.sign(rng.normal(centre - note, HOMING))
        notes[start:] = note
        bends[span] = extent * np.sin(2 * np.pi * rate * elapsed) * np.minimum(1, elapsed / VIBRATO_ONSET)
        decay = rng.uniform(*DECAY_DECIBELS) * elapsed / max(seconds, VIBRATO_ONSET)
        envelope[span] = amplitude(rng.normal(0, NOTE_DECIBELS) - decay)
        if after_gap:
            bends[span] += _scoop(elapsed, style.scoop, rng)
            envelope[span] *= np.minimum(1, elapsed / rng.uniform(*ATTACK_SECONDS))
        start += len(elapsed)

        if after_gap := rng.random() < style.gaps:
            bends[span] += _scoop(remaining, style.scoop, rng)
            envelope[span] *= np.minimum(1, remaining / rng.uniform(*RELEASE_SECONDS)) ** rng.uniform(1, 1.5)
            gap = int(CONTROL_RATE * rng.uniform(*(REST_SECONDS if rng.random() < REST_SHARE else CONSONANT_SECONDS)))
            first_half = slice(start, start + gap // 2)
            notes[first_half], bends[first_half] = note, bends[start - 1]
            start += gap
    return notes, bends, envelope


def _scoop(seconds_from_gap: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """A bend in semitones that dies away from a gap, more often from below than from above."""
    return size * rng.normal(-0.5, 1) * np.exp(-seconds_from_gap / rng.uniform(*SCOOP_SECONDS))

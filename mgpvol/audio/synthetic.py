"""A made-up singer with known habits, for the demo and the tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.volume import RATE
from mgpvol.backbone.decibels import amplitude
from mgpvol.backbone.files import atomic_write
from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.tables import write_table
from mgpvol.backbone.voice import sing, wander
from mgpvol.score.notes import Score

SCALE = np.array([57, 59, 60, 62, 64, 65, 67, 69, 71, 72])  # A minor, in a range that any tracker follows.
CONSONANT_DIPS = {"": 0.0, "m": 5.0, "l": 4.0, "d": 11.0, "s": 17.0, "t": 24.0}  # dB, about as deep as real ones.
VOICE = 3  # The seed that picks one timbre for every take.
SILENCE_DB = -70.0  # The level in rests, as in a quiet studio.
PEAK = 0.5  # Of full scale, which leaves room for `apply`.

# Seconds, each near what the real singers do.
SHORTEST_REST = 0.1
FADE = 0.15  # The time constant of the fade before a rest.
CONSONANT_LEAD, CONSONANT_JITTER, CONSONANT_WIDTH = 0.05, 0.006, 0.025
PITCH_LEAD = 0.04  # Each pitch is reached this long before the beat.
VIBRATO_HZ, VIBRATO_SEMITONES = 5.5, 0.15

# Frames.
TAIL = 30  # Of silence after the last note.
CHANCE_SMOOTHING, LEVEL_SMOOTHING, GLIDE = 20, 0.7, 2  # Standard deviations: slow drift, no clicks, a quick glide.


@dataclass(frozen=True)
class SyntheticSinger:
    """Habits in dB: louder with pitch, swelling through long notes, fading before rests, and chance on top."""

    per_semitone: float = 0.6
    swell: float = 5.0
    fade: float = 12.0
    chance: float = 1.2

    def loudness(self, score: Score, rng: np.random.Generator) -> np.ndarray:
        """dB every 10 ms, to a little beyond the last note."""
        frames = Frames.of(score)
        note = frames.note
        until_end, length = score.offset[note] - frames.number * HOP, score.duration[note]
        before_rest = np.r_[score.onset[1:] - score.offset[:-1] > SHORTEST_REST, True]
        with_pitch = self.per_semitone * (score.pitch[note] - SCALE.mean())
        swell = self.swell * np.minimum(length, 1) * np.sin(np.pi * until_end / length)
        fade = self.fade * before_rest[note] * np.exp(-until_end / FADE)
        # A syllable's consonant is sung at the end of the note before.
        own_dip = [CONSONANT_DIPS[lyric[:-1]] for lyric in score.lyric]
        next_dip = np.where(before_rest, 0, np.roll(own_dip, -1))
        lead = rng.normal(CONSONANT_LEAD, CONSONANT_JITTER, len(score))
        consonant = next_dip[note] * np.exp(-0.5 * ((until_end - lead[note]) / CONSONANT_WIDTH) ** 2)
        level = np.full(round(score.offset[-1] / HOP) + TAIL, SILENCE_DB)
        level[frames.number] = with_pitch + swell - fade - consonant
        return gaussian_filter1d(level + self.chance * wander(len(level), CHANCE_SMOOTHING, rng), LEVEL_SMOOTHING)

    def perform(self, score: Score, rng: np.random.Generator) -> np.ndarray:
        """Samples at 16 kHz."""
        level = self.loudness(score, rng)
        times = np.arange(len(level)) * HOP
        note = np.maximum(np.searchsorted(score.onset, times + PITCH_LEAD) - 1, 0)
        vibrato = VIBRATO_SEMITONES * np.sin(2 * np.pi * VIBRATO_HZ * times)
        pitch = gaussian_filter1d(score.pitch[note], GLIDE) + vibrato
        sample_times = np.arange(round(len(level) * HOP * RATE)) / RATE
        voice = sing(to_hertz(np.interp(sample_times, times, pitch)), RATE, np.random.default_rng(VOICE))
        samples = voice * amplitude(np.interp(sample_times, times, level))
        return PEAK * samples / np.abs(samples).max()

    def record(self, score: Score, path: Path, rng: np.random.Generator) -> None:
        """Write a performance to `path`, and its note table beside it."""
        with atomic_write(path) as draft:
            soundfile.write(draft, self.perform(score, rng), RATE)
        write_table(path.with_suffix(".csv"), score.columns())


def random_tune(rng: np.random.Generator, phrases: int = 4) -> Score:
    """Phrases of five to seven notes, each ending in a long one and a rest."""
    seconds, steps, rest = [0.25, 0.25, 0.5, 0.75], [-3, -2, -1, 1, 2, 3], 0.5
    lengths = [np.r_[rng.choice(seconds, rng.integers(4, 7)), 1.0] for _ in range(phrases)]
    duration = np.concatenate(lengths)
    rests_before = np.repeat(np.arange(phrases) + 1, [len(phrase) for phrase in lengths])
    onset = np.cumsum(duration) - duration + rest * rests_before
    up_and_down = np.r_[SCALE, SCALE[::-1]]  # A walk around this turns back at the ends of the scale.
    walk = rng.integers(len(SCALE)) + np.cumsum(rng.choice(steps, len(duration)))
    lyric = [f"{rng.choice(list(CONSONANT_DIPS))}{rng.choice(list('aeiou'))}" for _ in duration]
    return Score(onset, duration, up_and_down[walk % len(up_and_down)], lyric)

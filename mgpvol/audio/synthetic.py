"""A made-up singer with known habits, for the demo and the tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.volume import RATE
from mgpvol.backbone.files import atomic_write
from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.tables import write_table
from mgpvol.backbone.voice import sing, wander
from mgpvol.score.notes import Score

SCALE = np.array([57, 59, 60, 62, 64, 65, 67, 69, 71, 72])
CONSONANT_DIPS = {"": 0.0, "m": 5.0, "l": 4.0, "d": 11.0, "s": 17.0, "t": 24.0}  # dB
VOICE = 3  # The seed that picks one timbre for every take.


@dataclass(frozen=True)
class SyntheticSinger:
    """Habits in dB: louder with pitch, swelling through long notes, fading before rests, and chance on top."""

    per_semitone: float = 0.6
    swell: float = 5.0
    fade: float = 12.0
    chance: float = 1.2

    def loudness(self, score: Score, rng: np.random.Generator) -> np.ndarray:
        """dB every 10 ms, to a little beyond the last note."""
        frames, level = Frames.of(score), np.full(round(score.offset[-1] / HOP) + 30, -70.0)
        note, time = frames.note, frames.number * HOP
        until, length = score.offset[note] - time, score.duration[note]
        before_rest = np.r_[score.onset[1:] - score.offset[:-1] > 0.1, True]
        dip = np.where(before_rest, 0, np.roll([CONSONANT_DIPS[lyric[:-1]] for lyric in score.lyric], -1))
        level[frames.number] = (
            self.per_semitone * (score.pitch[note] - SCALE.mean())
            + self.swell * np.minimum(length, 1) * np.sin(np.pi * until / length)
            - self.fade * before_rest[note] * np.exp(-until / 0.15)
            - dip[note] * np.exp(-0.5 * ((until - rng.normal(0.05, 0.006, len(score))[note]) / 0.025) ** 2)
        )
        return gaussian_filter1d(level + self.chance * wander(len(level), 20, rng), 0.7)

    def perform(self, score: Score, rng: np.random.Generator) -> np.ndarray:
        """Samples at 16 kHz."""
        level = self.loudness(score, rng)
        times, sample_times = np.arange(len(level)) * HOP, np.arange(round(len(level) * HOP * RATE)) / RATE
        # Like a real singer, this one reaches each pitch a little before the beat.
        written = score.pitch[np.maximum(np.searchsorted(score.onset, times + 0.04) - 1, 0)]
        pitch = gaussian_filter1d(written, 2) + 0.15 * np.sin(2 * np.pi * 5.5 * times)
        hertz = to_hertz(np.interp(sample_times, times, pitch))
        voice = sing(hertz, RATE, np.random.default_rng(VOICE))
        samples = voice * 10 ** (np.interp(sample_times, times, level) / 20)
        return 0.5 * samples / np.abs(samples).max()

    def record(self, score: Score, path: Path, rng: np.random.Generator) -> None:
        """Write a performance to `path`, and its note table beside it."""
        with atomic_write(path) as draft:
            soundfile.write(draft, self.perform(score, rng), RATE)
        write_table(path.with_suffix(".csv"), score.columns())


def random_tune(rng: np.random.Generator, phrases: int = 4) -> Score:
    """Phrases of five to seven notes, each ending in a long one and a rest."""
    lengths = [np.r_[rng.choice([0.25, 0.25, 0.5, 0.75], rng.integers(4, 7)), 1.0] for _ in range(phrases)]
    duration, phrase = np.concatenate(lengths), np.repeat(np.arange(phrases), list(map(len, lengths)))
    turn = (rng.integers(len(SCALE)) + np.cumsum(rng.choice([-3, -2, -1, 1, 2, 3], len(duration)))) % (2 * len(SCALE))
    lyric = [rng.choice(list(CONSONANT_DIPS)) + rng.choice(list("aeiou")) for _ in duration]
    onset = np.cumsum(duration) - duration + 0.5 * (phrase + 1)
    return Score(onset, duration, np.r_[SCALE, SCALE[::-1]][turn], lyric)

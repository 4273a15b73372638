"""A prediction for one score."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.audio.frames import HOP, Frames
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.predictive import Predictive, check_sample_size
from mgpvol.score.notes import Score
from mgpvol.singing.performance import Performance
from mgpvol.singing.strengths import Strengths
from mgpvol.singing.targets.base import Target
from mgpvol.singing.voice import Voice


@dataclass(frozen=True, eq=False)
class Curve:
    """The distribution of a performance on frames 10 ms apart, from time 0. Every array is NaN in rests.

    Values are in the unit of the `target`: volume relative to the song's median, or cents from the written note.
    """

    score: Score = field(repr=False)
    target: Target
    frames: Frames = field(repr=False)
    inside_notes: Predictive = field(repr=False)
    voice: Voice = field(repr=False)
    source: Path | None = None  # The score's file, which no output may replace.

    @cached_property
    def times(self) -> np.ndarray:
        """Seconds, as (frames,)."""
        return np.arange(self.frames.number[-1] + 1) * HOP

    @cached_property
    def mean(self) -> np.ndarray:
        """The expected value, as (frames,)."""
        return self._with_rests(self.inside_notes.mean)

    @cached_property
    def std(self) -> np.ndarray:
        """The standard deviation of a performance about the mean, as (frames,)."""
        return self._with_rests(self.inside_notes.std)

    @cached_property
    def phrasing(self) -> np.ndarray:
        """The mean given that the voice sounds. A synthesiser makes its own consonants, so exports use this."""
        return self._with_rests(self.inside_notes.in_unit(self.voice.phrasing()))

    @property
    def articulation(self) -> np.ndarray:
        """What consonants and breaths add to the phrasing."""
        return self.mean - self.phrasing

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """(levels, frames), of the full predictive mixture with its noise."""
        return self._with_rests(self.inside_notes.quantile(levels))

    def sample(self, count: int = 1, seed: int | None = None) -> np.ndarray:
        """(count, frames): whole performances."""
        check_sample_size(count, len(self.times), seed)
        return self._with_rests(self.inside_notes.in_unit(self.voice.sample(count, np.random.default_rng(seed))))

    def perform(self, seed: int | None = None, strengths: Strengths | None = None) -> Performance:
        """The singer at their best or, with a `seed`, one take."""
        check_sample_size(1, len(self.times), seed)
        # Each target has a stream of its own, or a take would be sharp just where it is loud.
        rng = None if seed is None else np.random.default_rng([seed, *self.target.name.encode()])
        contour = self.voice.phrasing() if rng is None else self.voice.sounding_take(rng)
        contour, vibrato = self.voice.target.performed(self.voice, contour, rng, strengths or Strengths())
        curves = {self.target: self._with_rests(self.inside_notes.in_unit(contour))}
        return Performance(self.score, curves, self.source, None if vibrato is None else self._with_rests(vibrato))

    def log_prob(self, values: ArrayLike) -> np.ndarray:
        """The log density of one value for each of `times`."""
        if (values := np.asarray(values, float)).shape != self.times.shape:
            raise InputError(f"values of shape {values.shape}: give one for each of the {len(self.times)} times")
        return self._with_rests(self.inside_notes.log_prob(values[self.frames.number]))

    def at(self, numbers: np.ndarray) -> Predictive:
        """The distribution at some frames inside notes, given by number."""
        return self.inside_notes[np.searchsorted(self.frames.number, numbers)]

    def _with_rests(self, values: np.ndarray) -> np.ndarray:
        full = np.full((*values.shape[:-1], len(self.times)), np.nan)
        full[..., self.frames.number] = values
        return full

"""A prediction for one score."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.audio.frames import HOP, Frames
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.predictive import Predictive, check_sample_size
from mgpvol.score.notes import Score
from mgpvol.singing.copula import Copula
from mgpvol.singing.performance import Performance, Strengths
from mgpvol.singing.targets.base import Target


@dataclass(frozen=True, eq=False)
class Curve:
    """The distribution of a performance on frames 10 ms apart, from time 0. Every array is NaN in rests.

    Values are in the unit of the `target`: volume relative to the song's median, or cents from the written note.
    """

    score: Score = field(repr=False)
    target: Target
    frames: Frames = field(repr=False)
    inside_notes: Predictive = field(repr=False)
    copula: Callable[[], Copula] = field(repr=False)
    predict_legato: Callable[[], "Curve"] = field(repr=False)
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
    def legato(self) -> "Curve":
        """The prediction if the score were sung without consonants, on the singer's usual mix of vowels."""
        return self.predict_legato()

    @property
    def phrasing(self) -> np.ndarray:
        """The mean without what the lyrics add. A synthesiser makes its own consonants, so exports use this."""
        return self.legato.mean

    @property
    def articulation(self) -> np.ndarray:
        """What the lyrics add to the phrasing."""
        return self.mean - self.phrasing

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """(levels, frames), of the full predictive mixture with its noise."""
        return self._with_rests(self.inside_notes.quantile(levels))

    def sample(self, count: int = 1, seed: int | None = None) -> np.ndarray:
        """(count, frames): whole performances."""
        check_sample_size(count, len(self.times), seed)
        levels = self.copula().levels(count, len(self.times), np.random.default_rng(seed))
        return self._with_rests(self.inside_notes.inverse_cdf(levels[:, self.frames.number]))

    def perform(self, seed: int | None = None, strengths: Strengths | None = None) -> Performance:
        """The singer at their best or, with a `seed`, one take."""
        values = self.phrasing if seed is None else self.legato.sample(1, seed)[0]
        flat, strengths = self.target.flat, strengths or Strengths()
        strength = strengths.glides if self.target.name == "pitch" else strengths.dynamics
        return Performance(self.score, {self.target: flat + strength * (values - flat)}, self.source)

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

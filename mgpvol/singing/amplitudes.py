"""Volume that is modelled in dB and given as an amplitude, which is then never negative."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.decibels import NEPERS, amplitude, decibels
from mgpvol.mixture.predictive import Predictive


class Amplitudes(Predictive):
    """A mixture of log-normals: the components are in dB, and y is their amplitude."""

    @cached_property
    def mean(self) -> np.ndarray:
        return self._moment(1)

    @cached_property
    def std(self) -> np.ndarray:
        return np.sqrt(self._moment(2) - self.mean**2)

    def in_unit(self, values: np.ndarray) -> np.ndarray:
        return amplitude(values)

    def inverse_cdf(self, levels: np.ndarray) -> np.ndarray:
        return amplitude(self._in_db.inverse_cdf(levels))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return amplitude(self._in_db.draw(rng))

    def cdf(self, values: ArrayLike) -> np.ndarray:
        return self._in_db.cdf(decibels(values))

    def log_prob(self, values: ArrayLike) -> np.ndarray:
        db = decibels(values)
        return self._in_db.log_prob(db) - np.log(NEPERS) - NEPERS * db.ravel()

    def _moment(self, power: int) -> np.ndarray:
        exponents = power * NEPERS * self.means + (power * NEPERS * self.scales) ** 2 / 2
        return np.einsum("tc,tc->t", self.weights, np.exp(exponents))

    @cached_property
    def _in_db(self) -> Predictive:
        return Predictive(self.weights, self.means, self.scales)

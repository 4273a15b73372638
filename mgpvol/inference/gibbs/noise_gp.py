"""The update of the noise GP's coefficients, given each frame's noise."""

from typing import NamedTuple

import numpy as np

from mgpvol.mixture.noise_gp import NoiseGP

MOVES = 4  # They cost little beside the rest of a sweep.
LEAST_SHARE, MOST_SHARE = 0.03, 0.8  # Of Newton's step. Long ones suit many rows, and short ones few.
LONGEST_CLIMB = 1.0  # The most by which an unadjusted step may change any frame's log variance.


class _Point(NamedTuple):
    coefficients: np.ndarray
    log_density: float
    newton_step: np.ndarray


class NoiseSampler:
    """Langevin steps under the Fisher information, which for a log variance is the same wherever the chain is.

    Each step would leave a normal posterior exactly as it is, so even long ones are accepted.
    """

    def __init__(self, gp: NoiseGP, features: np.ndarray) -> None:
        self.gp, self.features = gp, features
        self.precision = 0.5 * features.T @ features + np.eye(features.shape[1])
        self.covariance = np.linalg.inv(self.precision)
        self.root = np.linalg.cholesky(self.covariance)

    def draw(
        self, coefficients: np.ndarray, squares: np.ndarray, rng: np.random.Generator, warming_up: bool
    ) -> np.ndarray:
        """New coefficients. `squares` is each frame's squared noise, over its variance without the GP's factor.

        Far from the posterior no long step could be reversed, so in the warm-up every step is taken.
        """
        here = self._at(coefficients, squares)
        for share in LEAST_SHARE * (MOST_SHARE / LEAST_SHARE) ** rng.random(MOVES):
            step = share * here.newton_step
            if warming_up:
                step /= max(np.abs(self.features @ step).max() / LONGEST_CLIMB, 1)
            jitter = np.sqrt(share * (2 - share)) * self.root @ rng.standard_normal(len(step))
            there = self._at(here.coefficients + step + jitter, squares)
            gain = self._log_flow(there, here, share) - self._log_flow(here, there, share)
            if warming_up or gain > -rng.standard_exponential():
                here = there
        return here.coefficients

    def _at(self, coefficients: np.ndarray, squares: np.ndarray) -> _Point:
        factors = self.gp.factors(coefficients, self.features)
        log_density = -0.5 * (np.sum(np.log(factors) + squares / factors) + coefficients @ coefficients)
        slopes = 0.5 * (squares / factors - 1) * (1 - self.gp.least / factors)
        return _Point(coefficients, log_density, self.covariance @ (slopes @ self.features - coefficients))

    def _log_flow(self, source: _Point, destination: _Point, share: float) -> float:
        """The log density of being at the source and proposing the destination."""
        jitter = destination.coefficients - source.coefficients - share * source.newton_step
        return source.log_density - 0.5 * jitter @ self.precision @ jitter / (share * (2 - share))

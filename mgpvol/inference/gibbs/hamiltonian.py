"""Hamiltonian Monte Carlo about a normal approximation.

The approximation's own dynamics are a rotation, which is exact. Only the difference between it and the posterior
gives kicks, so the many coefficients that are nearly normal cost no accuracy, and a few long steps are enough.
"""

from typing import NamedTuple

import numpy as np

from mgpvol.inference.states.approximation import Approximation
from mgpvol.inference.states.density import StateDensity

FIRST_STEP, LONGEST_STEP, MOST_STEPS = 0.3, 0.8, 24
TURN = 1.75  # Radians. A quarter turn gives a normal's next draw afresh, and the posterior is a little wider.
JITTER = (0.6, 1.2)  # A shorter step now and then frees a chain from a narrow place.
WANTED_ACCEPTANCE, ADAPTATION = 0.9, 0.6  # A rejection costs the chain more than shorter steps do.


class Point(NamedTuple):
    """Whitened parameters, with the log density and its gradient there."""

    position: np.ndarray
    log_density: float
    gradient: np.ndarray


class Hamiltonian:
    """One chain: where it is, and its step size."""

    def __init__(self, density: StateDensity, around: Approximation, position: np.ndarray, step: float) -> None:
        self.density, self.around, self.step = density, around, step
        self.point = self._at(position)

    @property
    def parameters(self) -> np.ndarray:
        """Where the chain is."""
        return self.around.parameters(self.point.position)

    def move(self, rng: np.random.Generator, adapting: bool) -> float:
        """Follow one trajectory, accept or reject its end, and return the probability of accepting it."""
        step = self.step * rng.uniform(*JITTER)
        point, momentum = self.point, rng.standard_normal(len(self.point.position))
        energy = momentum @ momentum / 2 - point.log_density
        for _ in range(min(max(round(TURN / step), 1), MOST_STEPS)):
            momentum = momentum + step / 2 * (point.gradient + point.position)
            position = np.cos(step) * point.position + np.sin(step) * momentum
            momentum = np.cos(step) * momentum - np.sin(step) * point.position
            point = self._at(position)
            momentum = momentum + step / 2 * (point.gradient + point.position)
        gain = energy - (momentum @ momentum / 2 - point.log_density)
        acceptance = float(np.exp(np.minimum(gain, 0))) if point.log_density > -np.inf else 0.0
        if rng.random() < acceptance:
            self.point = point
        if adapting:
            self.step = min(self.step * np.exp(ADAPTATION * (acceptance - WANTED_ACCEPTANCE)), LONGEST_STEP)
        return acceptance

    def _at(self, position: np.ndarray) -> Point:
        return Point(position, *self.around.density_at(self.density, position))

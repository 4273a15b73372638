"""A normal approximation to a state model's posterior, from which both engines start."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from mgpvol.inference.conjugate.lapack import cholesky, invert_factor, multiplied
from mgpvol.inference.states.density import StateDensity
from mgpvol.inference.states.information import information

CLIMBS = (10, 20)  # Steps up the density, first under the information at the anchors, then under that where they end.
SIMULATIONS = 4  # Of the data, for each of those. Every run of each adds to the estimate.


@dataclass(frozen=True)
class Approximation:
    """parameters = centre + R · whitened. Rᵀ has a block for each set of `places`: the lower triangle of a root."""

    centre: np.ndarray
    places: tuple[np.ndarray, ...]
    roots: tuple[np.ndarray, ...]

    @classmethod
    def near_mode(cls, density: StateDensity, rng: np.random.Generator) -> Approximation:
        """Laplace's: the optimum, by EM's gradient under quasi-Newton steps, with the information on the way there."""
        centre = np.zeros(density.model.size)
        for steps in CLIMBS:
            found = cls.around(density, [centre] * SIMULATIONS, rng)._climbed(density, steps)
            centre = found.centre
        return found

    @classmethod
    def around(cls, density: StateDensity, points: Sequence[np.ndarray], rng: np.random.Generator) -> Approximation:
        """Centred on the mean of some points, with the prior's precision plus the mean information at them."""
        places, roots = [], []
        for block, precision in information(density.design, points, rng):
            precision.flat[:: len(precision) + 1] += 1
            cholesky(precision)
            invert_factor(precision)
            places.append(block)
            roots.append(precision.astype(np.float32))
        return cls(np.mean(points, axis=0), tuple(places), tuple(roots))

    def parameters(self, whitened: np.ndarray) -> np.ndarray:
        """centre + R · whitened"""
        parameters = self.centre.copy()
        for places, root in zip(self.places, self.roots, strict=True):
            parameters[places] += multiplied(root, whitened[places], True)
        return parameters

    def whitened(self, parameters: np.ndarray) -> np.ndarray:
        """The inverse of `parameters`."""
        whitened = parameters - self.centre
        for places, root in zip(self.places, self.roots, strict=True):
            whitened[places] = scipy.linalg.solve_triangular(root, whitened[places], "T", lower=True)
        return whitened

    def density_at(self, density: StateDensity, whitened: np.ndarray) -> tuple[float, np.ndarray]:
        """The log density at a whitened point, and its gradient there."""
        with np.errstate(all="ignore"):  # A point that is too far out overflows, and its caller turns back.
            value, gradient = density(self.parameters(whitened))
            for places, root in zip(self.places, self.roots, strict=True):
                gradient[places] = multiplied(root, gradient[places], False)
        return (value, gradient) if np.isfinite(value + gradient.sum()) else (-np.inf, np.zeros_like(gradient))

    def dense_root(self) -> np.ndarray:
        """R"""
        dense = np.zeros((len(self.centre), len(self.centre)))
        for places, root in zip(self.places, self.roots, strict=True):
            dense[np.ix_(places, places)] = np.tril(root).T
        return dense

    def _climbed(self, density: StateDensity, steps: int) -> Approximation:
        from scipy.optimize import minimize  # Slow to import, and not needed to predict.

        def descent(whitened: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.density_at(density, whitened)
            return -value, -gradient

        found = minimize(descent, np.zeros(len(self.centre)), method="L-BFGS-B", jac=True, options={"maxiter": steps})
        return replace(self, centre=self.parameters(found.x))

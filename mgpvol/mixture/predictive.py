"""The predictive distribution: a mixture of normals at each frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, ndtr, ndtri

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.backbone.errors import InputError

REACH, NODES_PER_UNIT = 9, 128
_NODES = np.linspace(-REACH, REACH, 2 * REACH * NODES_PER_UNIT + 1)
_NORMAL = np.column_stack([ndtr(_NODES), np.exp(-0.5 * _NODES**2) / np.sqrt(2 * np.pi)])
EXTREME_LEVEL = 1e-9


@dataclass(frozen=True)
class Predictive:
    """Component c at frame t is N(means[t, c], scales[t, c]²), noise included, with probability weights[t, c]."""

    weights: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    def __getitem__(self, frames: slice | np.ndarray) -> "Predictive":
        return Predictive(self.weights[frames], self.means[frames], self.scales[frames])

    @cached_property
    def mean(self) -> np.ndarray:
        return np.einsum("tc,tc->t", self.weights, self.means)

    @cached_property
    def std(self) -> np.ndarray:
        """√(Σ c (σ² + μ²) − mean²): equation 16, corrected."""
        return np.sqrt(np.einsum("tc,tc->t", self.weights, self.scales**2 + (self.means - self.mean[:, None]) ** 2))

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """(levels, frames), or (frames,) for a single level."""
        levels = np.asarray(levels, float)
        if not ((levels > 0) & (levels < 1)).all():
            raise InputError(f"quantile levels {levels.tolist()}: give numbers between 0 and 1, such as 0.05")
        values = self.inverse_cdf(np.broadcast_to(levels.reshape(-1, 1), (levels.size, len(self.weights))))
        return values.reshape(*levels.shape, len(self.weights))

    def inverse_cdf(self, levels: np.ndarray) -> np.ndarray:
        """Quantiles at levels of shape (rows, frames), which may differ from frame to frame."""
        order = np.argsort(levels.T, axis=1)
        ascending = np.take_along_axis(levels.T, order, axis=1).clip(EXTREME_LEVEL, 1 - EXTREME_LEVEL)
        guesses = self.mean[:, None] + self.std[:, None] * ndtri(ascending[:, :1])
        found = _solve(self.weights, self.means, self.scales, np.ascontiguousarray(ascending), guesses.ravel(), _NORMAL)
        values = np.empty_like(found)
        np.put_along_axis(values, order, found, axis=1)
        return values.T

    def sample(self, count: int = 1, seed: int | None = None) -> np.ndarray:
        """(count, frames), independent from frame to frame."""
        return self.inverse_cdf(np.random.default_rng(seed).random((count, len(self.weights))))

    def cdf(self, values: ArrayLike) -> np.ndarray:
        return np.einsum("tc,tc->t", self.weights, ndtr(self._scores(values)))

    def log_prob(self, values: ArrayLike) -> np.ndarray:
        """The log density of one value at each frame."""
        with np.errstate(divide="ignore"):  # Some weights are zero.
            heights = np.log(self.weights / (np.sqrt(2 * np.pi) * self.scales))
        return logsumexp(heights - 0.5 * self._scores(values) ** 2, axis=1)

    def transformed(self, shift: ArrayLike, scale: ArrayLike) -> "Predictive":
        """The distribution of shift + scale · y."""
        shift, scale = np.reshape(shift, (-1, 1)), np.reshape(scale, (-1, 1))
        return Predictive(self.weights, shift + scale * self.means, scale * self.scales)

    def _scores(self, values: ArrayLike) -> np.ndarray:
        values = np.asarray(values, float)
        if values.shape not in ((), (len(self.weights),), (len(self.weights), 1)):
            raise InputError(f"values of shape {values.shape}: give one for each of the {len(self.weights)} frames")
        return (values.reshape(-1, 1) - self.means) / self.scales


@compiled
def _solve(
    weights: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    levels: np.ndarray,
    guess: np.ndarray,
    normal: np.ndarray,
) -> np.ndarray:
    """Halley's method within a shrinking bracket. Levels ascend along each row, and each starts from the last."""
    quantiles, components = np.empty_like(levels), np.empty((weights.shape[1], 3))
    for t in range(len(levels)):
        count, low, top, narrowest = 0, np.inf, -np.inf, np.inf
        for c in range(weights.shape[1]):
            if weights[t, c] > 1e-13:
                components[count, 0], components[count, 1] = weights[t, c], means[t, c]
                components[count, 2] = 1 / scales[t, c]
                low, top = min(low, means[t, c] - REACH * scales[t, c]), max(top, means[t, c] + REACH * scales[t, c])
                count, narrowest = count + 1, min(narrowest, scales[t, c])
        x = guess[t]
        cdf, density, slope = _mixture_at(x, components[:count], normal)
        for k in range(levels.shape[1]):
            high, root = top, x
            for attempt in range(200):
                miss = cdf - levels[t, k]
                low, high = (max(low, x), high) if miss < 0 else (low, min(high, x))
                step = -miss / density / max(1 - 0.5 * miss * slope / density**2, 0.5)
                root = x + step
                if abs(step) < 2e-3 * narrowest and abs(step * slope) <= 4e-3 * density:  # The error is its cube.
                    break
                x = root if low < root < high and attempt % 8 < 7 else 0.5 * (low + high)
                if high - low < 1e-9 * narrowest:
                    root = x
                    break
                cdf, density, slope = _mixture_at(x, components[:count], normal)
            quantiles[t, k] = max(root, quantiles[t, k - 1]) if k else root
    return quantiles


@compiled_leaf
def _mixture_at(x: float, components: np.ndarray, normal: np.ndarray) -> tuple[float, float, float]:
    """The CDF and two derivatives. Taylor steps from a table are exact to 1e-11, and far faster than erf."""
    cdf = density = slope = 0.0
    for c in range(len(components)):
        weight, precision = components[c, 0], components[c, 2]
        score = min(max((x - components[c, 1]) * precision, -REACH), REACH)
        node = np.uint32((score + REACH) * NODES_PER_UNIT + 0.5)
        z = node / NODES_PER_UNIT - REACH
        d, height = score - z, weight * normal[node, 1]
        curve = 0.5 * (z * z - 1) * d * d
        cdf += weight * normal[node, 0] + height * d * (1 - 0.5 * z * d + curve * (1 / 3))
        height *= (1 - z * d + curve) * precision
        density += height
        slope -= height * score * precision
    return cdf, density, slope

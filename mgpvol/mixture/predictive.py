"""The predictive distribution: a mixture of normals at each frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.special import logsumexp, ndtr, ndtri

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.quantiles import mixture_quantiles

EXTREME_LEVEL = 1e-9  # Nearer than this to 0 or 1, a quantile is lost in rounding.
MOST_SAMPLED_VALUES = 50_000_000  # Sampling holds about eight arrays of this size, which is 3 GB.


@dataclass(frozen=True, repr=False)
class Predictive:
    """Component c at frame t is N(means[t, c], scales[t, c]²), with probability weights[t, c]."""

    weights: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    def __repr__(self) -> str:
        means = np.array2string(self.mean, precision=3, threshold=6)
        return f"<Predictive: {len(self)} mixtures of {self.weights.shape[1]} normals, with means {means}>"

    def __len__(self) -> int:
        return len(self.weights)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        """The mean, for code that wants a point prediction, such as scikit-learn's metrics."""
        return np.array(self.mean, dtype)

    def __getitem__(self, frames: slice | np.ndarray) -> Predictive:
        return type(self)(self.weights[frames], self.means[frames], self.scales[frames])

    @cached_property
    def mean(self) -> np.ndarray:
        """(frames,)"""
        return np.einsum("tc,tc->t", self.weights, self.means)

    @cached_property
    def std(self) -> np.ndarray:
        """√(Σ c (σ² + μ²) − mean²), as (frames,): equation 16, corrected."""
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
        guesses = self.mean + self.std * ndtri(ascending[:, :1]).ravel()
        found = mixture_quantiles(self.weights, self.means, self.scales, ascending, guesses)
        values = np.empty_like(found)
        np.put_along_axis(values, order, found, axis=1)
        return values.T

    def sample(self, count: int = 1, seed: int | None = None) -> np.ndarray:
        """(count, frames), independent from frame to frame."""
        check_sample_size(count, len(self.weights), seed)
        return self.inverse_cdf(np.random.default_rng(seed).random((count, len(self.weights))))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One value for each frame, by choosing a component and then a value from it."""
        chosen = np.arange(len(self)), choose_components(self.weights, rng)
        return rng.normal(self.means[chosen], self.scales[chosen])

    def cdf(self, values: ArrayLike) -> np.ndarray:
        """The probability of falling below one value at each frame."""
        return np.einsum("tc,tc->t", self.weights, ndtr(self._scores(values)))

    def log_prob(self, values: ArrayLike) -> np.ndarray:
        """The log density of one value at each frame."""
        with np.errstate(divide="ignore"):  # Some weights are zero.
            heights = np.log(self.weights / (np.sqrt(2 * np.pi) * self.scales))
        densities = heights - 0.5 * self._scores(values) ** 2
        return logsumexp(densities, axis=1) if densities.shape[1] > 1 else densities[:, 0]

    def transformed(self, shift: ArrayLike, scale: ArrayLike) -> Predictive:
        """The distribution of shift + scale · y. Each is one number, or one for each frame."""
        shift, scale = np.reshape(shift, (-1, 1)), np.reshape(scale, (-1, 1))
        return Predictive(self.weights, shift + scale * self.means, scale * self.scales)

    def in_unit(self, values: np.ndarray) -> np.ndarray:
        """y, from values on the scale on which the components are normal."""
        return values

    def widened(self, variance: np.ndarray) -> Predictive:
        """The distribution of y plus independent normal noise, whose variance is given for each frame."""
        return Predictive(self.weights, self.means, np.sqrt(self.scales**2 + variance[:, None]))

    def _scores(self, values: ArrayLike) -> np.ndarray:
        values = np.asarray(values, float)
        if values.shape not in ((), (len(self.weights),), (len(self.weights), 1)):
            raise InputError(f"values of shape {values.shape}: give one for each of the {len(self.weights)} frames")
        return (values.reshape(-1, 1) - self.means) / self.scales


def choose_components(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row of probabilities."""
    frames, components = weights.shape
    if components == 1:
        return np.zeros(frames, int)
    return (weights.cumsum(axis=1)[:, :-1] < rng.random((frames, 1))).sum(axis=1)


def check_sample_size(count: int, frames: int, seed: int | None) -> None:
    """Refuse a request for samples that makes no sense, or that would not fit in memory."""
    if count < 1 or (seed or 0) < 0:
        raise InputError(f"count={count}, seed={seed}: ask for 1 or more samples, with a seed of 0 or more")
    if count * frames > MOST_SAMPLED_VALUES:
        most = max(MOST_SAMPLED_VALUES // frames, 1)
        raise InputError(f"{count} samples of {frames} frames are too many at once; ask for up to {most} for each seed")

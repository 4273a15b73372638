"""How a performance moves from frame to frame: a Gaussian copula over song time.

A unit-variance GP passed through each frame's quantile function keeps every quantile exact, yet neither flickers
between experts nor jumps where notes join.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from gpytorch.kernels import CosineKernel, Kernel
from scipy.special import ndtr, ndtri

from mgpvol.mixture.kernels import covariance, rbf
from mgpvol.singing.volume import HOP

LENGTHSCALES = (0.002, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0)
VIBRATO_RATES = (4.5, 5.5, 6.5)
LAGS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 24, 28, 32, 36, 42, 50, 70, 100])
REACH = 600  # Frames beyond which nothing is correlated.


def vibrato(hertz: float) -> Kernel:
    """A quasi-periodic kernel: a cosine that keeps its phase for a few cycles."""
    cosine = CosineKernel().double()
    cosine.period_length = torch.tensor(0.5 / hertz, dtype=torch.float64)  # GPyTorch's is cos(π d / period_length).
    return cosine * rbf(2.5 / hertz)


@dataclass(frozen=True)
class Motion:
    """`correlation[k]` is that of the copula between frames k apart."""

    correlation: np.ndarray

    @classmethod
    def fit(cls, numbers: Sequence[np.ndarray], errors: Sequence[np.ndarray]) -> "Motion":
        """From each take's frame numbers and standardised errors. Medians keep rare sudden changes from making every
        frame rough."""
        from scipy.optimize import nnls

        pooled = np.sort(np.concatenate(errors))
        timeline = []
        for number, error in zip(numbers, errors, strict=True):
            scores = np.full(number[-1] + 1 + LAGS[-1], np.nan)
            scores[number] = ndtri((np.searchsorted(pooled, error) + 0.5) / len(pooled))
            timeline.append(scores)
        scores = np.concatenate(timeline)
        changes = {lag: change[~np.isnan(change)] for lag in LAGS for change in [np.abs(scores[lag:] - scores[:-lag])]}
        lags = [lag for lag, change in changes.items() if len(change)]
        # Under a correlation ρ the median change is 0.6745 √(2 − 2ρ).
        variogram = np.array([np.median(changes[lag]) / ndtri(0.75) for lag in lags]) ** 2 / 2 + 1e-6
        candidates = _candidates()
        relative = np.vstack([(1 - candidates[lags]) / variogram[:, None], np.full(candidates.shape[1], 10)])
        weights = nnls(relative, np.r_[np.ones(len(lags)), 10], maxiter=1000)[0]
        return cls(candidates @ weights / weights.sum())

    def levels(self, count: int, frames: int, rng: np.random.Generator) -> np.ndarray:
        """(count, frames) of correlated levels, each uniform on (0, 1), by circulant embedding."""
        size = 2 ** int(np.ceil(np.log2(frames + 2 * REACH)))
        wrapped = np.r_[self.correlation, np.zeros(size - 2 * REACH + 1), self.correlation[:0:-1]]
        spectrum = np.sqrt(np.maximum(np.fft.rfft(wrapped).real, 0))
        return ndtr(np.fft.irfft(spectrum * np.fft.rfft(rng.standard_normal((count, size))))[:, :frames])


@cache
def _candidates() -> np.ndarray:
    """Correlations to mix, as (lags, candidates)."""
    lags, kernels = HOP * np.arange(REACH)[:, None], [*map(rbf, LENGTHSCALES), *map(vibrato, VIBRATO_RATES)]
    return np.hstack([covariance(kernel, lags, lags[:1]) for kernel in kernels])

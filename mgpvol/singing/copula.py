"""How a performance moves from frame to frame: a Gaussian copula over song time.

A unit-variance GP passed through each frame's quantile function keeps every quantile exact, yet neither flickers
between experts nor jumps where notes join.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from gpytorch.kernels import CosineKernel, Kernel
from scipy.special import ndtr, softmax

from mgpvol.audio.frames import HOP
from mgpvol.mixture.kernels import covariance, rbf

# The correlation is a mixture of RBF kernels with these lengthscales in seconds, and vibratos at these rates in Hz.
LENGTHSCALES = (0.002, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0)
VIBRATO_RATES = (4.5, 5.5, 6.5)
VIBRATO_CYCLES = 2.5  # For which a vibrato keeps its phase.
REACH = 600  # Frames beyond which none of them correlates.

LAGS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 24, 28, 32, 36, 42, 50, 70, 100])  # Frames.
FEWEST_CHANGES = 30  # For a median worth matching.
SCORES = np.linspace(-3, 3, 13)  # Normal scores, between whose quantiles a prediction is nearly straight.
TRIED = np.geomspace(1e-3, 1.5, 16)  # Values of 1 − correlation.
PAIRS = 4000  # Simulated pairs of frames, which give a median to about 2%.
ROUGH_LOGIT, PULL = -4.0, 0.005  # Where passages are too short to tell, weights are pulled weakly to smooth kernels.
OUTLYING_MISFIT = 0.2  # A lag that misses by a larger log ratio than this counts less and less.


def vibrato(hertz: float) -> Kernel:
    """A quasi-periodic kernel: a cosine that keeps its phase for a few cycles."""
    cosine = CosineKernel().double()
    cosine.period_length = torch.tensor(0.5 / hertz, dtype=torch.float64)  # GPyTorch's is cos(π d / period_length).
    return cosine * rbf(VIBRATO_CYCLES / hertz)


@dataclass(frozen=True)
class Copula:
    """`correlation[k]` is that between frames k apart."""

    correlation: np.ndarray

    def levels(self, count: int, frames: int, rng: np.random.Generator) -> np.ndarray:
        """(count, frames) of correlated levels, each uniform on (0, 1), by circulant embedding."""
        size = 2 ** int(np.ceil(np.log2(frames + 2 * REACH)))
        wrapped = np.r_[self.correlation, np.zeros(size - 2 * REACH + 1), self.correlation[:0:-1]]
        amplitudes = np.sqrt(np.maximum(np.fft.rfft(wrapped).real, 0))
        levels = np.empty((count, frames))
        for row in levels:
            row[:] = ndtr(np.fft.irfft(amplitudes * np.fft.rfft(rng.standard_normal(size)))[:frames])
        return levels


def median_changes(timeline: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The median size of a change over each of LAGS, between frames of the region that are not NaN."""
    medians = np.full(len(LAGS), np.nan)
    for k, lag in enumerate(LAGS):
        changes = np.abs(timeline[lag:] - timeline[:-lag])[region[lag:] & region[:-lag]]
        if np.isfinite(changes).sum() >= FEWEST_CHANGES:
            medians[k] = np.nanmedian(changes)
    return medians


def matching_copula(changes: np.ndarray, quantiles: np.ndarray, region: np.ndarray) -> Copula:
    """The copula under which performances show these `median_changes` in the region.

    `quantiles` is a prediction at the levels of SCORES, as (levels, frames) with NaN in rests.
    """
    from scipy.optimize import least_squares  # Slow to import, and only samples need it.

    # A mixture of kernels is a valid correlation, which the variogram need not be.
    variogram = _variogram(changes, quantiles, region & ~np.isnan(quantiles[0]))
    candidates, known = _candidates(), np.isfinite(variogram)
    is_rough = candidates[1] < 0.9
    smooth = np.where(is_rough, ROUGH_LOGIT, 0.0)

    def misfit(logits: np.ndarray) -> np.ndarray:
        log_ratios = np.log((1 - candidates[LAGS[known]] @ softmax(logits)) / variogram[known])
        return np.r_[log_ratios / LAGS[known] ** 0.25, PULL * (logits - smooth)]  # Short lags are heard most.

    return Copula(candidates @ softmax(least_squares(misfit, smooth, loss="cauchy", f_scale=OUTLYING_MISFIT).x))


def _variogram(changes: np.ndarray, quantiles: np.ndarray, region: np.ndarray) -> np.ndarray:
    """For each lag on its own, the value of 1 − correlation at which simulated pairs of frames change that much."""
    rng, variogram = np.random.default_rng(0), np.full(len(LAGS), np.nan)
    first, fresh = rng.standard_normal((2, PAIRS))
    second = (1 - TRIED[:, None]) * first + np.sqrt(TRIED * (2 - TRIED))[:, None] * fresh
    for k, lag in enumerate(LAGS):
        starts = np.flatnonzero(region[:-lag] & region[lag:])
        if len(starts) and np.isfinite(changes[k]):
            frames = rng.choice(starts, PAIRS)
            simulated = np.abs(_at(quantiles, frames + lag, second) - _at(quantiles, frames, first))
            variogram[k] = np.interp(changes[k], np.maximum.accumulate(np.median(simulated, axis=1)), TRIED)
    return variogram


def _at(quantiles: np.ndarray, frames: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each frame's quantile at a normal score, by linear interpolation."""
    place = np.interp(scores, SCORES, np.arange(len(SCORES)))
    below = np.minimum(place.astype(int), len(SCORES) - 2)
    return (below + 1 - place) * quantiles[below, frames] + (place - below) * quantiles[below + 1, frames]


@cache
def _candidates() -> np.ndarray:
    """Correlations to mix, as (lags, candidates)."""
    lags, kernels = HOP * np.arange(REACH)[:, None], [*map(rbf, LENGTHSCALES), *map(vibrato, VIBRATO_RATES)]
    return np.hstack([covariance(kernel, lags, lags[:1]) for kernel in kernels])

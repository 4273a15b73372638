"""How a singer's pitch swings about its prediction: the spectrum that samples are given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from mgpvol.audio.frames import Frames
from mgpvol.mixture.predictive import Predictive
from mgpvol.singing.observations import Observations
from mgpvol.singing.steps import STEP
from mgpvol.storage.schema import stored

ORDER = 6  # Steps: more than a cycle of vibrato.
USUAL_CORRELATION, USUAL_PAIRS = 0.7, 20  # From step to step, and how many pairs of frames that belief is worth.
RIDGE = 0.02
EXTREME = 1e-4  # A rank nearer than this to either end would outweigh all the others.
MARGIN = 64  # Steps, so that the end of a circular series knows nothing of its start.


@stored("motion", "coefficients")
@dataclass(frozen=True, eq=False)
class Motion:
    """An autoregression of the residual on its last few steps.

    The model's own residual looks back one step, which is enough to learn from, and cannot swing as pitch does.
    """

    coefficients: np.ndarray

    @classmethod
    def of(cls, takes: Sequence[Observations], predictions: Sequence[Predictive]) -> Motion:
        """By Yule and Walker's equations, on the normal scores of takes under their predictions."""
        sums = USUAL_PAIRS * np.array([USUAL_CORRELATION ** np.arange(ORDER + 1), np.ones(ORDER + 1)])
        for take, predictive in zip(takes, predictions, strict=True):
            frames = Frames.of(take.score)
            values = take.on(frames)
            scores = ndtri(predictive.cdf(values).clip(EXTREME, 1 - EXTREME))
            for lag in range(ORDER + 1):
                later = np.arange(lag * STEP, len(scores))
                later = later[frames.note[later] == frames.note[later - lag * STEP]]
                first, second = scores[later - lag * STEP], scores[later]
                sums[:, lag] += np.nansum(first * second), np.nansum(first**2 + second**2) / 2
        correlation, lags = sums[0] / sums[1], np.arange(ORDER)
        between = correlation[np.abs(lags[:, None] - lags)] + RIDGE * np.eye(ORDER)
        return cls(np.linalg.solve(between, correlation[1:]))

    def series(self, steps: int, rng: np.random.Generator) -> np.ndarray:
        """Standard normal values, one for each step."""
        size = 2 ** int(np.ceil(np.log2(steps + MARGIN)))
        gain = 1 / np.abs(np.fft.fft(np.r_[1, -self.coefficients], size))
        gain /= np.sqrt(np.mean(gain**2))
        return np.fft.irfft(gain[: size // 2 + 1] * np.fft.rfft(rng.standard_normal(size)))[:steps]

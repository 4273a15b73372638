"""The experts at one point of a chain, as the compiled loops read them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled_leaf
from mgpvol.inference.conjugate.tables import KernelTables

LOG_2PI = float(np.log(2 * np.pi))
BATCH_FRAMES = 1024  # Enough that calls from Python cost little, and few enough to stay in the processor's cache.


class Spans(NamedTuple):
    """Span s is the frames `bounds[s]:bounds[s + 1]`, which `order` lists there by position."""

    bounds: np.ndarray
    order: np.ndarray
    of_frame: np.ndarray

    def batches(self) -> Iterator[tuple[int, int]]:
        """The first frame and the end of each stretch of whole spans whose blocks are built together."""
        starts = sorted(set(self.bounds[self.of_frame[::BATCH_FRAMES]]))
        return pairwise([*starts, self.bounds[-1]])


class ExpertState(NamedTuple):
    """All that p(y | assignments) depends on."""

    tables: KernelTables
    spans: Spans
    variances: np.ndarray  # (experts, kernels + 1)
    residuals: np.ndarray  # y less each expert's mean, as (frames, experts).

    @property
    def has_kernels(self) -> bool:
        """Without any, frames are independent, and need none of the algebra of blocks."""
        return self.variances.shape[1] > 1

    def noise(self) -> np.ndarray:
        """Each expert's noise variance at each frame, as (frames, experts)."""
        return np.outer(self.tables.noise_factors, self.variances[:, -1])

    def lone_log_fits(self) -> np.ndarray:
        """Without kernels, each expert's log density of each y, as (frames, experts)."""
        return log_normal(self.residuals, self.noise())


@compiled_leaf
def log_normal(error: Any, variance: Any) -> Any:
    """log N(error; 0, variance)"""
    return -0.5 * (LOG_2PI + np.log(variance) + error * error / variance)

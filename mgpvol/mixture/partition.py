"""The prior on assignments with the experts' proportions integrated out, and which frames belong together."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import split_long
from mgpvol.mixture.settings import ModelSettings

LONGEST_SPAN = 48  # The take term starts afresh after this many frames, which keeps its cost linear.


@dataclass(frozen=True)
class Urn:
    """log p(z) = Σ_r by_size[T_r] + by_occupied[number of experts with T_r > 0].

    With a fixed number of experts this is equation 7. With "auto" it is the Chinese restaurant process, spread
    evenly over the ways to label its tables.
    """

    settings: ModelSettings

    def tables(self, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """by_size and by_occupied."""
        alpha, R = self.settings.concentration, self.settings.slots
        sizes, occupied = np.arange(frames + 1), np.arange(R + 1)
        normaliser = gammaln(alpha) - gammaln(alpha + frames)
        if self.settings.experts == "auto":
            labellings = gammaln(R + 1) - gammaln(R + 1 - occupied)
            return gammaln(np.maximum(sizes, 1)), normaliser + occupied * np.log(alpha) - labellings
        return gammaln(sizes + alpha / R) - gammaln(alpha / R), np.full(R + 1, normaliser)

    def shares(self, counts: np.ndarray) -> np.ndarray:
        """The probability that one more frame joins each expert."""
        alpha = self.settings.concentration
        if self.settings.experts == "auto":
            weight = np.where(counts > 0, counts, alpha / max(int(np.sum(counts == 0)), 1))
        else:
            weight = counts + alpha / len(counts)
        return weight / weight.sum()


def links_of(groups: np.ndarray | None, frames: int) -> np.ndarray:
    """Whether each frame follows another of its group. Without groups, all frames form one sequence."""
    if groups is None:
        return np.arange(frames) > 0
    links = np.r_[False, groups[1:] == groups[:-1]]
    if len(np.unique(groups)) != np.count_nonzero(~links):
        raise InputError("groups: the rows of each group must be adjacent; sort the rows by group")
    return links


def spans_of(settings: ModelSettings, groups: np.ndarray | None, runs: np.ndarray) -> np.ndarray:
    """Bounds of the stretches of frames that an expert's kernels join. `runs` are those of the trend."""
    frames = runs[-1]
    if settings.exact:
        return np.array([0, frames])
    if not settings.position_kernels:
        return np.arange(frames + 1)
    if groups is None:
        raise InputError("these position_kernels join rows of one group only; give groups, or put them in a trend Term")
    return split_long(np.union1d(runs, np.flatnonzero(~links_of(groups, frames))), LONGEST_SPAN)

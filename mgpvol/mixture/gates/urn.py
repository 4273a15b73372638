"""The prior on assignments, with the experts' proportions integrated out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyro.distributions as dist
import torch
from scipy.special import gammaln
from torch import Tensor
from torch.distributions import constraints

from mgpvol.mixture.distributions import ONE


@dataclass(frozen=True)
class Urn:
    """log p(z) = Σ_r by_size[T_r] + by_occupied[number of experts with T_r > 0].

    With a fixed number of experts this is equation 7. As a Dirichlet process it is the Chinese restaurant, spread
    evenly over the ways to label its tables.
    """

    experts: int
    concentration: float
    dirichlet_process: bool = False

    def tables(self, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """by_size and by_occupied, for this many frames in all."""
        alpha, R = self.concentration, self.experts
        sizes, occupied = np.arange(frames + 1), np.arange(R + 1)
        normaliser = gammaln(alpha) - gammaln(alpha + frames)
        if self.dirichlet_process:
            labellings = gammaln(R + 1) - gammaln(R + 1 - occupied)
            return gammaln(np.maximum(sizes, 1)), normaliser + occupied * np.log(alpha) - labellings
        return gammaln(sizes + alpha / R) - gammaln(alpha / R), np.full(R + 1, normaliser)

    def shares(self, counts: np.ndarray) -> np.ndarray:
        """The probability that one more frame joins each expert, given the frames that each has."""
        if self.dirichlet_process:
            empty = max(int(np.sum(counts == 0)), 1)
            weight = np.where(counts > 0, counts, self.concentration / empty)
        else:
            weight = counts + self.concentration / self.experts
        return weight / weight.sum()


class Assignments(dist.TorchDistribution):
    """The experts of all frames at once, drawn from an urn."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.independent(constraints.nonnegative_integer, 1)

    def __init__(self, urn: Urn, frames: int) -> None:
        self.urn = urn
        super().__init__(event_shape=torch.Size([frames]))

    def sample(self, sample_shape: Sequence[int] = ONE) -> Tensor:
        draws = torch.empty(self.shape(torch.Size(sample_shape)), dtype=torch.int64)
        for draw in draws.view(-1, self.event_shape[0]):
            counts = np.zeros(self.urn.experts)
            for t in range(len(draw)):
                draw[t] = expert = int(torch.multinomial(torch.from_numpy(self.urn.shares(counts)), 1))
                counts[expert] += 1
        return draws

    def log_prob(self, value: Tensor) -> Tensor:
        by_size, by_occupied = map(torch.from_numpy, self.urn.tables(self.event_shape[0]))
        counts = torch.nn.functional.one_hot(value.long(), self.urn.experts).sum(-2)
        return by_size[counts].sum(-1) + by_occupied[(counts > 0).sum(-1)]

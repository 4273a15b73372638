"""The distributions that the Pyro model needs beyond Pyro's own."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pyro.distributions as dist
import torch
from torch import Tensor
from torch.distributions import constraints

from mgpvol.mixture.partition import Urn

ONE = torch.Size()


class Wishart(dist.Wishart):
    """Drawn by Bartlett's decomposition, as torch's own sampler mistakes valid draws for singular ones."""

    def rsample(self, sample_shape: Sequence[int] = ONE, max_try_correction: None = None) -> Tensor:
        shape = self._extended_shape(torch.Size(sample_shape))
        freedom = self.df[..., None] - torch.arange(shape[-1], device=self.df.device)
        diagonal = dist.Chi2(freedom.expand(shape[:-1])).rsample().sqrt()
        root = self.scale_tril @ (diagonal.new_empty(shape).normal_().tril(-1) + torch.diag_embed(diagonal))
        return root @ root.mT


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
            counts = np.zeros(self.urn.settings.slots)
            for t in range(len(draw)):
                draw[t] = expert = int(torch.multinomial(torch.from_numpy(self.urn.shares(counts)), 1))
                counts[expert] += 1
        return draws

    def log_prob(self, value: Tensor) -> Tensor:
        by_size, by_occupied = map(torch.from_numpy, self.urn.tables(self.event_shape[0]))
        counts = torch.nn.functional.one_hot(value.long(), self.urn.settings.slots).sum(-2)
        return by_size[counts].sum(-1) + by_occupied[(counts > 0).sum(-1)]


class BlockNormal(dist.TorchDistribution):
    """A multivariate normal that is independent between blocks, each given as its rows and their covariance."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.real_vector

    def __init__(self, loc: Tensor, blocks: Sequence[tuple[Tensor, Tensor]]) -> None:
        self.loc = loc
        self.blocks = [(rows, dist.MultivariateNormal(loc[rows], covariance)) for rows, covariance in blocks]
        super().__init__(event_shape=loc.shape)

    def sample(self, sample_shape: Sequence[int] = ONE) -> Tensor:
        draws = self.loc.new_empty(self.shape(torch.Size(sample_shape)))
        for rows, normal in self.blocks:
            draws[..., rows] = normal.sample(torch.Size(sample_shape))
        return draws

    def log_prob(self, value: Tensor) -> Tensor:
        return torch.stack([normal.log_prob(value[..., rows]) for rows, normal in self.blocks]).sum(0)

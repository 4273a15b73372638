"""The distributions that the Pyro model needs beyond Pyro's own."""

from collections.abc import Sequence
from typing import Any, ClassVar

import pyro.distributions as dist
import torch
from torch import Tensor
from torch.distributions import constraints

ONE = torch.Size()  # The sample shape of a single draw.
Blocks = Sequence[tuple[Tensor, Tensor]]  # Each is some rows, and their covariance.


class Wishart(dist.Wishart):
    """Drawn by Bartlett's decomposition, as torch's own sampler mistakes valid draws for singular ones."""

    def rsample(self, sample_shape: Sequence[int] = ONE, max_try_correction: None = None) -> Tensor:
        shape = self._extended_shape(torch.Size(sample_shape))
        freedom = self.df[..., None] - torch.arange(shape[-1], device=self.df.device)
        diagonal = dist.Chi2(freedom.expand(shape[:-1])).rsample().sqrt()
        root = self.scale_tril @ (diagonal.new_empty(shape).normal_().tril(-1) + torch.diag_embed(diagonal))
        return root @ root.mT


class BlockNormal(dist.TorchDistribution):
    """A multivariate normal that is independent between blocks."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.real_vector

    def __init__(self, loc: Tensor, blocks: Blocks) -> None:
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

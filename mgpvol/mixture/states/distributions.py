"""The chain of states and the values along it, as Pyro distributions. Their chains hold tensors."""

from typing import Any, ClassVar

import pyro.distributions as dist
import torch
from torch import Tensor
from torch.distributions import constraints

from mgpvol.mixture.states.chain import TINY, Chain, autoregression, fresh_states

IMPOSSIBLE = -1e4  # A log probability. Minus infinity would make gradients NaN.


def log_transitions(chain: Any) -> Tensor:
    """log p(z_t = k | z_{t−1} = j), as (rows, j, k). Where a group starts it is the same for every j."""
    sticky = torch.diag(chain.persistence - 1) + 1
    weights = chain.gate[:, None, :] * sticky
    stationary = chain.gate * weights.sum(-1)
    weights = torch.where(chain.links[:, None, None], weights, stationary[:, None, :])
    return (weights / weights.sum(-1, keepdim=True) + TINY).log()


class MarkovStates(dist.TorchDistribution):
    """Every row's state."""

    arg_constraints: ClassVar[dict] = {}

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        super().__init__(event_shape=torch.Size([len(chain.links)]), validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.independent(constraints.integer_interval(0, len(self.chain.persistence) - 1), 1)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        arrays = Chain(*(torch.as_tensor(part).detach().contiguous().numpy() for part in self.chain))
        uniform = torch.rand(self._extended_shape(sample_shape), dtype=torch.float64)
        drawn = [torch.from_numpy(fresh_states(arrays, row.numpy())) for row in uniform.reshape(-1, len(arrays.links))]
        return torch.stack(drawn).long().reshape(uniform.shape)

    def log_prob(self, value: Tensor) -> Tensor:
        z = value.long()
        return log_transitions(self.chain)[torch.arange(z.shape[-1]), z.roll(1, -1), z].sum(-1)


class Autoregressive(dist.TorchDistribution):
    """Normal values, of which each has this `correlation` with the one before. The first's is 0."""

    arg_constraints: ClassVar[dict] = {}
    support = constraints.real_vector

    def __init__(self, loc: Any, scale: Any, correlation: Any) -> None:
        self.loc, self.scale, self.correlation = loc, scale, correlation
        super().__init__(event_shape=loc.shape, validate_args=False)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        normal, correlation = (
            torch.randn(self._extended_shape(sample_shape)).double(),
            self.correlation.detach().numpy(),
        )
        drawn = [
            torch.from_numpy(autoregression(correlation, row.numpy())) for row in normal.reshape(-1, len(self.loc))
        ]
        return (self.loc + self.scale * torch.stack(drawn).reshape(normal.shape)).detach()

    def log_prob(self, value: Tensor) -> Tensor:
        before = ((value - self.loc) / self.scale).roll(1, -1)
        return given_previous(self.loc, self.scale, self.correlation, before).log_prob(value).sum(-1)


def given_previous(loc: Tensor, scale: Tensor, correlation: Tensor, before: Tensor) -> dist.Normal:
    """The distribution of a value, given the standardised residual `before` it."""
    return dist.Normal(loc + scale * correlation * before, scale * (1 - correlation**2).sqrt())


def summed_over_states(chain: Any, y: Tensor) -> dist.DiscreteHMM:
    """The distribution that gives y its density with the states enumerated, by Pyro's variable elimination.

    A value depends on whether its state has stayed, so each state counts twice: as entered, and as stayed in.
    """
    count, steps = len(chain.persistence), log_transitions(chain)
    stays = torch.eye(count, dtype=torch.bool, device=y.device) & chain.links[:, None, None]
    into = torch.cat([steps.masked_fill(stays, IMPOSSIBLE), steps.masked_fill(~stays, IMPOSSIBLE)], dim=-1)
    before = ((y[:, None] - chain.means) / chain.scales).roll(1, 0)
    correlation = torch.cat([torch.zeros_like(chain.correlation), chain.correlation])
    values = given_previous(chain.means.repeat(1, 2), chain.scales.repeat(1, 2), correlation, before.repeat(1, 2))
    return dist.DiscreteHMM(y.new_zeros(2 * count), into.repeat(1, 2, 1), values)

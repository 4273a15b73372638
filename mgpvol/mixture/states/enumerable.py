"""The state model in the form in which Pyro sums out the states, on minibatches of whole groups, and its guide."""

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from torch import nn

from mgpvol.mixture.inputs import Data
from mgpvol.mixture.states.distributions import summed_over_states
from mgpvol.mixture.states.model import StateModel


class EnumerableStates:
    """A Pyro model of one data set: call it with the numbers of some of its `group_count` chains."""

    def __init__(self, model: StateModel, data: Data, device: torch.device) -> None:
        self.model, self.data, self.device = model, data, device
        self._design, self._group = model.basis.design(data.inputs), np.cumsum(~data.links) - 1
        self.group_count = int(self._group[-1]) + 1

    def __call__(self, groups: np.ndarray) -> None:
        rows = np.flatnonzero(np.isin(self._group, groups))
        arrays = self._design.dense(rows), self.data.links[rows], self.data.y[rows]
        features, links, y = (torch.tensor(values, device=self.device) for values in arrays)
        chain = self.model.chain(self.model.sample_parameters(self.device), features, links)
        with poutine.scale(scale=self.group_count / len(groups)):
            pyro.sample("y", summed_over_states(chain, y), obs=y)


class StateGuide(nn.Module):
    """A normal over all parameters. It starts as N(centre, root rootᵀ), and learns a shift and a stretch of that."""

    def __init__(self, enumerable: EnumerableStates, centre: np.ndarray, root: np.ndarray) -> None:
        super().__init__()
        self.places = enumerable.model.places
        self.centre, self.root = (torch.tensor(values, device=enumerable.device) for values in (centre, root))
        self.log_determinant = float(np.linalg.slogdet(root)[1])
        self.shift = nn.Parameter(torch.zeros_like(self.centre))
        self.log_stretch = nn.Parameter(torch.zeros_like(self.centre))

    def forward(self, groups: np.ndarray | None = None) -> torch.Tensor:
        pyro.module("guide", self)  # This is how pyro.infer.SVI finds the parameters.
        whitened = dist.Normal(self.shift, self.log_stretch.exp()).to_event()
        parameters = self.centre + self.root @ pyro.sample("whitened", whitened, infer={"is_auxiliary": True})
        for number, (name, place) in enumerate(self.places.items()):
            log_density = 0.0 if number else -self.log_determinant
            pyro.sample(name, dist.Delta(parameters[place], log_density, event_dim=1))
        return parameters

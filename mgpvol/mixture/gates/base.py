"""What every gate is, and does unless it knows better."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor, nn

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.gates.sampler import GateSampler
from mgpvol.mixture.inputs import Columns, Inputs, as_columns, distinct_rows
from mgpvol.mixture.sites import SiteArrays, Sites, as_tensors

KMEANS_FRAMES, KMEANS_ROUNDS = 5000, 30  # It is only a start, so a rough clustering of some frames will do.


@dataclass(frozen=True)
class Gate(ABC):
    """p(expert | inputs), on some `columns` of X or else on all.

    A new gate supplies `sample` and `logits`, and then runs under enumeration. With `update` it runs under Gibbs too.
    Throughout, `x` is the gate's `features`, as (..., width).
    """

    columns: Columns | None = None
    models_inputs: ClassVar[bool] = False  # Whether it is also a model of x, whose experts are then clusters of x.

    @abstractmethod
    def sample(self, experts: int, x: Tensor) -> Sites:
        """Draw the gate's parameters with `pyro.sample`, and return them by name. `x` gives the width and device."""

    @abstractmethod
    def logits(self, sites: Sites, x: Tensor) -> Tensor:
        """Each expert's log probability up to a constant, as (..., experts)."""

    def update(self, sites: SiteArrays, x: np.ndarray, assignment: np.ndarray, rng: np.random.Generator) -> SiteArrays:
        """New parameters, from their conditional given each frame's expert or by any step that leaves it unchanged."""
        raise InputError(f'{type(self).__name__} has no update for Gibbs sampling; write one, or use engine="svi"')

    def covering(self, inputs: Inputs) -> Self:
        """The gate for these training inputs, with its columns named. A prior that depends on them is set here."""
        return self.seeing(inputs.named(as_columns(inputs.names if self.columns is None else self.columns)))

    def seeing(self, columns: Columns) -> Self:
        """The same gate on other columns."""
        changed = copy(self)  # Not `replace`, which would call a constructor that a subclass may have changed.
        object.__setattr__(changed, "columns", columns)
        return changed

    def features(self, inputs: Inputs) -> np.ndarray:
        """What the gate sees, as (frames, width)."""
        assert self.columns is not None
        return inputs.known(self.columns)

    def choose(self, sites: Sites, x: Tensor) -> Tensor:
        """Draw each frame's expert on its own, inside a plate of frames. This is the site that Pyro enumerates."""
        return pyro.sample("assignment", dist.Categorical(logits=self.logits(sites, x)))

    def assign(self, inputs: Inputs, links: np.ndarray, experts: int, draw_inputs: bool) -> tuple[Tensor, Inputs]:
        """The gate's whole share of the Pyro model: every frame's expert, and the inputs that the experts then see."""
        if draw_inputs:
            raise InputError(f"{type(self).__name__} is not a model of its inputs; leave out draw_inputs")
        x = torch.from_numpy(self.features(inputs))
        sites = self.sample(experts, x)
        with pyro.plate("frame", len(x)):
            return self.choose(sites, x).long(), inputs

    def probabilities(self, sites: SiteArrays, x: np.ndarray, links: np.ndarray) -> np.ndarray:
        """p(expert | inputs) at new frames, as (frames, experts). `links` marks each that continues a group."""
        return self.logits(as_tensors(sites), torch.from_numpy(x)).softmax(-1).numpy()

    @property
    def joins_frames(self) -> bool:
        """Whether a frame's expert depends on its neighbour's."""
        return False

    @property
    def enumerable(self) -> bool:
        """Whether `sample` and `choose` are the whole of the gate."""
        return not self.joins_frames

    def completed(self, sites: SiteArrays, experts: int) -> SiteArrays:
        """A draw's sites, with any parameter that Gibbs sampling integrates out."""
        return sites

    def start(self, x: np.ndarray, experts: int, rng: np.random.Generator) -> np.ndarray:
        """A first partition of the frames by their inputs."""
        spread = x.std(axis=0)
        return kmeans((x - x.mean(axis=0)) / np.where(spread > 0, spread, 1), experts, rng)

    def sampler(self, x: np.ndarray, links: np.ndarray, experts: int) -> GateSampler:
        """The gate's share of Gibbs sampling on one data set."""
        return GateSampler(self, x, experts)

    def guide(self, x: Tensor, assignment: np.ndarray, experts: int) -> nn.Module | None:
        """A guide to the gate's sites that starts near these assignments, or None for Pyro's automatic one.

        It is called without arguments, and returns the sites that it drew.
        """
        return None


def kmeans(points: np.ndarray, clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Each point's cluster in a random k-means clustering. There are fewer if there are fewer distinct points."""
    from sklearn.cluster import KMeans  # Slow to import, and not needed to predict.

    some = points[rng.permutation(len(points))[:KMEANS_FRAMES]]
    distinct, _ = distinct_rows(some.round(6))
    search = KMeans(min(clusters, len(distinct)), n_init=1, max_iter=KMEANS_ROUNDS, random_state=rng.integers(2**31))
    return search.fit(some).predict(points).astype(np.int64)

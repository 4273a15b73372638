"""What every likelihood is, and does unless it knows better."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyro
import torch
from pyro.distributions.torch_distribution import TorchDistributionMixin
from torch import Tensor

from mgpvol.mixture.distributions import BlockNormal, Blocks
from mgpvol.mixture.likelihoods.approximation import NormalMixture, approximate
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.priors import VariancePrior
from mgpvol.mixture.sites import SiteArrays, Sites, as_arrays, as_tensors, private_pyro

JITTER = 1e-8  # A smooth kernel's covariance is numerically singular without it.


@dataclass(frozen=True)
class Likelihood(ABC):
    """y = latent + η · ε, for any distribution of ε. `noise` is the prior on each expert's η², or else the preset's.

    A new likelihood supplies `distribution`, and `sample` if it has parameters. It then runs under enumeration.
    A `ScaleMixture` runs under Gibbs too.
    """

    noise: VariancePrior | None = None

    @abstractmethod
    def distribution(self, sites: Sites, latent: Tensor, scale: Tensor) -> TorchDistributionMixin:
        """The distribution of y about `latent`, where `scale` is η. The two broadcast against each other."""

    def sample(self) -> Sites:
        """Draw any parameters besides the noise with `pyro.sample`, and return them by name. Experts share them."""
        return {}

    def observe(self, sites: Sites, means: Tensor, blocks: Blocks, noise: Tensor, y: Tensor | None) -> Tensor:
        """The site "y" for all frames, whose latent GP has these `means` and `blocks`. `noise` is η² at each."""
        jittered = [(rows, covariance + JITTER * torch.eye(len(rows))) for rows, covariance in blocks]
        latent = pyro.sample("latent", BlockNormal(means, jittered))
        return pyro.sample("y", self.distribution(sites, latent, noise.sqrt()).to_event(1), obs=y)

    def standard_noise(self, sites: SiteArrays) -> NormalMixture:
        """The distribution of ε as a mixture of normals, which can be added to a GP's prediction in closed form."""
        tensors = as_tensors(sites)
        return approximate(lambda latent, scale: self.distribution(tensors, latent, scale))

    @property
    def is_normal(self) -> bool:
        """Whether ε is standard normal."""
        return False

    def check(self) -> None:
        """Refuse, before any fit, a likelihood that could not be predicted with."""
        with private_pyro():
            self.standard_noise(as_arrays(self.sample()))

    def predictive(self, sites: SiteArrays, latent: Predictive, noise: np.ndarray) -> Predictive:
        """The distribution of y, from that of the latent value and each of its components' η²."""
        weights, means, scales = self.standard_noise(sites)
        noise = np.broadcast_to(noise, latent.means.shape)[..., None]
        components = (
            latent.weights[..., None] * weights,
            latent.means[..., None] + np.sqrt(noise) * means,
            np.sqrt(latent.scales[..., None] ** 2 + noise * scales**2),
        )
        return Predictive(*(part.reshape(len(noise), -1) for part in components))

    @property
    def noise_prior(self) -> VariancePrior:
        """`noise`, which a model always has."""
        assert self.noise is not None
        return self.noise

    def with_noise(self, noise: VariancePrior) -> Self:
        """The same likelihood under another prior on η²."""
        changed = copy(self)  # Not `replace`, which would call a constructor that a subclass may have changed.
        object.__setattr__(changed, "noise", noise)
        return changed

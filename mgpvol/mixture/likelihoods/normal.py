"""Gaussian noise."""

from dataclasses import dataclass

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.distributions.torch_distribution import TorchDistributionMixin
from torch import Tensor

from mgpvol.mixture.distributions import BlockNormal, Blocks
from mgpvol.mixture.likelihoods.approximation import NormalMixture
from mgpvol.mixture.likelihoods.base import Likelihood
from mgpvol.mixture.sites import SiteArrays, Sites
from mgpvol.storage.schema import stored


@stored("normal likelihood", "noise")
@dataclass(frozen=True)
class NormalLikelihood(Likelihood):
    """y ~ N(latent, η²). To Gibbs sampling η² is one more kernel weight, whose kernel is the identity."""

    def distribution(self, sites: Sites, latent: Tensor, scale: Tensor) -> TorchDistributionMixin:
        return dist.Normal(latent, scale)

    def observe(self, sites: Sites, means: Tensor, blocks: Blocks, noise: Tensor, y: Tensor | None) -> Tensor:
        """y ~ N(means, K + η²I), with the latent GP integrated out: equation 10."""
        noisy = [(rows, covariance + torch.diag(noise[rows])) for rows, covariance in blocks]
        return pyro.sample("y", BlockNormal(means, noisy), obs=y)

    @property
    def is_normal(self) -> bool:
        return type(self).distribution is NormalLikelihood.distribution  # A subclass may have changed it.

    def standard_noise(self, sites: SiteArrays) -> NormalMixture:
        return NormalMixture(np.ones(1), np.zeros(1), np.ones(1)) if self.is_normal else super().standard_noise(sites)

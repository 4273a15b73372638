"""Likelihoods that are normal given a factor on each frame's noise, and so can be sampled by Gibbs."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from mgpvol.mixture.distributions import Blocks
from mgpvol.mixture.likelihoods.base import Likelihood
from mgpvol.mixture.likelihoods.normal import NormalLikelihood
from mgpvol.mixture.sites import Sites


@dataclass(frozen=True)
class ScaleMixture(Likelihood):
    """y ~ N(latent, η² λ) with λ ~ `factor_prior` at each frame. `distribution` must be that with λ integrated out."""

    @abstractmethod
    def factor_prior(self) -> dist.TorchDistribution:
        """The distribution of one frame's λ."""

    @abstractmethod
    def update(self, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each frame's λ from its conditional, given `noise` = (y − latent) / η as (frames,)."""

    def observe(self, sites: Sites, means: Tensor, blocks: Blocks, noise: Tensor, y: Tensor | None) -> Tensor:
        factors = pyro.sample("noise_factor", self.factor_prior().expand(noise.shape).to_event(1))
        return NormalLikelihood().observe(sites, means, blocks, noise * factors, y)

    def log_factor_prior(self, factors: np.ndarray) -> float:
        """The log density of every frame's λ."""
        return float(self.factor_prior().log_prob(torch.from_numpy(factors)).sum())

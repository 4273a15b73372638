"""Likelihoods that are normal given a factor on each frame's noise, and so can be sampled by Gibbs."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.distributions.torch_distribution import TorchDistributionMixin
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.distributions import Blocks
from mgpvol.mixture.likelihoods.base import Likelihood
from mgpvol.mixture.likelihoods.normal import NormalLikelihood
from mgpvol.mixture.sites import Sites, private_pyro

CHECKED_NOISE, CHECKED_FACTORS = (0.5, 1.0, 2.0), 20_000
DENSITY_TOLERANCE = 0.006  # Five standard errors of a density that is averaged over so many factors.


@dataclass(frozen=True)
class ScaleMixture(Likelihood):
    """y ~ N(latent, η² λ) with λ ~ `factor_prior` at each frame. `distribution` must be that with λ integrated out."""

    @abstractmethod
    def factor_prior(self) -> TorchDistributionMixin:
        """The distribution of one frame's λ."""

    @abstractmethod
    def update(self, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each frame's λ from its conditional, given `noise` = (y − latent) / η as (frames,)."""

    def check(self) -> None:
        """Also refuse a `factor_prior`, which is fitted, that is at odds with the `distribution`, which predicts."""
        super().check()
        noise, standard = torch.tensor(CHECKED_NOISE).double(), torch.tensor([0, 1]).double()
        with private_pyro():
            factors = self.factor_prior().sample((CHECKED_FACTORS, 1))
            stated = self.distribution(self.sample(), *standard).log_prob(noise).exp()
        implied = dist.Normal(0, factors.sqrt(), validate_args=False).log_prob(noise).exp().nanmean(0)
        if (stated - implied).abs().max() > DENSITY_TOLERANCE:
            raise InputError(
                f"{type(self).__name__}'s distribution is not that of normal noise whose variance is multiplied by "
                "its factor_prior; make the two agree"
            )

    def observe(self, sites: Sites, means: Tensor, blocks: Blocks, noise: Tensor, y: Tensor | None) -> Tensor:
        factors = pyro.sample("noise_factor", self.factor_prior().expand(noise.shape).to_event(1))
        return NormalLikelihood().observe(sites, means, blocks, noise * factors, y)

    def log_factor_prior(self, factors: np.ndarray) -> float:
        """The log density of every frame's λ."""
        return float(self.factor_prior().log_prob(torch.from_numpy(factors)).sum())

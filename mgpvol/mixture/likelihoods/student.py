"""Noise with heavy tails."""

from dataclasses import dataclass

import numpy as np
import pyro.distributions as dist
import torch
from pyro.distributions.torch_distribution import TorchDistributionMixin
from torch import Tensor

from mgpvol.backbone.errors import check_positive
from mgpvol.mixture.likelihoods.scale_mixture import ScaleMixture
from mgpvol.mixture.sites import Sites
from mgpvol.storage.schema import stored


@stored("student-t likelihood", "noise", "freedom")
@dataclass(frozen=True)
class StudentTLikelihood(ScaleMixture):
    """y = latent + η · t with `freedom` degrees of freedom, which lets a fit ignore outliers."""

    freedom: float = 4.0

    def __post_init__(self) -> None:
        check_positive(freedom=self.freedom)

    def distribution(self, sites: Sites, latent: Tensor, scale: Tensor) -> TorchDistributionMixin:
        return dist.StudentT(self.freedom, latent, scale)

    def factor_prior(self) -> TorchDistributionMixin:
        half = torch.tensor(self.freedom / 2, dtype=torch.float64)
        return dist.InverseGamma(half, half)

    def update(self, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return (self.freedom + noise**2) / rng.chisquare(self.freedom + 1, len(noise))

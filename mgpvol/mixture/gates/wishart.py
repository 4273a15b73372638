"""The Normal-Wishart distribution: as a prior, as a posterior, and as a guide."""

from dataclasses import dataclass

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor, nn

from mgpvol.mixture.distributions import Wishart
from mgpvol.mixture.sites import SiteArrays, Sites
from mgpvol.storage.schema import stored

JITTER = 1e-6  # Of each variance. Without it, two columns that move together would make the covariance singular.


@stored("normal-wishart", "mean", "strength", "scatter", "freedom")
@dataclass(frozen=True)
class NormalWishart:
    """Λ ~ Wishart(scatter⁻¹, freedom) and μ ~ N(mean, (strength · Λ)⁻¹). A leading axis, if any, counts experts."""

    mean: np.ndarray
    strength: np.ndarray
    scatter: np.ndarray
    freedom: np.ndarray

    @classmethod
    def around(cls, x: np.ndarray, strength: float, extra_freedom: float, scale: float) -> NormalWishart:
        """The paper's prior: m0 is the mean of x, and W0 its inverse covariance over ν0 and `scale`."""
        spread = np.atleast_2d(np.cov(x.T, bias=True))
        is_constant = np.ptp(x, axis=0) == 0
        spread = spread + np.diag(np.where(is_constant, 1, JITTER * spread.diagonal()))
        freedom = np.array(x.shape[1] + extra_freedom)
        return cls(x.mean(0), np.array(strength), scale * freedom * spread, freedom)

    def updated(self, counts: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> NormalWishart:
        """Each expert's posterior (equation 27), from its Σ 1, Σ d and Σ d dᵀ with d = x − m0."""
        strength = self.strength + counts
        shift = sums / strength[:, None]
        scatter = self.scatter + squares - shift[:, :, None] * sums[:, None, :]
        return NormalWishart(self.mean + shift, strength, scatter, self.freedom + counts)

    def sample(self, experts: int, device: torch.device | None = None) -> Sites:
        """Each expert's μ and Λ as Pyro sites (equation 8)."""
        mean, strength, scatter, freedom = (
            torch.tensor(value, device=device) for value in (self.mean, self.strength, self.scatter, self.freedom)
        )
        return _sample_gaussians(Wishart(freedom, precision_matrix=scatter).expand([experts]), mean, strength)

    def draw(self, rng: np.random.Generator) -> SiteArrays:
        """Each expert's μ and Λ from a posterior (equation 28), by Bartlett's decomposition."""
        R, D = self.mean.shape
        bartlett = np.tril(rng.standard_normal((R, D, D)), -1)
        bartlett[:, range(D), range(D)] = np.sqrt(rng.chisquare(self.freedom[:, None] - np.arange(D)))
        root = np.linalg.cholesky(np.linalg.inv(self.scatter)) @ bartlett
        offset = np.linalg.solve(root.mT, rng.standard_normal((R, D, 1)))[..., 0]
        return {"gate_mean": self.mean + offset / np.sqrt(self.strength)[:, None], "gate_precision": root @ root.mT}


class NormalWishartGuide(nn.Module):
    """Dirichlet shares and Normal-Wishart Gaussians. Its parameters are offsets from `start`, and so on one scale."""

    def __init__(self, prior: NormalWishart, start: NormalWishart, device: torch.device) -> None:
        super().__init__()
        self.prior = prior
        expected_precision = np.linalg.inv(start.scatter) * start.freedom[:, None, None]
        self.counts = torch.tensor(start.strength - prior.strength + 1, device=device)
        self.mean = torch.tensor(start.mean, device=device)
        self.root = torch.tensor(np.linalg.cholesky(expected_precision), device=device)
        self.counts_offset = nn.Parameter(torch.zeros_like(self.counts))
        self.mean_offset = nn.Parameter(torch.zeros_like(self.mean))
        self.root_offset = nn.Parameter(torch.zeros_like(self.root))

    def forward(self) -> Sites:
        counts = self.counts * self.counts_offset.exp()
        shares = pyro.sample("shares", dist.Dirichlet(counts))
        freedom, strength = counts + float(self.prior.freedom), counts + float(self.prior.strength)
        stretch = torch.diag_embed(self.root_offset.diagonal(dim1=1, dim2=2).exp())
        root = self.root @ (self.root_offset.tril(-1) + stretch)
        wishart = Wishart(freedom, scale_tril=root / freedom.sqrt()[:, None, None])
        mean = self.mean + torch.linalg.solve(self.root.mT, self.mean_offset[..., None])[..., 0]
        return {"shares": shares} | _sample_gaussians(wishart, mean, strength)


def _sample_gaussians(wishart: dist.TorchDistribution, mean: Tensor, strength: Tensor) -> Sites:
    precision = pyro.sample("gate_precision", wishart.to_event(1))
    normal = dist.MultivariateNormal(mean, precision_matrix=strength[..., None, None] * precision)
    return {"gate_mean": pyro.sample("gate_mean", normal.to_event(1)), "gate_precision": precision}

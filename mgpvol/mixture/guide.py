"""The guide to the enumerable model."""

from dataclasses import dataclass

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor, nn

from mgpvol.mixture.distributions import Wishart
from mgpvol.mixture.enumerable import Batch, EnumerableMixture
from mgpvol.mixture.gate import NormalWishart


@dataclass(frozen=True)
class RoughPosterior:
    """The guide's parameters are offsets from this, which puts them all on one scale."""

    assignment: np.ndarray
    variances: np.ndarray
    gate: NormalWishart
    coefficients: np.ndarray
    coefficient_root: np.ndarray  # Its product with its transpose is their covariance.


class MixtureGuide(nn.Module):
    """Dirichlet shares, a Normal-Wishart gate, log-normal variances and correlated normal coefficients.

    Each span's take term needs no parameters: it is the Gaussian conditional given the draws above and the frames'
    responsibilities, which are refreshed on every visit. Nothing is put in Pyro's parameter store.
    """

    def __init__(self, enumerable: EnumerableMixture, start: RoughPosterior) -> None:
        super().__init__()
        self.enumerable, self.settings = enumerable, enumerable.model.settings
        self.start = {
            name: torch.tensor(value, device=enumerable.device)
            for name, value in {
                "counts": np.bincount(start.assignment, minlength=self.settings.slots).astype(float),
                "variances": start.variances,
                "gate_mean": start.gate.mean,
                "gate_root": np.linalg.cholesky(np.linalg.inv(start.gate.scatter) * start.gate.freedom[:, None, None]),
                "coefficients": start.coefficients,
                "coefficient_root": start.coefficient_root,
            }.items()
        }
        like = {"counts": "counts", "gate_mean": "gate_mean", "gate_root": "gate_root"}
        like |= {f"{name}_{role}": name for name in ("variances", "coefficients") for role in ("loc", "scale")}
        self.offset = nn.ParameterDict({name: torch.zeros_like(self.start[other]) for name, other in like.items()})
        assignment = torch.tensor(start.assignment[enumerable.rows], device=enumerable.device)
        self.responsibility = nn.functional.one_hot(assignment, self.settings.slots).double()

    def forward(self, batch: Batch) -> None:
        counts = (self.start["counts"] + 1) * self.offset["counts"].exp()
        shares = pyro.sample("shares", dist.Dirichlet(counts))
        gate = self._gate(counts)
        weights, noise = self._variances()
        trend, own = self._coefficients()
        if len(self.enumerable.take_kernel):
            with self.enumerable.span_plate(batch):
                with torch.no_grad():  # At the conditional, the bound does not change with it to first order.
                    means = (batch.trend_features @ trend)[..., None] + batch.expert_features @ own.T
                    log_gate = shares.log() + gate.log_prob(batch.x[..., None, :])
                    take = self._take(batch, batch.y[..., None] - means, log_gate, weights, noise)
                pyro.sample("take", take)

    def _gate(self, counts: Tensor) -> dist.TorchDistribution:
        """Draw the gate's parameters, and return its Gaussians."""
        prior, change, start_root = self.enumerable.model.gate, self.offset["gate_root"], self.start["gate_root"]
        root = start_root @ (change.tril(-1) + torch.diag_embed(change.diagonal(dim1=1, dim2=2).exp()))
        freedom, strength = counts + float(prior.freedom), counts + float(prior.strength)
        wishart = Wishart(freedom, scale_tril=root / freedom.sqrt()[:, None, None])
        precision = pyro.sample("gate_precision", wishart.to_event(1))
        loc = self.start["gate_mean"] + torch.linalg.solve(start_root.mT, self.offset["gate_mean"][..., None])[..., 0]
        normal = dist.MultivariateNormal(loc, precision_matrix=strength[:, None, None] * precision)
        return dist.MultivariateNormal(pyro.sample("gate_mean", normal.to_event(1)), precision_matrix=precision)

    def _variances(self) -> tuple[Tensor, Tensor]:
        loc = self.start["variances"].log() + self.offset["variances_loc"]
        scale = 0.1 * self.offset["variances_scale"].exp()
        weights, noise = self.start["variances"][:, :-1], self.start["variances"][:, -1]
        if self.settings.kernel_count:
            weights = pyro.sample("weights", dist.LogNormal(loc[:, :-1], scale[:, :-1]).to_event())
        if self.settings.learn_noise:
            noise = pyro.sample("noise", dist.LogNormal(loc[:, -1], scale[:, -1]).to_event())
        return weights, noise

    def _coefficients(self) -> tuple[Tensor, Tensor]:
        """The trend's and the experts' are drawn together, as they trade against each other."""
        model, root, joint = self.enumerable.model, self.start["coefficient_root"], self.start["coefficients"]
        if len(joint):
            loc, scale = joint + root @ self.offset["coefficients_loc"], self.offset["coefficients_scale"].exp()
            normal = dist.MultivariateNormal(loc, scale_tril=root * scale, validate_args=False)
            joint = pyro.sample("coefficients", normal, infer={"is_auxiliary": True})
        trend, own = joint[: model.trend.size], joint[model.trend.size :]
        own = own.reshape(self.settings.slots, model.expert_basis.size)
        for name, value in {"trend": trend, "expert_coefficients": own}.items():
            if value.numel():
                pyro.sample(name, dist.Delta(value, event_dim=value.dim()))
        return trend, own

    def _take(
        self, batch: Batch, residuals: Tensor, log_gate: Tensor, weights: Tensor, noise: Tensor
    ) -> dist.TorchDistribution:
        """Weighted ridge regression for each span and expert. Arrays here are (spans, experts, frames, ...)."""
        loadings, residuals, noise = self.enumerable.take_loadings(batch, weights), residuals.mT, noise[:, None]
        trust = (self.responsibility[batch.spans] * batch.mask[..., None]).mT / noise
        identity = torch.eye(loadings.shape[-1], dtype=trust.dtype, device=trust.device)
        # Factorising in reverse order makes the inverse factor lower triangular, as a covariance's must be.
        reverse = torch.linalg.cholesky((identity + loadings.mT @ (trust[..., None] * loadings)).flip(-1, -2))
        root = torch.linalg.solve_triangular(reverse.flip(-1, -2).mT, identity, upper=False)
        spread = loadings @ root
        whitened = spread.mT @ (trust * residuals)[..., None]

        # Each frame's new responsibilities come from predicting it without its own evidence.
        variance = spread.square().sum(-1)
        others = 1 - trust * variance
        error = (residuals - (spread @ whitened)[..., 0]) / others
        log_fit = dist.Normal(0, (variance / others + noise).sqrt()).log_prob(error)
        self.responsibility[batch.spans] = (log_gate + log_fit.mT).softmax(-1)
        loc = (root @ whitened)[:, None, ..., 0]
        return dist.MultivariateNormal(loc, scale_tril=root[:, None], validate_args=False).to_event(1)

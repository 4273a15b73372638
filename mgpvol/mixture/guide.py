"""The guide to the enumerable model."""

from dataclasses import dataclass

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from pyro.infer.autoguide import AutoNormal, init_to_median
from torch import Tensor, nn

from mgpvol.mixture.enumerable import Batch, EnumerableMixture
from mgpvol.mixture.priors import above
from mgpvol.mixture.sites import SiteArrays, Sites, latent_names

STARTING_SPREAD = 0.1  # The guide's first standard deviation of each log variance.
COEFFICIENTS = ("trend", "expert_coefficients")


@dataclass(frozen=True)
class RoughPosterior:
    """Where the guide starts. Its parameters are offsets from this, which puts them all on one scale."""

    sites: SiteArrays
    coefficient_root: np.ndarray  # Its product with its transpose is the covariance of all the coefficients.


class MixtureGuide(nn.Module):
    """Log-normal variances, correlated normal coefficients, the gate's own guide, and AutoNormal for any other site.

    Each span's residual GP needs no parameters: it is the Gaussian conditional given the draws above and the frames'
    responsibilities, which are refreshed on every visit.
    """

    def __init__(self, enumerable: EnumerableMixture, start: RoughPosterior) -> None:
        super().__init__()
        model, device, assignment = enumerable.model, enumerable.device, start.sites["assignment"]
        self.enumerable = enumerable
        inferred = {name: torch.tensor(value, device=device) for name, value in model.inferred(start.sites).items()}
        priors = {"weights": model.experts.weight_prior, "noise": model.likelihood.noise_prior}
        guides: list[nn.Module] = [
            _LogNormalGuide(name, inferred[name], prior.floor) for name, prior in priors.items() if name in inferred
        ]
        self.coefficients = _CoefficientGuide(start, device)
        self.guides = nn.ModuleList([*guides, self.coefficients])
        if gate_guide := model.gate.guide(enumerable.x, assignment, model.experts.count):
            self.guides.append(gate_guide)
        self._add_automatic_guide()
        by_span = torch.tensor(assignment[enumerable.rows], device=device)
        self.responsibility = nn.functional.one_hot(by_span, model.experts.count).double()

    def forward(self, batch: Batch) -> None:
        pyro.module("guide", self)  # This is how pyro.infer.SVI finds the parameters.
        self.sample_residual(batch, self.with_fixed(self.sample_parameters()))

    def sample_parameters(self) -> Sites:
        """Draw every site that the spans share."""
        return {name: value for guide in self.guides for name, value in guide().items()}

    def sample_residual(self, batch: Batch, sites: Sites) -> Sites:
        """Draw the coefficients of each span's residual GP, if the experts have one."""
        if not len(self.enumerable.kernel_of_function):
            return {}
        with torch.no_grad():  # At the conditional, the bound does not change with it to first order.
            conditional = self._residual(batch, sites)
        with self.enumerable.span_plate(batch):
            return {"residual": pyro.sample("residual", conditional)}

    def recentre(self, start: RoughPosterior) -> None:
        """Start the coefficients' guide again from here."""
        self.coefficients.centre_on(start)

    def with_fixed(self, drawn: Sites) -> Sites:
        """The drawn sites with all else that the model's parts return beside them."""
        with poutine.block():
            return poutine.condition(self.enumerable.sample_parameters, drawn)()

    def _add_automatic_guide(self) -> None:
        """Cover the sites that a user's parts bring."""
        with poutine.block():
            covered = list(self.sample_parameters())
            rest = poutine.block(self.enumerable.sample_parameters, hide=covered)
            if latent_names(poutine.trace(rest).get_trace()):
                automatic = AutoNormal(rest, init_loc_fn=init_to_median)
                automatic()  # It makes its parameters when it is first called.
                self.guides.append(automatic)

    def _residual(self, batch: Batch, sites: Sites) -> dist.TorchDistribution:
        """Weighted ridge regression for each span and expert. Tensors here are (spans, experts, frames, ...)."""
        model = self.enumerable.model
        noise = model.experts.noise_gp.noise(sites, batch.noise_features).mT
        loadings = self.enumerable.loadings(batch, sites["weights"])
        errors = (batch.y[..., None] - model.experts.means(sites, batch.mean_features)).mT
        trust = (self.responsibility[batch.spans] * batch.mask[..., None]).mT / noise
        root = _covariance_root(loadings.mT @ (trust[..., None] * loadings))
        spread = loadings @ root
        whitened_mean = spread.mT @ (trust * errors)[..., None]

        # Each frame's new responsibilities come from predicting it without its own evidence.
        variance = spread.square().sum(-1)
        left_to_others = 1 - trust * variance
        held_out_errors = (errors - (spread @ whitened_mean)[..., 0]) / left_to_others
        log_fit = dist.Normal(0, (variance / left_to_others + noise).sqrt()).log_prob(held_out_errors)
        self.responsibility[batch.spans] = (model.gate.logits(sites, batch.x) + log_fit.mT).softmax(-1)

        mean = (root @ whitened_mean)[..., 0]
        return dist.MultivariateNormal(mean[:, None], scale_tril=root[:, None], validate_args=False).to_event(1)


class _LogNormalGuide(nn.Module):
    def __init__(self, site: str, start: Tensor, floor: float) -> None:
        super().__init__()
        self.site, self.floor, self.start = site, floor, (start - floor).log()
        self.shift, self.log_stretch = nn.Parameter(torch.zeros_like(start)), nn.Parameter(torch.zeros_like(start))

    def forward(self) -> Sites:
        log_normal = dist.LogNormal(self.start + self.shift, STARTING_SPREAD * self.log_stretch.exp())
        return {self.site: pyro.sample(self.site, above(self.floor, log_normal).to_event())}


class _CoefficientGuide(nn.Module):
    """The trend's and the experts' coefficients are drawn together, as they trade against each other."""

    def __init__(self, start: RoughPosterior, device: torch.device) -> None:
        super().__init__()
        self.shapes = {name: torch.Size(start.sites[name].shape) for name in COEFFICIENTS if start.sites[name].size}
        zeros = torch.zeros(len(start.coefficient_root), dtype=torch.float64, device=device)
        self.shift, self.log_stretch = nn.Parameter(zeros.clone()), nn.Parameter(zeros.clone())
        self.centre_on(start)

    @torch.no_grad()
    def centre_on(self, start: RoughPosterior) -> None:
        self.start = self.shift.new_tensor(np.concatenate([start.sites[name].ravel() for name in COEFFICIENTS]))
        self.root = self.shift.new_tensor(start.coefficient_root)
        self.shift.zero_()
        self.log_stretch.zero_()

    def forward(self) -> Sites:
        if not self.shapes:
            return {}
        normal = dist.MultivariateNormal(self._mean(), scale_tril=self._root(), validate_args=False)
        joint = pyro.sample("coefficients", normal, infer={"is_auxiliary": True})
        return {
            name: pyro.sample(name, dist.Delta(value, event_dim=value.dim()))
            for name, value in self._split(joint).items()
        }

    def moments(self) -> tuple[Sites, Tensor]:
        """The mean of each site, and the covariance of all."""
        return self._split(self._mean()), self._root() @ self._root().T

    def _mean(self) -> Tensor:
        return self.start + self.root @ self.shift

    def _root(self) -> Tensor:
        return self.root * self.log_stretch.exp()

    def _split(self, joint: Tensor) -> Sites:
        parts = joint.split([shape.numel() for shape in self.shapes.values()])
        return {name: part.reshape(shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}


def _covariance_root(gram: Tensor) -> Tensor:
    """The lower-triangular L with L Lᵀ = (I + gram)⁻¹."""
    identity = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    # Factorising in reverse order makes the inverse of the factor lower triangular.
    reverse = torch.linalg.cholesky((identity + gram).flip(-1, -2))
    return torch.linalg.solve_triangular(reverse.flip(-1, -2).mT, identity, upper=False)

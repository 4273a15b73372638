"""The generative model, in Pyro."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.distributions import Assignments, BlockNormal, Wishart
from mgpvol.mixture.gate import NormalWishart
from mgpvol.mixture.kernels import covariance
from mgpvol.mixture.partition import Urn, links_of, spans_of
from mgpvol.mixture.settings import ModelSettings


@dataclass(frozen=True)
class MixtureModel:
    """A Pyro model of inputs X (frames, columns) and outputs y (frames,): call it as `model(X, y, groups)`.

    Its latent sites are `assignment`, `gate_mean` and `gate_precision`, and where the settings call for them
    `weights`, `noise`, `trend` and `expert_coefficients`. It observes `x` and `y`.
    """

    settings: ModelSettings
    gate: NormalWishart
    trend: Basis
    expert_basis: Basis

    @classmethod
    def for_inputs(cls, X: ArrayLike, settings: ModelSettings) -> Self:
        """The model whose gate prior is centred on X, and whose bases cover it."""
        X = as_matrix(X)
        gate = NormalWishart.around(settings.gate_inputs(X), settings)
        return cls(settings, gate, Basis.covering(settings.trend, X), Basis.covering(settings.expert_terms, X))

    def __call__(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        collapsed: bool = False,
        draw_inputs: bool = False,
    ) -> Tensor:
        """Without y, draw it. `collapsed` integrates out the gate, and `draw_inputs` draws the gate's columns too."""
        X, groups = as_matrix(X), None if groups is None else as_array(groups)
        if y is None and self.settings.stickiness:
            raise InputError("Markov assignments cannot be drawn from the prior; set stickiness=0 for this")
        assignment = self.assignment(links_of(groups, len(X)))
        if collapsed:
            self.gate_evidence(self.settings.gate_inputs(X), assignment.numpy())
        else:
            mean, precision = self.gate_parameters()
            with pyro.plate("frame", len(X)):
                gate = dist.MultivariateNormal(mean[assignment], precision_matrix=precision[assignment])
                x = pyro.sample("x", gate, obs=None if draw_inputs else torch.tensor(self.settings.gate_inputs(X)))
            X[:, self.settings.gate_columns or slice(None)] = x.numpy()
        features = (torch.from_numpy(basis.design(X).dense()) for basis in (self.trend, self.expert_basis))
        means = self.expert_means(*features).gather(1, assignment[:, None])[:, 0]
        blocks = self.covariances(X, groups, assignment, *self.variances())
        observed = None if y is None else torch.tensor(as_array(y), dtype=torch.float64)
        return pyro.sample("y", self.likelihood(means, list(blocks)), obs=observed)

    def assignment(self, links: np.ndarray) -> Tensor:
        """z (equation 7), with a bonus for each linked pair of frames that share an expert."""
        z = pyro.sample("assignment", Assignments(Urn(self.settings), len(links))).long()
        if self.settings.stickiness:
            agreeing = (z[1:] == z[:-1])[torch.from_numpy(links[1:])]
            pyro.factor("stickiness", self.settings.stickiness * agreeing.double().sum())
        return z

    def gate_parameters(self, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
        """μ and Λ of each expert (equation 8)."""
        m0, beta0, scatter, nu0 = (torch.tensor(value, device=device) for value in vars(self.gate).values())
        wishart = Wishart(nu0, precision_matrix=scatter).expand([self.settings.slots])
        precision = pyro.sample("gate_precision", wishart.to_event(1))
        mean = pyro.sample("gate_mean", dist.MultivariateNormal(m0, precision_matrix=beta0 * precision).to_event(1))
        return mean, precision

    def gate_evidence(self, inputs: np.ndarray, assignment: np.ndarray) -> None:
        """p(x | z), with μ and Λ integrated out."""
        member, d = np.eye(self.settings.slots)[assignment].T, inputs - self.gate.mean
        posterior = self.gate.updated(member.sum(1), member @ d, np.einsum("rt,ti,tj->rij", member, d, d))
        log_ratio = posterior.log_normaliser() - self.gate.log_normaliser()
        pyro.factor("x", torch.tensor(log_ratio.sum() - inputs.size / 2 * np.log(np.pi)))

    def variances(self, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
        """The kernel weights w²ψ as (experts, kernels), and each expert's noise η²."""
        settings = self.settings
        median = torch.tensor(settings.initial_variances, device=device).expand(settings.slots, -1)

        def positive(name: str, centre: Tensor) -> Tensor:
            prior = dist.LogNormal(centre.log(), settings.weight_spread or 1.0).to_event()
            return pyro.sample(name, prior.mask(settings.weight_spread is not None))

        weights = positive("weights", median[:, :-1]) if settings.kernel_count else median[:, :-1]
        return weights, positive("noise", median[:, -1]) if settings.learn_noise else median[:, -1]

    def expert_means(self, trend_features: Tensor, expert_features: Tensor) -> Tensor:
        """The shared trend plus each expert's own low-rank GP, as (..., experts)."""

        def standard(name: str, *shape: int) -> Tensor:
            zero = trend_features.new_zeros(shape)
            return pyro.sample(name, dist.Normal(zero, 1).to_event()) if zero.numel() else zero

        trend = trend_features @ standard("trend", self.trend.size)
        own = standard("expert_coefficients", self.settings.slots, self.expert_basis.size)
        return trend[..., None] + expert_features @ own.T

    def covariances(
        self, X: np.ndarray, groups: np.ndarray | None, assignment: Tensor, weights: Tensor, noise: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Each expert's rows in each span, with Σ_m a_m · position kernel × context kernel + η² I (10 to 12)."""
        settings = self.settings
        position, context = settings.kernel_inputs(X)
        for start, stop in pairwise(spans_of(settings, groups, self.trend.runs(X))):
            for expert in assignment[start:stop].unique():
                rows = start + torch.where(assignment[start:stop] == expert)[0]
                p, c = position[rows.numpy()], context[rows.numpy()]
                positions = [covariance(kernel, p, p) for kernel in settings.position_kernels]
                contexts = [covariance(kernel, c, c) if c.size else 1.0 for kernel in settings.kernel_families[1]]
                products = (torch.from_numpy(k_p * k_c) for k_c in contexts for k_p in positions)
                white = noise[expert] * torch.eye(len(rows), dtype=torch.float64)
                yield rows, sum((a * k for a, k in zip(weights[expert], products, strict=True)), white)

    def likelihood(self, means: Tensor, blocks: list[tuple[Tensor, Tensor]]) -> dist.TorchDistribution:
        return BlockNormal(means, blocks)


def as_matrix(X: ArrayLike) -> np.ndarray:
    """A float64 copy, as (rows, columns)."""
    matrix = np.array(as_array(X), float, order="C")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def as_array(values: ArrayLike) -> np.ndarray:
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)

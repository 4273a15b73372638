"""What exact experts and experts on a basis have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from gpytorch.kernels import Kernel
from scipy.linalg.lapack import dpstrf
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.design import row_products
from mgpvol.mixture.inputs import Column, Inputs
from mgpvol.mixture.kernels import KernelTable, diagonals, in_double, rbf
from mgpvol.mixture.noise_gp import NOISE_COEFFICIENTS, NoiseGP
from mgpvol.mixture.priors import VariancePrior
from mgpvol.mixture.sites import SiteArrays, Sites, as_tensors

if TYPE_CHECKING:
    from mgpvol.mixture.draws import Draw

MOST_EXPERTS = 200  # Assignments are stored as bytes.
NO_CONTEXT = (rbf(1.0),)  # It is given no columns, and so is constant.
EVEN_NOISE = NoiseGP()


class MeanFeatures(NamedTuple):
    """The bases at some frames, as arrays or as tensors. `trend` may also be a `Design`."""

    trend: Any  # (..., trend functions)
    own: Any  # (..., expert functions)

    def means(self, trend_coefficients: Any, expert_coefficients: Any) -> Any:
        """The shared trend plus each expert's own low-rank GP, as (..., experts)."""
        return (self.trend @ trend_coefficients)[..., None] + self.own @ expert_coefficients.T


class ExpertForecast(ABC):
    """The experts' latent values at some new inputs, for any draw. Kernels are evaluated once for all draws.

    `gate` and the results are (frames, experts).
    """

    @abstractmethod
    def means(self, draw: Draw, gate: np.ndarray) -> np.ndarray:
        """Each expert's predictive mean."""

    @abstractmethod
    def moments(self, draw: Draw, gate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each expert's predictive mean and variance, without the noise."""

    def sample(
        self, draw: Draw, groups: np.ndarray | None, assignment: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The latent value of each frame's expert, drawn for all the frames together."""
        raise InputError(f"{type(self).__name__} cannot draw its frames jointly; give it a sample method")


@dataclass(frozen=True, kw_only=True)
class Experts(ABC):
    """`count` GPs. Each is a mean on a basis, plus a GP with the kernel Σ_m a_m · position kernel × context kernel.

    The position kernels see the column `position`. `weights` is the prior on the sum of an expert's a_m. A kind of
    experts says which frames the kernels join, and how to predict.
    """

    count: int = 8
    position: Column = 0
    position_kernels: Sequence[Kernel] = ()
    weights: VariancePrior = field(default_factory=lambda: VariancePrior(1.0))
    enumerable: ClassVar[bool]  # Whether the kernels join so few frames that Pyro can sum out the assignments.

    def __post_init__(self) -> None:
        if not (isinstance(self.count, int | np.integer) and 1 <= self.count <= MOST_EXPERTS):
            raise InputError(f"experts={self.count!r}: give a whole number from 1 to {MOST_EXPERTS}, or auto")
        object.__setattr__(self, "position_kernels", own_copies(self.position_kernels))

    @abstractmethod
    def spans(self, inputs: Inputs, groups: np.ndarray | None) -> np.ndarray:
        """Bounds of the stretches of frames that an expert's kernels join."""

    @abstractmethod
    def forecast(self, inputs: Inputs, training: Inputs) -> ExpertForecast:
        """What predicts at these new inputs."""

    @abstractmethod
    def swaps_per_sweep(self, frames: int) -> int:
        """How many swaps of runs Gibbs sampling can afford. Each costs a factorisation of the spans it touches."""

    @abstractmethod
    def check_cost(self, inputs: Inputs, sweeps: int, chains_at_once: int) -> None:
        """Refuse a fit that would need too much memory or time. `sweeps` counts those of all chains."""

    def retained(self, solve: Callable[[], np.ndarray]) -> np.ndarray | None:
        """What a draw must keep of C⁻¹ times the training residuals, which `solve` computes, in order to predict."""
        return None

    def check_replayable(self) -> None:
        """Refuse to draw y from a chain's samples, if those do not hold all that the experts learned."""
        return

    def prediction_bytes(self, draw: Draw) -> int:
        """The memory that a draw holds on to while it predicts."""
        return 0

    def covering(self, inputs: Inputs) -> Self:
        """The experts for these training inputs, with their columns named."""
        (position,) = inputs.named([self.position])
        return replace(self, position=position)

    @property
    def bases(self) -> tuple[Basis, Basis]:
        """The trend that all experts share, and the basis on which each has a mean of its own."""
        return Basis(), Basis()

    @property
    def noise_gp(self) -> NoiseGP:
        """How the noise changes with the inputs."""
        return EVEN_NOISE

    @property
    def kernel_families(self) -> tuple[Sequence[Kernel], Sequence[Kernel]]:
        """The position kernels and the context kernels."""
        return self.position_kernels, NO_CONTEXT

    def kernel_inputs(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """What the position kernels see, and what the context kernels see, each as (frames, columns)."""
        return inputs.known((self.position,) if self.position_kernels else ()), inputs.select(())

    @property
    def kernel_count(self) -> int:
        """M. Kernel m is position kernel m % P times context kernel m // P."""
        positions, contexts = self.kernel_families
        return len(positions) * len(contexts)

    @property
    def kernel_labels(self) -> list[str]:
        """For each of the M, the kind and the place of its position kernel, and of its context kernel if it has one."""
        positions, contexts = (
            [f"{type(kernel).__name__.removesuffix('Kernel')} [{k}]" for k, kernel in enumerate(family)]
            for family in self.kernel_families
        )
        if self.kernel_families[1] is NO_CONTEXT:
            return positions
        return [f"{position} × {context}" for context in contexts for position in positions]

    @property
    def weight_prior(self) -> VariancePrior:
        """The prior on each a_m."""
        return self.weights.scaled(1 / max(self.kernel_count, 1))

    def sample(self, device: torch.device | None = None) -> Sites:
        """The kernel weights a_m = w²ψ_m as (experts, kernels), and the coefficients of the bases."""

        def standard_normal(name: str, *shape: int) -> Tensor:
            zero = torch.zeros(shape, dtype=torch.float64, device=device)
            return pyro.sample(name, dist.Normal(zero, 1).to_event()) if zero.numel() else zero

        (trend, own), noise = self.bases, self.noise_gp.basis
        of_noise = {NOISE_COEFFICIENTS: standard_normal(NOISE_COEFFICIENTS, noise.size)} if noise.terms else {}
        return of_noise | {
            "weights": self.weight_prior.sample("weights", (self.count, self.kernel_count), device),
            "trend": standard_normal("trend", trend.size),
            "expert_coefficients": standard_normal("expert_coefficients", self.count, own.size),
        }

    def features(self, inputs: Inputs) -> MeanFeatures:
        """The two bases at the inputs. The trend's is a `Design`."""
        trend, own = self.bases
        return MeanFeatures(trend.design(inputs), own.design(inputs).dense())

    def means(self, sites: Any, features: MeanFeatures) -> Any:
        """Each expert's mean, as (..., experts). The sites and features are all arrays or all tensors."""
        return features.means(sites["trend"], sites["expert_coefficients"])

    def tables(self, first: Inputs, second: Inputs) -> list[KernelTable]:
        """The position kernels and the context kernels between two sets of inputs."""
        firsts, seconds = self.kernel_inputs(first), self.kernel_inputs(second)
        return list(map(KernelTable, self.kernel_families, firsts, seconds, strict=True))

    def covariance(self, weights: Tensor, tables: Sequence[KernelTable], rows: Tensor, columns: Tensor) -> Tensor:
        """Σ_m a_m · position kernel × context kernel between some of the tables' inputs: equations 11 and 12."""
        positions, contexts = tables
        # The weights are applied between distinct positions, of which there are far fewer than frames.
        by_position, left, right = positions.distinct_block(rows, columns)
        mixed = weights.reshape(contexts.values.shape[1], -1) @ by_position
        return (mixed[:, :, right][left] * contexts.block(rows, columns)).sum(1)

    def prior_variances(self, inputs: Inputs) -> np.ndarray:
        """k_m(x, x), as (frames, kernels)."""
        positions, contexts = map(diagonals, self.kernel_families, self.kernel_inputs(inputs), strict=True)
        return row_products(contexts, positions)

    def blocks(
        self, sites: Sites, inputs: Inputs, groups: np.ndarray | None, assignment: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Each expert's rows in each span, with their covariance. All other pairs of frames are independent."""
        for start, stop in pairwise(self.spans(inputs, groups)):
            span = inputs.rows(slice(start, stop))
            tables = self.tables(span, span)
            for expert in assignment[start:stop].unique():
                (members,) = torch.where(assignment[start:stop] == expert)
                yield start + members, self.covariance(sites["weights"][expert], tables, members, members)

    def draw_kernels(
        self,
        sites: SiteArrays,
        inputs: Inputs,
        groups: np.ndarray | None,
        assignment: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """What the kernels add to each frame's mean, in one draw from their prior."""
        values = np.zeros(len(inputs))
        if self.kernel_count:
            for rows, block in self.blocks(as_tensors(sites), inputs, groups, torch.from_numpy(assignment)):
                values[rows.numpy()] = draw_normal(block.numpy(), rng)
        return values


def draw_normal(covariance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A draw about 0. A smooth kernel's covariance is singular, so its Cholesky factor is pivoted."""
    factor, pivots, rank, _ = dpstrf(covariance, lower=True)
    values = np.empty(len(covariance))
    values[pivots - 1] = np.tril(factor)[:, :rank] @ rng.standard_normal(rank)  # LAPACK counts from 1.
    return values


def own_copies(kernels: Kernel | Sequence[Kernel]) -> tuple[Kernel, ...]:
    """One kernel or several, as a tuple of float64 copies."""
    return tuple(map(in_double, [kernels] if isinstance(kernels, Kernel) else kernels))

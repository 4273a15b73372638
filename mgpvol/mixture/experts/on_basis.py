"""Experts whose means lie on a basis, at a cost that is linear in the frames."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Basis, Term
from mgpvol.mixture.design import split_long
from mgpvol.mixture.experts.base import EVEN_NOISE, ExpertForecast, Experts, draw_normal
from mgpvol.mixture.inputs import Inputs, links_of
from mgpvol.mixture.kernels import check_table_size
from mgpvol.mixture.noise_gp import NoiseGP
from mgpvol.storage.schema import stored

if TYPE_CHECKING:
    from mgpvol.mixture.draws import Draw

LONGEST_SPAN = 48  # The residual GP starts afresh after this many frames, which keeps its cost linear.
FRAMES_PER_SWAP = 64  # With spans that short, this spends about as much on swaps as on single frames.
ABSORBED_QUANTILE = 0.9  # Of what the bases miss in training: the noise has grown to cover all but the worst of it.


@stored("basis experts", "count", "position", "position_kernels", "weights", "trend", "own", "noise_gp", "absorbed")
@dataclass(frozen=True, kw_only=True)
class BasisExperts(Experts):
    """A `trend` that all experts share, plus each one's `own` terms, plus a residual GP within each group.

    The residual GP has the `position_kernels`. It stands for what one performance of a note did, and so tells nothing
    about other groups.

        BasisExperts(count=3, trend=[Term("slope", Factor(RBFKernel(), ("pitch",)))], own=[Term("level")])
    """

    trend: Basis | Iterable[Term] = ()
    own: Basis | Iterable[Term] = ()
    noise_gp: NoiseGP = EVEN_NOISE
    absorbed: float = 0.0
    """The variance that the bases miss in training. It is set by `covering`, and is not added to predictions again."""
    enumerable: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "trend", Basis.of(self.trend))
        object.__setattr__(self, "own", Basis.of(self.own))

    @property
    def bases(self) -> tuple[Basis, Basis]:
        return Basis.of(self.trend), Basis.of(self.own)

    def covering(self, inputs: Inputs, trend: Basis | None = None) -> Self:
        """`trend`, if given, already covers the inputs, and takes the place of the experts' own."""
        given_trend, own = self.bases
        experts = replace(
            super().covering(inputs),
            trend=trend or given_trend.covering(inputs),
            own=own.covering(inputs),
            noise_gp=self.noise_gp.covering(inputs),
        )
        return replace(experts, absorbed=float(np.quantile(experts.unexplained(inputs), ABSORBED_QUANTILE)))

    def unexplained(self, inputs: Inputs) -> np.ndarray:
        """The prior variance that the two bases miss at each frame."""
        trend, own = self.bases
        return trend.design(inputs).unexplained + own.design(inputs).unexplained

    def spans(self, inputs: Inputs, groups: np.ndarray | None) -> np.ndarray:
        if not self.position_kernels:
            return np.arange(len(inputs) + 1)
        if groups is None:
            raise InputError(
                "these position_kernels join rows of one group only; give groups, or put them in a trend Term"
            )
        trend, _ = self.bases
        group_starts = np.flatnonzero(~links_of(groups, len(inputs)))
        return split_long(np.union1d(trend.design(inputs).runs, group_starts), LONGEST_SPAN)

    def forecast(self, inputs: Inputs, training: Inputs) -> ExpertForecast:
        return BasisForecast(self, inputs)

    def swaps_per_sweep(self, frames: int) -> int:
        return math.ceil(frames / FRAMES_PER_SWAP)

    def check_cost(self, inputs: Inputs, sweeps: int, chains_at_once: int) -> None:
        check_table_size(self.kernel_families, self.kernel_inputs(inputs), "round the position column to a grid")


class BasisForecast(ExpertForecast):
    """For groups that were not seen in training, so that the residual GP has its prior."""

    def __init__(self, experts: BasisExperts, inputs: Inputs) -> None:
        self.experts, self.inputs, self.features = experts, inputs, experts.features(inputs)

    def means(self, draw: Draw, gate: np.ndarray) -> np.ndarray:
        return self.experts.means(draw.sites, self.features)

    def moments(self, draw: Draw, gate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variances = self._prior_variances @ draw.sites["weights"].T + self._novel[:, None]
        if draw.covariance is not None:
            variances += self._coefficient_variances(draw.covariance)
        return self.means(draw, gate), variances

    def sample(
        self, draw: Draw, groups: np.ndarray | None, assignment: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """What the bases miss has no covariance to draw from, and is independent from frame to frame."""
        sites = dict(draw.sites)
        if draw.covariance is not None:
            trend, own = np.split(draw_normal(draw.covariance, rng), [self.features.trend.size])
            sites["trend"] = sites["trend"] + trend
            sites["expert_coefficients"] = sites["expert_coefficients"] + own.reshape(self.experts.count, -1)
        means = self.experts.means(sites, self.features)[np.arange(len(assignment)), assignment]
        residual = self.experts.draw_kernels(sites, self.inputs, groups, assignment, rng)
        return rng.normal(means + residual, np.sqrt(self._novel))

    def _coefficient_variances(self, covariance: np.ndarray) -> np.ndarray:
        """φᵀΣφ, where φ is the trend's basis beside one expert's."""
        trend, own = self.features
        (T, F), R, K = own.shape, self.experts.count, trend.size
        shared, crossed = trend.variances(covariance[:K])
        own_covariances = covariance[K:, K:].reshape(R, F, R, F)[range(R), :, range(R)]
        loadings = 2 * crossed.reshape(T, R, F) + (own @ own_covariances).swapaxes(0, 1)
        return np.maximum(shared[:, None] + np.einsum("trf,tf->tr", loadings, own), 0)

    @cached_property
    def _novel(self) -> np.ndarray:
        """A local basis grows more certain away from the data, so what it misses there is added back."""
        return np.maximum(self.experts.unexplained(self.inputs) - self.experts.absorbed, 0)

    @cached_property
    def _prior_variances(self) -> np.ndarray:
        return self.experts.prior_variances(self.inputs)

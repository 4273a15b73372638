"""From posterior draws to the predictive distribution at new inputs (equations 13 to 16)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy.linalg

from mgpvol.mixture.basis import Design, row_products
from mgpvol.mixture.gate import gate_probabilities
from mgpvol.mixture.kernels import KernelTable, covariance, distinct_rows
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.settings import ModelSettings

NEGLIGIBLE_GATE = 1e-10  # An exact expert is not consulted about frames that it is less likely than this to own.


@dataclass(frozen=True)
class Draw:
    """What a prediction needs of one posterior draw.

    For exact experts `coefficients` is C⁻¹y. Otherwise it and `covariance` describe the Gaussian over the trend's
    and the experts' coefficients, given the rest of the draw.
    """

    assignment: np.ndarray
    shares: np.ndarray
    variances: np.ndarray
    gate_mean: np.ndarray
    gate_precision: np.ndarray
    coefficients: np.ndarray
    covariance: np.ndarray


class Forecast:
    """The experts' predictions at X for any draw, as (frames, experts). Kernels are evaluated once for all draws."""

    def __init__(
        self, model: MixtureModel, training_X: np.ndarray, X: np.ndarray, links: np.ndarray, trend: Design
    ) -> None:
        self.model, self.settings, self.training_X, self.X, self.links = model, model.settings, training_X, X, links
        self.trend, self.own = trend, model.expert_basis.design(X)
        self.expert_features = self.own.dense()

    def gate(self, draw: Draw) -> np.ndarray:
        inputs, stickiness = self.settings.gate_inputs(self.X), self.settings.stickiness
        return gate_probabilities(inputs, self.links, draw.shares, draw.gate_mean, draw.gate_precision, stickiness)

    def mean(self, draw: Draw) -> np.ndarray:
        """The mean of one draw's mixture, as (frames,)."""
        gate = self.gate(draw)
        means = self._exact(draw, gate, spread=False)[0] if self.settings.exact else self._basis_means(draw)
        return np.einsum("tr,tr->t", gate, means)

    def components(self, draw: Draw, absorbed: float = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each expert's probability, mean and variance, noise included.

        The bases miss some variance in training too. The noise has `absorbed` that much, so it is not added twice.
        """
        gate, prior = self.gate(draw), self._kernel_diagonals @ draw.variances.T
        if self.settings.exact:
            means, explained = self._exact(draw, gate, spread=True)
            return gate, means, np.maximum(prior - explained, draw.variances[:, -1])
        unexplained = np.maximum(self.trend.unexplained + self.own.unexplained - absorbed, 0)
        return gate, self._basis_means(draw), prior + unexplained[:, None] + self._basis_variances(draw)

    def _basis_means(self, draw: Draw) -> np.ndarray:
        shared, own = np.split(draw.coefficients, [self.trend.size])
        return self.trend.evaluate(shared)[:, None] + self.expert_features @ own.reshape(self.settings.slots, -1).T

    def _basis_variances(self, draw: Draw) -> np.ndarray:
        """φᵀΣφ, where φ is the trend's basis beside one expert's."""
        (T, F), R, K = self.expert_features.shape, self.settings.slots, self.trend.size
        shared, crossed = trend_variance(self.trend, draw.covariance[:K])
        own = draw.covariance[K:, K:].reshape(R, F, R, F)[range(R), :, range(R)]
        loadings = 2 * crossed.reshape(T, R, F) + (self.expert_features @ own).swapaxes(0, 1)
        return np.maximum(shared[:, None] + np.einsum("trf,tf->tr", loadings, self.expert_features), 0)

    def _exact(self, draw: Draw, gate: np.ndarray, spread: bool) -> tuple[np.ndarray, np.ndarray]:
        """kᵀC⁻¹y and, if the spread is wanted, kᵀC⁻¹k."""
        means, explained = np.zeros((2, *gate.shape))
        for r in np.unique(draw.assignment):
            members, asked = np.flatnonzero(draw.assignment == r), np.flatnonzero(gate[:, r] > NEGLIGIBLE_GATE)
            cross = _expert_covariance(self._cross_tables, draw.variances[r], asked, members)
            means[asked, r] = cross @ draw.coefficients[members]
            if spread and len(asked):
                gram = _expert_covariance(self._training_tables, draw.variances[r], members, members)
                factor = np.linalg.cholesky(gram + draw.variances[r, -1] * np.eye(len(members)))
                whitened = scipy.linalg.solve_triangular(factor, cross.T, lower=True, check_finite=False)
                explained[asked, r] = np.einsum("nt,nt->t", whitened, whitened)
        return means, explained

    @cached_property
    def _kernel_diagonals(self) -> np.ndarray:
        """k_m(x, x) as (frames, kernels + 1), with ones for the noise."""
        families, diagonals = self.settings.kernel_families, []
        for kernels, inputs in zip(families, self.settings.kernel_inputs(self.X), strict=True):
            rows, index = distinct_rows(inputs)
            values = [covariance(kernel, rows) if rows.size else np.ones(1) for kernel in kernels]
            diagonals.append(np.reshape(values, (len(kernels), len(rows))).T[index])
        return np.c_[row_products(diagonals[1], diagonals[0]), np.ones(len(self.X))]

    @cached_property
    def _cross_tables(self) -> Sequence[KernelTable]:
        return kernel_tables(self.settings, self.X, self.training_X)

    @cached_property
    def _training_tables(self) -> Sequence[KernelTable]:
        return kernel_tables(self.settings, self.training_X, self.training_X)


def kernel_tables(settings: ModelSettings, first: np.ndarray, second: np.ndarray) -> list[KernelTable]:
    """The position kernels and the context kernels between two sets of inputs."""
    families = settings.kernel_families
    return list(map(KernelTable, families, settings.kernel_inputs(first), settings.kernel_inputs(second)))


def trend_variance(trend: Design, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """φᵀΣφ and φᵀB at each frame, where `rows` is the trend's covariance Σ followed by any further columns B."""
    runs, width, further = len(trend.runs) - 1, trend.shapes.shape[1], rows.shape[1] - trend.size
    by_run = np.zeros((runs, width, width + further))
    for part, place, context in trend.families():
        # By symmetry, the families from this one on are enough.
        partial = context @ rows[place, place.start :].reshape(part.stop - part.start, context.shape[1], -1)
        by_run[:, part, width:] = partial[..., trend.size - place.start :].swapaxes(0, 1)
        for other_part, other_place, other_context in trend.families():
            if other_part.start >= part.start:
                block = partial[..., other_place.start - place.start : other_place.stop - place.start]
                pairs = np.einsum(
                    "anbq,nq->nab", block.reshape(len(block), runs, -1, other_context.shape[1]), other_context
                )
                by_run[:, part, other_part] = pairs if other_part == part else 2 * pairs
    loaded = np.vstack([trend.shapes[start:stop] @ by_run[n] for n, (start, stop) in enumerate(pairwise(trend.runs))])
    return np.einsum("tp,tp->t", loaded[:, :width], trend.shapes), loaded[:, width:]


def _expert_covariance(
    tables: Sequence[KernelTable], variances: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    position, context = tables
    left, left_index = np.unique(position.rows[rows], return_inverse=True)
    right, right_index = np.unique(position.columns[columns], return_inverse=True)
    mixed = variances[:-1].reshape(context.values.shape[1], -1) @ position.values[left].take(right, axis=2)
    contexts = context.values.take(context.columns[columns], axis=2)[context.rows[rows]]
    return np.einsum("iqj,iqj->ij", mixed.take(right_index, axis=2)[left_index], contexts)

"""What the experts say about one state: its likelihood, its gradients, and each frame's leave-one-out prediction."""

from typing import Any, NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.inference.conjugate.blocks import Blocks, add_traces, build_blocks, leave_one_out
from mgpvol.inference.conjugate.tables import KernelTables, new_bins, new_mixed

LOG_2PI = float(np.log(2 * np.pi))


class Spans(NamedTuple):
    """Span s is the frames `bounds[s]:bounds[s + 1]`, which `order` lists there by position."""

    bounds: np.ndarray
    order: np.ndarray


class ExpertState(NamedTuple):
    """All that p(y | assignments) depends on."""

    tables: KernelTables
    spans: Spans
    variances: np.ndarray  # (experts, kernels + 1)
    residuals: np.ndarray  # y less each expert's mean, as (frames, experts).

    @property
    def has_kernels(self) -> bool:
        """Without any, frames are independent, and need none of the algebra of blocks."""
        return self.variances.shape[1] > 1

    def noise(self) -> np.ndarray:
        """Each expert's noise variance at each frame, as (frames, experts)."""
        return np.outer(self.tables.noise_factors, self.variances[:, -1])

    def lone_log_fits(self) -> np.ndarray:
        """Without kernels, each expert's log density of each y, as (frames, experts)."""
        return log_normal(self.residuals, self.noise())


class SweepStatistics(NamedTuple):
    """With C = K + η²I and v = C⁻¹ times the residuals. Arrays by kernel are (experts, kernels + 1), the noise last."""

    log_likelihood: np.ndarray  # By expert.
    trace: np.ndarray  # tr(C⁻¹K_m)
    fit: np.ndarray  # vᵀK_m v
    error: np.ndarray  # Of predicting each frame from all the others,
    variance: np.ndarray  # and the variance of that prediction.


def weigh(experts: ExpertState, assignment: np.ndarray) -> SweepStatistics:
    """The statistics of these assignments."""
    return (_weigh_spans if experts.has_kernels else _weigh_lone_frames)(experts, assignment)


def _weigh_lone_frames(experts: ExpertState, assignment: np.ndarray) -> SweepStatistics:
    def by_expert(values: np.ndarray) -> np.ndarray:
        return np.bincount(assignment, values, len(experts.variances))

    errors, factors = experts.residuals[np.arange(len(assignment)), assignment], experts.tables.noise_factors
    noise = factors * experts.variances[assignment, -1]
    trace, fit = by_expert(factors / noise), by_expert(factors * (errors / noise) ** 2)
    return SweepStatistics(by_expert(log_normal(errors, noise)), trace[:, None], fit[:, None], errors, noise)


@compiled
def _weigh_spans(experts: ExpertState, assignment: np.ndarray) -> SweepStatistics:
    tables, spans, variances, residuals = experts
    statistics, mixed, bins = new_statistics(experts), new_mixed(tables), new_bins(tables)
    for s in range(len(spans.bounds) - 1):
        order = spans.order[spans.bounds[s] : spans.bounds[s + 1]]
        add_span(experts, build_blocks(tables, variances, residuals, assignment, order, mixed), bins, statistics)
    return statistics


@compiled
def new_statistics(experts: ExpertState) -> SweepStatistics:
    """Room for `add_span`."""
    T, R = experts.residuals.shape
    by_kernel = experts.variances.shape
    return SweepStatistics(np.zeros(R), np.zeros(by_kernel), np.zeros(by_kernel), np.empty(T), np.empty(T))


@compiled_leaf
def add_span(experts: ExpertState, blocks: Blocks, bins: np.ndarray, statistics: SweepStatistics) -> None:
    """Add what one span's blocks contribute."""
    for r in range(len(blocks.size)):
        if blocks.size[r]:
            add_traces(experts.tables, blocks, r, bins, statistics.trace[r], statistics.fit[r])
            statistics.log_likelihood[r] -= 0.5 * (blocks.log_determinant[r] + blocks.size[r] * LOG_2PI)
        for slot in range(blocks.size[r]):
            t = blocks.members[r, slot]
            statistics.log_likelihood[r] -= 0.5 * experts.residuals[t, r] * blocks.solved[r, slot]
            statistics.error[t], statistics.variance[t] = leave_one_out(blocks, r, slot)


@compiled_leaf
def log_normal(error: Any, variance: Any) -> Any:
    """log N(error; 0, variance)"""
    return -0.5 * (LOG_2PI + np.log(variance) + error * error / variance)

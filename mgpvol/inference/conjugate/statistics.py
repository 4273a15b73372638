"""What the experts say about one state: its likelihood, its gradients, and each frame's leave-one-out prediction."""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled_in_place
from mgpvol.inference.conjugate.blocks import Blocks, add_traces, build_blocks, leave_one_out
from mgpvol.inference.conjugate.expert_state import LOG_2PI, ExpertState, log_normal
from mgpvol.inference.conjugate.tables import new_bins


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


def _weigh_spans(experts: ExpertState, assignment: np.ndarray) -> SweepStatistics:
    statistics, bins = new_statistics(experts), new_bins(experts.tables)
    for start, stop in experts.spans.batches():
        add_blocks(experts, build_blocks(experts, assignment, start, stop), bins, statistics)
    return statistics


def new_statistics(experts: ExpertState) -> SweepStatistics:
    """Room for `add_blocks`."""
    T, R = experts.residuals.shape
    by_kernel = experts.variances.shape
    return SweepStatistics(np.zeros(R), np.zeros(by_kernel), np.zeros(by_kernel), np.empty(T), np.empty(T))


@compiled_in_place
def add_blocks(experts: ExpertState, blocks: Blocks, bins: np.ndarray, statistics: SweepStatistics) -> None:
    """Add what one batch's blocks contribute."""
    for b in range(len(blocks.size)):
        r = b % len(experts.variances)
        if blocks.size[b]:
            add_traces(experts.tables, blocks, b, bins, statistics.trace[r], statistics.fit[r])
            statistics.log_likelihood[r] -= 0.5 * (blocks.log_determinant[b] + blocks.size[b] * LOG_2PI)
        for slot in range(blocks.size[b]):
            t = blocks.members[b, slot]
            statistics.log_likelihood[r] -= 0.5 * experts.residuals[t, r] * blocks.solved[b, slot]
            statistics.error[t], statistics.variance[t] = leave_one_out(blocks, b, slot)

"""One collapsed Gibbs pass over the assignments (equations 17 to 19).

The expert with the highest log probability plus Gumbel noise is an exact draw. An expert's predictive variance lies
between η² and k(x, x) + η², which bounds its score, so few experts need their O(n²) evaluation.
"""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.inference.conjugate.blocks import (
    Blocks,
    add_member,
    build_blocks,
    leave_one_out,
    multiply,
    remove_member,
    slot_of,
)
from mgpvol.inference.conjugate.statistics import (
    ExpertState,
    SweepStatistics,
    add_span,
    log_normal,
    new_statistics,
    weigh,
)
from mgpvol.inference.conjugate.tables import (
    covariance_row,
    mix_positions,
    new_bins,
    new_mixed,
    own_variance,
    position_range,
)
from mgpvol.mixture.gates.sampler import Scorer

MOVED, EVALUATED = 0, 1  # Places in a tally.


class _Pass(NamedTuple):
    """One pass's assignments and noise, with room to work in."""

    assignment: np.ndarray
    gumbel: np.ndarray  # (frames, experts)
    tally: np.ndarray
    ceiling: np.ndarray  # The highest log density that each expert can give to a frame whose noise factor is 1.
    scores: np.ndarray  # Each expert's gate score for the frame in hand.
    mixed: np.ndarray
    row: np.ndarray  # k, between the frame and an expert's members.
    projected: np.ndarray  # C⁻¹k, for the expert under trial,
    chosen: np.ndarray  # and for the best so far.


def sweep(
    experts: ExpertState, gate: Scorer, assignment: np.ndarray, gumbel: np.ndarray
) -> tuple[SweepStatistics, np.ndarray]:
    """Redraw each frame's expert in place.

    Return the new state's statistics, and a tally of the frames moved and the experts evaluated in full.
    """
    if experts.has_kernels:
        return _sweep_spans(experts, gate, assignment, gumbel)
    moved = _redraw_lone_frames(gate, assignment, experts.lone_log_fits() + gumbel)
    return weigh(experts, assignment), np.array([moved, 0])


@compiled
def _redraw_lone_frames(gate: Scorer, assignment: np.ndarray, fits: np.ndarray) -> int:
    """Give each frame the expert whose gate score and fit have the highest sum. Return how many moved."""
    scores, moved = np.empty(fits.shape[1]), 0
    for t, own in enumerate(assignment):
        gate.score_experts(assignment, t, own, scores)
        best = own
        for r in range(len(scores)):
            if scores[r] + fits[t, r] > scores[best] + fits[t, best]:
                best = r
        if best != own:
            _move(gate, assignment, t, best)
            moved += 1
    return moved


@compiled
def _sweep_spans(
    experts: ExpertState, gate: Scorer, assignment: np.ndarray, gumbel: np.ndarray
) -> tuple[SweepStatistics, np.ndarray]:
    tables, spans, variances, residuals = experts
    T, R = residuals.shape
    ceiling, vectors = np.empty(R), np.empty((3, T))
    for r in range(R):
        ceiling[r] = log_normal(0.0, variances[r, -1])
    work = _Pass(
        assignment, gumbel, np.zeros(2, np.int64), ceiling, np.empty(R), new_mixed(tables),
        vectors[0], vectors[1], vectors[2],
    )  # fmt: skip
    statistics, bins = new_statistics(experts), new_bins(tables)
    for s in range(len(spans.bounds) - 1):
        frame, stop = spans.bounds[s], spans.bounds[s + 1]
        order = spans.order[frame:stop]
        while True:
            blocks = build_blocks(tables, variances, residuals, assignment, order, work.mixed)
            frame = _redraw(experts, gate, blocks, work, frame, stop)
            if frame == stop:
                break
        add_span(experts, blocks, bins, statistics)
    return statistics, work.tally


@compiled_leaf
def _redraw(experts: ExpertState, gate: Scorer, blocks: Blocks, work: _Pass, start: int, stop: int) -> int:
    """Redraw frames from `start` until `stop`, or until a block is full. Return the first frame not yet drawn."""
    for t in range(start, stop):
        own = work.assignment[t]
        slot = slot_of(blocks, own, t)
        gate.score_experts(work.assignment, t, own, work.scores)
        best, error, variance = _best_expert(experts, blocks, work, t, slot)
        if best == own:
            continue
        add_member(blocks, best, t, work.chosen, error, variance)
        remove_member(blocks, own, slot, work.row)
        _move(gate, work.assignment, t, best)
        work.tally[MOVED] += 1
        if blocks.size[best] == blocks.capacity[best]:
            return t + 1
    return stop


@compiled_leaf
def _move(gate: Scorer, assignment: np.ndarray, t: int, expert: int) -> None:
    gate.count_frame(t, assignment[t], -1)
    gate.count_frame(t, expert, 1)
    assignment[t] = expert


@compiled_leaf
def _best_expert(experts: ExpertState, blocks: Blocks, work: _Pass, t: int, slot: int) -> tuple[int, float, float]:
    """The expert with the highest score for frame t, and the error and variance of its prediction: equation 18."""
    own = best = work.assignment[t]
    factor = experts.tables.noise_factors[t]
    lift = -0.5 * np.log(factor)
    best_error, best_variance = leave_one_out(blocks, own, slot)
    best_score = work.scores[own] + work.gumbel[t, own] + log_normal(best_error, best_variance)
    for r in range(len(work.scores)):
        score = work.scores[r] + work.gumbel[t, r]
        if r == own or score + work.ceiling[r] + lift <= best_score:
            continue
        error, variance = _error(experts, blocks, work, t, r), own_variance(experts.tables, experts.variances[r], t)
        kindest_variance = min(max(error * error, factor * experts.variances[r, -1]), variance)
        if score + log_normal(error, kindest_variance) <= best_score:
            continue
        work.tally[EVALUATED] += 1
        multiply(blocks, r, work.row, work.projected)
        for j in range(blocks.size[r]):
            variance -= work.row[j] * work.projected[j]
        score += log_normal(error, variance)
        if score > best_score:
            best, best_score, best_error, best_variance = r, score, error, variance
            for j in range(blocks.size[r]):
                work.chosen[j] = work.projected[j]
    return best, best_error, best_variance


@compiled_leaf
def _error(experts: ExpertState, blocks: Blocks, work: _Pass, t: int, r: int) -> float:
    """The error of expert r's prediction for a frame that it does not hold. It leaves k in `work.row`."""
    members = blocks.members[r, : blocks.size[r]]
    low, high = position_range(experts.tables, members)
    mix_positions(experts.tables, experts.variances[r], t, min(low, high), high, work.mixed)
    covariance_row(experts.tables, work.mixed, t, members, work.row)
    error = experts.residuals[t, r]
    for j in range(len(members)):
        error -= work.row[j] * blocks.solved[r, j]
    return error

"""One collapsed Gibbs pass over the assignments (equations 17 to 19).

The expert with the highest log probability plus Gumbel noise is an exact draw. An expert's predictive variance lies
between η² and k(x, x) + η², which bounds its score, so few experts need their O(n²) evaluation.
"""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_in_place, inlined
from mgpvol.inference.conjugate.blocks import (
    Blocks,
    Room,
    add_member,
    block_of,
    build_blocks,
    explained_variance,
    leave_one_out,
    predicted_mean,
    remove_member,
    slot_of,
)
from mgpvol.inference.conjugate.expert_state import ExpertState, log_normal
from mgpvol.inference.conjugate.statistics import SweepStatistics, add_blocks, new_statistics, weigh
from mgpvol.inference.conjugate.tables import new_bins, own_variance
from mgpvol.mixture.gates.sampler import Scorer, move_frame

MOVED, EVALUATED = 0, 1  # Places in a tally.


class _Pass(NamedTuple):
    """One pass's assignments and noise, with room to work in."""

    assignment: np.ndarray
    gumbel: np.ndarray  # (frames, experts)
    tally: np.ndarray
    ceiling: np.ndarray  # The highest log density that each expert can give to a frame whose noise factor is 1.
    scores: np.ndarray  # Each expert's gate score for the frame in hand.
    room: Room  # For the expert under trial.
    chosen: np.ndarray  # C⁻¹k of the best so far.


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
            move_frame(gate, t, own, best)
            assignment[t] = best
            moved += 1
    return moved


def _sweep_spans(
    experts: ExpertState, gate: Scorer, assignment: np.ndarray, gumbel: np.ndarray
) -> tuple[SweepStatistics, np.ndarray]:
    (T, R), ceiling = gumbel.shape, log_normal(0.0, experts.variances[:, -1])
    work = _Pass(assignment, gumbel, np.zeros(2, np.int64), ceiling, np.empty(R), Room.of(experts.tables), np.empty(T))
    statistics, bins = new_statistics(experts), new_bins(experts.tables)
    for start, stop in experts.spans.batches():
        frame = start
        while frame < stop:
            blocks = build_blocks(experts, assignment, start, stop)
            frame = _redraw(experts, gate, blocks, work, frame, stop)
        add_blocks(experts, blocks, bins, statistics)
    return statistics, work.tally


@compiled_in_place
def _redraw(experts: ExpertState, gate: Scorer, blocks: Blocks, work: _Pass, start: int, stop: int) -> int:
    """Redraw frames from `start` until `stop`, or until a block is full. Return the first frame not yet drawn."""
    for t in range(start, stop):
        own = work.assignment[t]
        source = block_of(experts, blocks, t, own)
        slot = slot_of(blocks, source, t)
        gate.score_experts(work.assignment, t, own, work.scores)
        best, error, variance = _best_expert(experts, blocks, work, t, leave_one_out(blocks, source, slot))
        if best == own:
            continue
        destination = block_of(experts, blocks, t, best)
        add_member(blocks, destination, t, work.chosen, error, variance)
        remove_member(blocks, source, slot, work.room.row)
        move_frame(gate, t, own, best)
        work.assignment[t] = best
        work.tally[MOVED] += 1
        if blocks.size[destination] == blocks.capacity[destination]:
            return t + 1
    return stop


@inlined
def _best_expert(
    experts: ExpertState, blocks: Blocks, work: _Pass, t: int, by_own: tuple[float, float]
) -> tuple[int, float, float]:
    """The expert with the highest score for frame t, and the error and variance of its prediction: equation 18.

    `by_own` is those of the prediction by the frame's own expert.
    """
    own = best = work.assignment[t]
    factor = experts.tables.noise_factors[t]
    lift = -0.5 * np.log(factor)
    best_error, best_variance = by_own
    best_score = work.scores[own] + work.gumbel[t, own] + log_normal(best_error, best_variance)
    for r in range(len(work.scores)):
        score = work.scores[r] + work.gumbel[t, r]
        if r == own or score + work.ceiling[r] + lift <= best_score:
            continue
        error = experts.residuals[t, r] - predicted_mean(experts, blocks, t, r, work.room)
        variance = own_variance(experts.tables, experts.variances[r], t)
        kindest_variance = min(max(error * error, factor * experts.variances[r, -1]), variance)
        if score + log_normal(error, kindest_variance) <= best_score:
            continue
        work.tally[EVALUATED] += 1
        b = block_of(experts, blocks, t, r)
        variance -= explained_variance(blocks, b, work.room)
        score += log_normal(error, variance)
        if score > best_score:
            best, best_score, best_error, best_variance = r, score, error, variance
            for j in range(blocks.size[b]):
                work.chosen[j] = work.room.projected[j]
    return best, best_error, best_variance

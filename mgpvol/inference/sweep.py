"""One collapsed Gibbs pass over the assignments (equations 17 to 19)."""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.inference.blocks import (
    Blocks,
    add_member,
    add_traces,
    build_blocks,
    leave_one_out,
    multiply,
    remove_member,
)
from mgpvol.inference.gating import GatePrior, Gates, gate_scores, shift_gate
from mgpvol.inference.tables import Tables, covariance_row, mix_positions, new_mixed, own_variance, position_range

LOG_2PI = float(np.log(2 * np.pi))


class Spans(NamedTuple):
    """Span s is the frames `bounds[s]:bounds[s + 1]`, which `order` lists there by position."""

    bounds: np.ndarray
    order: np.ndarray


class Target(NamedTuple):
    """All that p(z | everything else) depends on."""

    tables: Tables
    spans: Spans
    prior: GatePrior
    variances: np.ndarray
    residuals: np.ndarray  # y less each expert's mean, as (frames, experts).


class Evidence(NamedTuple):
    """What the experts say about one state. Per-kernel arrays are (experts, kernels + 1), the noise last."""

    log_likelihood: np.ndarray  # By expert.
    trace: np.ndarray  # tr(C⁻¹K_m)
    fit: np.ndarray  # vᵀK_m v
    error: np.ndarray  # Of predicting each frame from all the others,
    variance: np.ndarray  # and the variance of that prediction.
    tally: np.ndarray  # Frames moved, and experts evaluated in full.


@compiled
def log_normal(error: float, variance: float) -> float:
    return -0.5 * (LOG_2PI + np.log(variance) + error * error / variance)


@compiled
def sweep(target: Target, gates: Gates, assignment: np.ndarray, gumbel: np.ndarray) -> Evidence:
    """Redraw in place the expert of each frame that has a row of Gumbel noise, and weigh the resulting state."""
    tables, spans, prior, variances, residuals = target
    T, R = residuals.shape
    per_kernel = np.zeros((2, R, variances.shape[1]))
    evidence = Evidence(np.zeros(R), per_kernel[0], per_kernel[1], np.empty(T), np.empty(T), np.zeros(2, np.int64))
    mixed, bins = new_mixed(tables), np.zeros((tables.context.shape[1], 2, len(tables.position)))
    scratch = np.empty((5, T + R + prior.inputs.shape[1]))
    for s in range(len(spans.bounds) - 1):
        frame, stop = spans.bounds[s], spans.bounds[s + 1]
        order = spans.order[frame:stop]
        while True:
            blocks = build_blocks(tables, variances, residuals, assignment, order, mixed)
            frame = _redraw(target, blocks, gates, assignment, gumbel, frame, stop, mixed, scratch, evidence.tally)
            if frame == stop:
                break
        for r in range(R):
            if blocks.size[r]:
                add_traces(tables, blocks, r, bins, evidence.trace[r], evidence.fit[r])
                evidence.log_likelihood[r] -= 0.5 * (blocks.log_determinant[r] + blocks.size[r] * LOG_2PI)
            for slot in range(blocks.size[r]):
                t = blocks.members[r, slot]
                evidence.log_likelihood[r] -= 0.5 * residuals[t, r] * blocks.solved[r, slot]
                evidence.error[t], evidence.variance[t] = leave_one_out(blocks, r, slot)
    return evidence


@compiled_leaf
def _redraw(
    target: Target,
    blocks: Blocks,
    gates: Gates,
    assignment: np.ndarray,
    gumbel: np.ndarray,
    start: int,
    stop: int,
    mixed: np.ndarray,
    scratch: np.ndarray,
    tally: np.ndarray,
) -> int:
    """Redraw frames from `start` until `stop`, or until a block is full. Return the first frame not yet drawn.

    The expert with the highest log probability plus Gumbel noise is an exact draw. An expert's predictive variance
    lies between η² and k(x, x) + η², which bounds its score, so few experts need their O(n²) evaluation.
    """
    tables, _, prior, variances, residuals = target
    R = len(variances)
    scores, row, projected, chosen = scratch[0, :R], scratch[1], scratch[2], scratch[3]
    ceiling = scratch[4, :R]
    for r in range(R):
        ceiling[r] = log_normal(0.0, variances[r, -1])
    for t in range(start, min(stop, len(gumbel))):
        own, slot = assignment[t], 0
        while blocks.members[own, slot] != t:
            slot += 1
        gate_scores(prior, gates, t, own, scores)
        if prior.links[t]:
            scores[assignment[t - 1]] += prior.stickiness
        if t + 1 < len(assignment) and prior.links[t + 1]:
            scores[assignment[t + 1]] += prior.stickiness
        best, (best_error, best_variance) = own, leave_one_out(blocks, own, slot)
        best_score = scores[own] + gumbel[t, own] + log_normal(best_error, best_variance)
        for r in range(R):
            score = scores[r] + gumbel[t, r]
            if r == own or score + ceiling[r] <= best_score:
                continue
            members = blocks.members[r, : blocks.size[r]]
            low, high = position_range(tables, members)
            mix_positions(tables, variances[r], t, min(low, high), high, mixed)
            covariance_row(tables, mixed, t, members, row)
            error, variance = residuals[t, r], own_variance(tables, variances[r], t)
            for j in range(len(members)):
                error -= row[j] * blocks.solved[r, j]
            if score + log_normal(error, min(max(error * error, variances[r, -1]), variance)) <= best_score:
                continue
            multiply(blocks, r, row, projected)
            for j in range(len(members)):
                variance -= row[j] * projected[j]
            tally[1] += 1
            if score + log_normal(error, variance) > best_score:
                best, best_score, best_error, best_variance = r, score + log_normal(error, variance), error, variance
                projected, chosen = chosen, projected
        if best != own:
            add_member(blocks, best, t, chosen, best_error, best_variance)
            remove_member(blocks, own, slot, row)
            shift_gate(prior, gates, t, own, -1, row)
            shift_gate(prior, gates, t, best, 1, row)
            assignment[t] = best
            tally[0] += 1
            if blocks.size[best] == blocks.capacity[best]:
                return t + 1
    return stop

"""Each expert's precision matrix over each span of frames, kept current by rank-one updates."""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf, inlined
from mgpvol.inference.conjugate.expert_state import ExpertState, Spans
from mgpvol.inference.conjugate.lapack import invert
from mgpvol.inference.conjugate.tables import (
    KernelTables,
    covariance_row,
    factorise,
    mix_positions,
    new_mixed,
    position_range,
)

GROWTH_DIVISOR, SPARE_ROWS = 4, 64  # Room for a block to grow by a quarter and a little, before it is built again.


class Blocks(NamedTuple):
    """A block for each expert in each span of a batch, span after span.

    Block b holds the frames `members[b, :size[b]]`, with C = K + η²I between them and residuals e.
    `packed[start[b]:]` is the lower triangle of C⁻¹, row after row, so that a new member only adds a row.
    """

    first_span: int
    size: np.ndarray
    capacity: np.ndarray
    start: np.ndarray
    packed: np.ndarray
    members: np.ndarray
    solved: np.ndarray  # v = C⁻¹e
    log_determinant: np.ndarray


class Room(NamedTuple):
    """Where one frame's prediction by one block is worked out."""

    mixed: np.ndarray
    row: np.ndarray  # k, between the frame and the block's members.
    projected: np.ndarray  # C⁻¹k

    @classmethod
    def of(cls, tables: KernelTables) -> Room:
        """Enough for any block."""
        return cls(new_mixed(tables), np.empty(len(tables.position_of)), np.empty(len(tables.position_of)))


@compiled_leaf
def triangle(rows: int) -> int:
    """The entries in the first rows of a lower triangle."""
    return rows * (rows + 1) // 2


@compiled
def build_blocks(experts: ExpertState, assignment: np.ndarray, start: int, stop: int) -> Blocks:
    """Factorise afresh the covariances over the whole spans from frame `start` to `stop`, with room to grow."""
    blocks = _empty_blocks(experts.spans, len(experts.variances), assignment, start, stop)
    for t in experts.spans.order[start:stop]:
        b = block_of(experts, blocks, t, assignment[t])
        blocks.members[b, blocks.size[b]] = t
        blocks.size[b] += 1
    mixed, residuals = new_mixed(experts.tables), np.empty(stop - start)
    for b in range(len(blocks.size)):
        r, members = b % len(experts.variances), blocks.members[b, : blocks.size[b]]
        if len(members):
            matrix, blocks.log_determinant[b] = factorise(experts.tables, experts.variances[r], members, mixed)
            invert(matrix)
            for i in range(len(members)):
                residuals[i], row = experts.residuals[members[i], r], np.uint64(blocks.start[b] + triangle(i))
                for j in range(np.uint64(i + 1)):
                    blocks.packed[row + j] = matrix[i, j]
            multiply(blocks, b, residuals, blocks.solved[b])
    return blocks


@inlined
def _empty_blocks(spans: Spans, R: int, assignment: np.ndarray, start: int, stop: int) -> Blocks:
    first = spans.of_frame[start]
    count = (spans.of_frame[stop - 1] + 1 - first) * R
    capacity, starts, widest = np.zeros(count, np.int64), np.zeros(count + 1, np.int64), 0
    for t in range(start, stop):
        capacity[(spans.of_frame[t] - first) * R + assignment[t]] += 1
    for b in range(count):
        length = spans.bounds[first + b // R + 1] - spans.bounds[first + b // R]
        capacity[b] = min(capacity[b] + capacity[b] // GROWTH_DIVISOR + SPARE_ROWS, length + 1)
        starts[b + 1], widest = starts[b] + triangle(capacity[b]), max(widest, capacity[b])
    packed, members, solved = np.empty(starts[count]), np.empty((count, widest), np.uint32), np.empty((count, widest))
    return Blocks(first, np.zeros(count, np.int64), capacity, starts, packed, members, solved, np.zeros(count))


@inlined
def block_of(experts: ExpertState, blocks: Blocks, frame: int, expert: int) -> int:
    """The expert's block in the frame's span."""
    return (experts.spans.of_frame[frame] - blocks.first_span) * len(experts.variances) + expert


@inlined
def predicted_mean(experts: ExpertState, blocks: Blocks, frame: int, expert: int, room: Room) -> float:
    """kᵀC⁻¹e, for a frame that the expert's block does not hold. It leaves k in `room.row`."""
    b, mean = block_of(experts, blocks, frame, expert), 0.0
    members = blocks.members[b, : blocks.size[b]]
    low, high = position_range(experts.tables, members)
    mix_positions(experts.tables, experts.variances[expert], frame, min(low, high), high, room.mixed)
    covariance_row(experts.tables, room.mixed, frame, members, room.row)
    for j in range(len(members)):
        mean += room.row[j] * blocks.solved[b, j]
    return mean


@inlined
def explained_variance(blocks: Blocks, b: int, room: Room) -> float:
    """kᵀC⁻¹k, after `predicted_mean`. It leaves C⁻¹k in `room.projected`."""
    multiply(blocks, b, room.row, room.projected)
    explained = 0.0
    for j in range(blocks.size[b]):
        explained += room.row[j] * room.projected[j]
    return explained


@compiled_leaf
def multiply(blocks: Blocks, b: int, vector: np.ndarray, result: np.ndarray) -> None:
    """result = C⁻¹ vector"""
    packed, at = blocks.packed, np.uint64(blocks.start[b])
    for i in range(np.uint64(blocks.size[b])):
        total, x = 0.0, vector[i]
        for j in range(i):
            total += packed[at + j] * vector[j]
            result[j] += packed[at + j] * x
        result[i] = total + packed[at + i] * x
        at += i + np.uint64(1)


@compiled_leaf
def _add_outer(blocks: Blocks, b: int, scale: float, vector: np.ndarray) -> None:
    """C⁻¹ += scale · vector vectorᵀ"""
    packed, at = blocks.packed, np.uint64(blocks.start[b])
    for i in range(np.uint64(blocks.size[b])):
        x = scale * vector[i]
        for j in range(i + np.uint64(1)):
            packed[at + j] += x * vector[j]
        at += i + np.uint64(1)


@inlined
def slot_of(blocks: Blocks, b: int, frame: int) -> int:
    """The place of a frame among the members of its block."""
    slot = 0
    while blocks.members[b, slot] != frame:
        slot += 1
    return slot


@compiled_leaf
def leave_one_out(blocks: Blocks, b: int, slot: int) -> tuple[float, float]:
    """The error and the variance of predicting one member from the others."""
    variance = 1 / blocks.packed[blocks.start[b] + triangle(slot) + slot]
    return blocks.solved[b, slot] * variance, variance


@inlined
def add_member(blocks: Blocks, b: int, frame: int, projected: np.ndarray, error: float, variance: float) -> None:
    """Add a frame, given C⁻¹k and the error and variance of its prediction."""
    n = blocks.size[b]
    _add_outer(blocks, b, 1 / variance, projected)
    row = blocks.start[b] + triangle(n)
    for j in range(n):
        blocks.packed[row + j] = -projected[j] / variance
        blocks.solved[b, j] -= projected[j] * error / variance
    blocks.packed[row + n], blocks.solved[b, n], blocks.members[b, n] = 1 / variance, error / variance, frame
    blocks.size[b] += 1
    blocks.log_determinant[b] += np.log(variance)


@inlined
def remove_member(blocks: Blocks, b: int, slot: int, column: np.ndarray) -> None:
    """Remove a member, and move the last one into its slot. `column` is scratch space."""
    packed, start, last = blocks.packed, blocks.start[b], blocks.size[b] - 1
    error, variance = leave_one_out(blocks, b, slot)
    for j in range(last + 1):
        column[j] = packed[start + triangle(max(j, slot)) + min(j, slot)]
        blocks.solved[b, j] -= column[j] * error
    for j in range(last):
        source = last if j == slot else j
        packed[start + triangle(max(j, slot)) + min(j, slot)] = packed[start + triangle(last) + source]
    column[slot] = column[last]
    blocks.solved[b, slot], blocks.members[b, slot] = blocks.solved[b, last], blocks.members[b, last]
    blocks.size[b] = last
    _add_outer(blocks, b, -variance, column)
    blocks.log_determinant[b] -= np.log(variance)


@inlined
def add_traces(
    tables: KernelTables, blocks: Blocks, b: int, bins: np.ndarray, trace: np.ndarray, fit: np.ndarray
) -> None:
    """Add tr(C⁻¹K_m) to `trace` and vᵀK_m v to `fit`, for every kernel m and then the noise, in one pass.

    Entries of C⁻¹ and v vᵀ, times the context kernel, are binned by position, so that each pair of positions meets
    the position kernels once. `bins` is scratch space of shape (context kernels, 2, positions), and zero.
    """
    n, P, Q = blocks.size[b], tables.position.shape[1], tables.context.shape[1]
    members, v, packed, context = blocks.members[b], blocks.solved[b], blocks.packed, tables.context
    low, high = position_range(tables, members[:n])
    for i in range(n):
        own, c, row = tables.position_of[members[i]], tables.context_of[members[i]], blocks.start[b] + triangle(i)
        trace[-1] += packed[row + i] * tables.noise_factors[members[i]]
        fit[-1] += v[i] ** 2 * tables.noise_factors[members[i]]
        for j in range(i + 1):
            twice = 1.0 if j == i else 2.0
            inverse, outer = twice * packed[row + j], twice * v[i] * v[j]
            position_j, context_j = tables.position_of[members[j]], tables.context_of[members[j]]
            for q in range(Q):
                bins[q, 0, position_j] += inverse * context[c, q, context_j]
                bins[q, 1, position_j] += outer * context[c, q, context_j]
        is_last_at_position = i == n - 1 or tables.position_of[members[i + 1]] != own
        if is_last_at_position:
            for q in range(Q):
                for p in range(P):
                    inverse = outer = 0.0
                    for u in range(np.uint64(low), np.uint64(high)):
                        inverse += bins[q, 0, u] * tables.position[own, p, u]
                        outer += bins[q, 1, u] * tables.position[own, p, u]
                    trace[q * P + p] += inverse
                    fit[q * P + p] += outer
                for u in range(np.uint64(low), np.uint64(high)):
                    bins[q, 0, u] = bins[q, 1, u] = 0.0

"""Each expert's precision matrix over one span of frames, kept current by rank-one updates."""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.inference.conjugate.lapack import invert
from mgpvol.inference.conjugate.tables import KernelTables, factorise, members_of, position_range

GROWTH_DIVISOR, SPARE_ROWS = 4, 64  # Room for a block to grow by a quarter and a little, before it is built again.


class Blocks(NamedTuple):
    """Expert r holds the frames `members[r, :size[r]]`, with C = K + η²I between them and residuals e.

    `packed[start[r]:]` is the lower triangle of C⁻¹, row after row, so that a new member only adds a row.
    """

    size: np.ndarray
    capacity: np.ndarray
    start: np.ndarray
    packed: np.ndarray
    members: np.ndarray
    solved: np.ndarray  # v = C⁻¹e
    log_determinant: np.ndarray


@compiled_leaf
def triangle(rows: int) -> int:
    """The entries in the first rows of a lower triangle."""
    return rows * (rows + 1) // 2


@compiled
def build_blocks(
    tables: KernelTables,
    variances: np.ndarray,
    residuals: np.ndarray,
    assignment: np.ndarray,
    order: np.ndarray,
    mixed: np.ndarray,
) -> Blocks:
    """Factorise afresh the experts' covariances over the frames in `order`, with room for more members."""
    R = len(variances)
    size, capacity, start = np.zeros(R, np.int64), np.zeros(R, np.int64), np.zeros(R + 1, np.int64)
    for frame in order:
        size[assignment[frame]] += 1
    widest = 0
    for r in range(R):
        capacity[r] = min(size[r] + size[r] // GROWTH_DIVISOR + SPARE_ROWS, len(order) + 1)
        start[r + 1], widest = start[r] + triangle(capacity[r]), max(widest, capacity[r])
    members, solved = np.empty((R, widest), np.uint32), np.zeros((R, widest))
    blocks = Blocks(size, capacity, start, np.empty(start[R]), members, solved, np.zeros(R))
    own = np.empty(widest)
    for r in range(R):
        if size[r]:
            frames = members_of(order, assignment, r)
            matrix, blocks.log_determinant[r] = factorise(tables, variances[r], frames, mixed)
            invert(matrix)
            for i in range(size[r]):
                members[r, i], own[i] = frames[i], residuals[frames[i], r]
                row = blocks.packed[start[r] + triangle(i) :]
                for j in range(i + 1):
                    row[j] = matrix[i, j]
            multiply(blocks, r, own, solved[r])
    return blocks


@compiled_leaf
def multiply(blocks: Blocks, r: int, vector: np.ndarray, result: np.ndarray) -> None:
    """result = C⁻¹ vector"""
    packed, at = blocks.packed, np.uint64(blocks.start[r])
    for i in range(np.uint64(blocks.size[r])):
        total, x = 0.0, vector[i]
        for j in range(i):
            total += packed[at + j] * vector[j]
            result[j] += packed[at + j] * x
        result[i] = total + packed[at + i] * x
        at += i + np.uint64(1)


@compiled_leaf
def _add_outer(blocks: Blocks, r: int, scale: float, vector: np.ndarray) -> None:
    """C⁻¹ += scale · vector vectorᵀ"""
    packed, at = blocks.packed, np.uint64(blocks.start[r])
    for i in range(np.uint64(blocks.size[r])):
        x = scale * vector[i]
        for j in range(i + np.uint64(1)):
            packed[at + j] += x * vector[j]
        at += i + np.uint64(1)


@compiled_leaf
def slot_of(blocks: Blocks, r: int, frame: int) -> int:
    """The place of a frame among the members of its expert r."""
    slot = 0
    while blocks.members[r, slot] != frame:
        slot += 1
    return slot


@compiled_leaf
def leave_one_out(blocks: Blocks, r: int, slot: int) -> tuple[float, float]:
    """The error and the variance of predicting one member from the others."""
    variance = 1 / blocks.packed[blocks.start[r] + triangle(slot) + slot]
    return blocks.solved[r, slot] * variance, variance


@compiled_leaf
def add_member(blocks: Blocks, r: int, frame: int, projected: np.ndarray, error: float, variance: float) -> None:
    """Add a frame, given C⁻¹k and the error and variance of its prediction."""
    n = blocks.size[r]
    _add_outer(blocks, r, 1 / variance, projected)
    row = blocks.start[r] + triangle(n)
    for j in range(n):
        blocks.packed[row + j] = -projected[j] / variance
        blocks.solved[r, j] -= projected[j] * error / variance
    blocks.packed[row + n], blocks.solved[r, n], blocks.members[r, n] = 1 / variance, error / variance, frame
    blocks.size[r] += 1
    blocks.log_determinant[r] += np.log(variance)


@compiled_leaf
def remove_member(blocks: Blocks, r: int, slot: int, column: np.ndarray) -> None:
    """Remove a member, and move the last one into its slot. `column` is scratch space."""
    packed, start, last = blocks.packed, blocks.start[r], blocks.size[r] - 1
    error, variance = leave_one_out(blocks, r, slot)
    for j in range(last + 1):
        column[j] = packed[start + triangle(max(j, slot)) + min(j, slot)]
        blocks.solved[r, j] -= column[j] * error
    for j in range(last):
        source = last if j == slot else j
        packed[start + triangle(max(j, slot)) + min(j, slot)] = packed[start + triangle(last) + source]
    column[slot] = column[last]
    blocks.solved[r, slot], blocks.members[r, slot] = blocks.solved[r, last], blocks.members[r, last]
    blocks.size[r] = last
    _add_outer(blocks, r, -variance, column)
    blocks.log_determinant[r] -= np.log(variance)


@compiled_leaf
def add_traces(
    tables: KernelTables, blocks: Blocks, r: int, bins: np.ndarray, trace: np.ndarray, fit: np.ndarray
) -> None:
    """Add tr(C⁻¹K_m) to `trace` and vᵀK_m v to `fit`, for every kernel m and then the noise, in one pass.

    Entries of C⁻¹ and v vᵀ, times the context kernel, are binned by position, so that each pair of positions meets
    the position kernels once. `bins` is scratch space of shape (context kernels, 2, positions), and zero.
    """
    n, P, Q = blocks.size[r], tables.position.shape[1], tables.context.shape[1]
    members, v, packed, context = blocks.members[r], blocks.solved[r], blocks.packed, tables.context
    low, high = position_range(tables, members[:n])
    for i in range(n):
        own, c, row = tables.position_of[members[i]], tables.context_of[members[i]], blocks.start[r] + triangle(i)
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

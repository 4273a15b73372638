"""An expert's covariances from tabulated kernels: an entry is Σ_q context_q · Σ_p a_qp position_p.

Loops count in unsigned integers where speed matters, as numba otherwise checks each index for a negative value.
"""

from typing import Any, NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled_in_place, compiled_leaf, inlined
from mgpvol.inference.conjugate.lapack import cholesky


class KernelTables(NamedTuple):
    """Kernels as (distinct inputs, kernels, distinct inputs), and each frame's place among the distinct inputs."""

    position: np.ndarray
    context: np.ndarray
    position_of: np.ndarray
    context_of: np.ndarray
    noise_factors: np.ndarray  # The noise is one more kernel, with this diagonal. Under normal noise it is 1.


@compiled_leaf
def position_range(tables: KernelTables, frames: np.ndarray) -> tuple[int, int]:
    """The lowest of the frames' places among the positions, and one more than the highest."""
    low, high = len(tables.position), 0
    for frame in frames:
        low, high = min(low, int(tables.position_of[frame])), max(high, int(tables.position_of[frame]) + 1)
    return low, high


@compiled_leaf
def mix_positions(
    tables: KernelTables, variances: np.ndarray, frame: int, low: int, high: int, mixed: np.ndarray
) -> None:
    """mixed[q, j] = Σ_p a_qp position_p(the frame's position, position j), for j from low to high."""
    position, own, P = tables.position, tables.position_of[frame], tables.position.shape[1]
    for q in range(len(mixed)):
        for j in range(np.uint64(low), np.uint64(high)):
            mixed[q, j] = 0.0
        for p in range(P):
            weight = variances[q * P + p]
            for j in range(np.uint64(low), np.uint64(high)):
                mixed[q, j] += weight * position[own, p, j]


@compiled_leaf
def covariance_row(tables: KernelTables, mixed: np.ndarray, frame: int, others: np.ndarray, row: np.ndarray) -> None:
    """k(frame, others), from the `mix_positions` of a frame at the same position."""
    context, own = tables.context, tables.context_of[frame]
    for j in range(len(others)):
        position_j, context_j, total = tables.position_of[others[j]], tables.context_of[others[j]], 0.0
        for q in range(len(mixed)):
            total += mixed[q, position_j] * context[own, q, context_j]
        row[j] = total


@compiled_leaf
def own_variance(tables: KernelTables, variances: np.ndarray, frame: int) -> float:
    """k(x, x) + η²"""
    i, c = tables.position_of[frame], tables.context_of[frame]
    P, total = tables.position.shape[1], variances[-1] * tables.noise_factors[frame]
    for q in range(tables.context.shape[1]):
        for p in range(P):
            total += variances[q * P + p] * tables.position[i, p, i] * tables.context[c, q, c]
    return total


@inlined
def factorise(
    tables: KernelTables, variances: np.ndarray, members: np.ndarray, mixed: np.ndarray
) -> tuple[np.ndarray, float]:
    """The Cholesky factor of K + η²I, and its log determinant. It is fastest with members in order of position."""
    matrix = np.empty((len(members), len(members)))
    _fill_covariance(tables, variances, members, mixed, matrix)
    return matrix, cholesky(matrix)


@compiled_in_place
def _fill_covariance(
    tables: KernelTables, variances: np.ndarray, members: np.ndarray, mixed: np.ndarray, matrix: np.ndarray
) -> None:
    low, high = position_range(tables, members)
    for i in range(len(members)):
        frame: Any = np.int64(members[i])  # As other callers have it, since each type is compiled anew.
        if i == 0 or tables.position_of[frame] != tables.position_of[members[i - 1]]:
            mix_positions(tables, variances, frame, low, high, mixed)
        covariance_row(tables, mixed, frame, members[: i + 1], matrix[i])
        matrix[i, i] += variances[-1] * tables.noise_factors[frame]


@inlined
def members_of(order: np.ndarray, assignment: np.ndarray, expert: int) -> np.ndarray:
    """Those frames of `order` that belong to the expert."""
    members, count = np.empty(len(order), np.uint32), 0
    for frame in order:
        members[count] = frame
        count += assignment[frame] == expert
    return members[:count]


@inlined
def new_mixed(tables: KernelTables) -> np.ndarray:
    """Room for `mix_positions`."""
    return np.empty((tables.context.shape[1], len(tables.position)))


def new_bins(tables: KernelTables) -> np.ndarray:
    """Room for `add_traces`."""
    return np.zeros((tables.context.shape[1], 2, len(tables.position)))

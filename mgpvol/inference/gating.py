"""The collapsed gate and the prior on assignments, kept current as frames move.

With a = (1, x) for whitened x, and S_r = diag(β0, I) + Σ a aᵀ over an expert's frames, the Normal-Wishart evidence
depends on the inputs through log|S_r| alone: log p(x, z) = Σ_r [by_size[T_r] − ½(ν0 + T_r) log|S_r|] + by_occupied.
"""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf


class GatePrior(NamedTuple):
    inputs: np.ndarray  # a, as (frames, 1 + D)
    links: np.ndarray  # Whether a frame follows another of its group.
    by_size: np.ndarray
    by_occupied: np.ndarray
    strength: float
    freedom: float
    stickiness: float


class Gates(NamedTuple):
    size: np.ndarray
    inverse: np.ndarray  # S⁻¹
    log_determinant: np.ndarray


@compiled
def moments(inputs: np.ndarray, assignment: np.ndarray, experts: int) -> np.ndarray:
    """Σ a aᵀ for each expert."""
    width = inputs.shape[1]
    total = np.zeros((experts, width, width))
    for t in range(len(inputs)):
        for i in range(width):
            for j in range(width):
                total[assignment[t], i, j] += inputs[t, i] * inputs[t, j]
    return total


def gates_of(prior: GatePrior, assignment: np.ndarray, experts: int) -> Gates:
    S = moments(prior.inputs, assignment, experts) + np.diag(np.r_[prior.strength, np.ones(prior.inputs.shape[1] - 1)])
    return Gates(np.bincount(assignment, minlength=experts), np.linalg.inv(S), np.linalg.slogdet(S)[1])


@compiled
def copy_gates(gates: Gates) -> Gates:
    return Gates(gates.size.copy(), gates.inverse.copy(), gates.log_determinant.copy())


@compiled_leaf
def occupied(gates: Gates) -> int:
    total = 0
    for count in gates.size:
        total += count > 0
    return total


@compiled_leaf
def gate_log_joint(prior: GatePrior, gates: Gates) -> float:
    """log p(x, z), less the stickiness."""
    total = prior.by_occupied[occupied(gates)]
    for r, count in enumerate(gates.size):
        total += prior.by_size[count] - 0.5 * (prior.freedom + count) * gates.log_determinant[r]
    return total


@compiled_leaf
def sticky_bonus(prior: GatePrior, assignment: np.ndarray, start: int, stop: int) -> float:
    """The stickiness of all links that touch the frames from start to stop."""
    agreeing = 0
    for t in range(max(start, 1), min(stop + 1, len(assignment))):
        agreeing += prior.links[t] and assignment[t] == assignment[t - 1]
    return prior.stickiness * agreeing


@compiled_leaf
def gate_scores(prior: GatePrior, gates: Gates, frame: int, own: int, scores: np.ndarray) -> None:
    """log p(z = r, x | the other frames) for each r: equation 19, a Student-t. `own` now holds the frame, or is −1."""
    inputs, inverse = prior.inputs, gates.inverse
    taken = occupied(gates) - (own >= 0 and gates.size[own] == 1)
    for r in range(len(scores)):
        leverage = 0.0
        for i in range(inputs.shape[1]):
            row = 0.5 * inverse[r, i, i] * inputs[frame, i]
            for j in range(i):
                row += inverse[r, i, j] * inputs[frame, j]
            leverage += 2 * row * inputs[frame, i]
        others = gates.size[r] - (r == own)
        if r == own:
            change = (prior.freedom + others) * np.log(1 - leverage)
        else:
            change = -(prior.freedom + others + 1) * np.log(1 + leverage)
        scores[r] = prior.by_size[others + 1] - prior.by_size[others] + 0.5 * (change - gates.log_determinant[r])
        if others == 0:
            scores[r] += prior.by_occupied[taken + 1] - prior.by_occupied[taken]


@compiled_leaf
def shift_gate(prior: GatePrior, gates: Gates, frame: int, r: int, sign: int, scratch: np.ndarray) -> None:
    """Add the frame to an expert (sign 1) or take it away (sign −1), by the Sherman-Morrison formula."""
    width, ratio = prior.inputs.shape[1], 1.0
    for i in range(width):
        scratch[i] = 0.0
        for j in range(width):
            scratch[i] += gates.inverse[r, i, j] * prior.inputs[frame, j]
        ratio += sign * scratch[i] * prior.inputs[frame, i]
    for i in range(width):
        for j in range(width):
            gates.inverse[r, i, j] -= sign / ratio * scratch[i] * scratch[j]
    gates.log_determinant[r] += np.log(ratio)
    gates.size[r] += sign

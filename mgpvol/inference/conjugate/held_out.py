"""Each frame's prediction by every expert, from the frames other than itself."""

import numpy as np

from mgpvol.backbone.compiled import compiled
from mgpvol.inference.conjugate.blocks import build_blocks, leave_one_out, multiply
from mgpvol.inference.conjugate.statistics import ExpertState
from mgpvol.inference.conjugate.tables import covariance_row, mix_positions, new_mixed, own_variance


def held_out(experts: ExpertState, assignment: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors and the variances, noise included, each as (frames, experts).

    Where the mask `asked` is False, an expert's other frames are ignored, which saves their quadratic cost.
    """
    if experts.has_kernels:
        return _held_out_in_spans(experts, assignment, asked)
    return experts.residuals, np.outer(experts.tables.noise_factors, experts.variances[:, -1])


@compiled
def _held_out_in_spans(
    experts: ExpertState, assignment: np.ndarray, asked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    tables, spans, variances, residuals = experts
    T, R = residuals.shape
    errors, spreads = residuals.copy(), np.empty((T, R))
    for t in range(T):
        for r in range(R):
            spreads[t, r] = own_variance(tables, variances[r], t)
    mixed, row, projected = new_mixed(tables), np.empty(T), np.empty(T)
    for s in range(len(spans.bounds) - 1):
        order = spans.order[spans.bounds[s] : spans.bounds[s + 1]]
        blocks = build_blocks(tables, variances, residuals, assignment, order, mixed)
        for r in range(R):
            members = blocks.members[r, : blocks.size[r]]
            for slot, t in enumerate(members):
                errors[t, r], spreads[t, r] = leave_one_out(blocks, r, slot)
            for t in order:
                if len(members) and asked[t, r] and assignment[t] != r:
                    mix_positions(tables, variances[r], t, 0, len(tables.position), mixed)
                    covariance_row(tables, mixed, t, members, row)
                    multiply(blocks, r, row, projected)
                    for j in range(len(members)):
                        errors[t, r] -= row[j] * blocks.solved[r, j]
                        spreads[t, r] -= row[j] * projected[j]
    return errors, spreads

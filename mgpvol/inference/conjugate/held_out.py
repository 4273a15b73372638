"""Each frame's prediction by every expert, from frames other than itself."""

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.inference.conjugate.blocks import Blocks, add_member, build_blocks, multiply, remove_member, slot_of
from mgpvol.inference.conjugate.statistics import ExpertState
from mgpvol.inference.conjugate.tables import covariance_row, mix_positions, new_mixed, own_variance, position_range

FROM_OTHER_GROUPS, FROM_EARLIER_TOO = 0, 1


def held_out(experts: ExpertState, assignment: np.ndarray, links: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Errors and variances, noise included, as (2 kinds of prediction, errors and variances, frames, experts).

    The first kind knows the other groups. The second also knows the earlier frames of the frame's own group, so that
    its densities multiply to the group's. Where the mask `asked` of (kinds, frames, experts) is False, an expert's
    frames are ignored, which saves their quadratic cost.
    """
    found = np.empty((2, 2, *experts.residuals.shape))
    if experts.has_kernels:
        _predict_spans(experts, assignment, links, asked, found)
    else:
        found[:] = experts.residuals, experts.noise()
    return found


@compiled
def _predict_spans(
    experts: ExpertState, assignment: np.ndarray, links: np.ndarray, asked: np.ndarray, found: np.ndarray
) -> None:
    """Take each group out of the experts' blocks, and put it back a frame at a time."""
    tables, spans, variances, residuals = experts
    mixed, row, projected = new_mixed(tables), np.empty(len(links)), np.empty(len(links))

    for s in range(len(spans.bounds) - 1):
        start, end = spans.bounds[s], spans.bounds[s + 1]
        blocks = build_blocks(tables, variances, residuals, assignment, spans.order[start:end], mixed)
        while start < end:
            stop = start + 1
            while stop < end and links[stop]:
                stop += 1
            for t in range(start, stop):
                remove_member(blocks, assignment[t], slot_of(blocks, assignment[t], t), row)
            for kind in (FROM_OTHER_GROUPS, FROM_EARLIER_TOO):
                for t in range(start, stop):
                    own = assignment[t]
                    for step in range(1, len(variances) + 1):  # Its own expert comes last, and stays in `projected`.
                        r = (own + step) % len(variances)
                        error, variance = residuals[t, r], own_variance(tables, variances[r], t)
                        if asked[kind, t, r] or (r == own and kind == FROM_EARLIER_TOO):
                            mean, explained = _explain(experts, blocks, t, r, mixed, row, projected)
                            error, variance = error - mean, variance - explained
                        found[kind, 0, t, r], found[kind, 1, t, r] = error, variance
                    if kind == FROM_EARLIER_TOO:
                        add_member(blocks, own, t, projected, found[kind, 0, t, own], found[kind, 1, t, own])
            start = stop


@compiled_leaf
def _explain(
    experts: ExpertState, blocks: Blocks, t: int, r: int, mixed: np.ndarray, row: np.ndarray, projected: np.ndarray
) -> tuple[float, float]:
    """kᵀC⁻¹e and kᵀC⁻¹k, between frame t and expert r's members. It leaves C⁻¹k in `projected`."""
    members, mean, explained = blocks.members[r, : blocks.size[r]], 0.0, 0.0
    low, high = position_range(experts.tables, members)
    mix_positions(experts.tables, experts.variances[r], t, min(low, high), high, mixed)
    covariance_row(experts.tables, mixed, t, members, row)
    multiply(blocks, r, row, projected)
    for j in range(len(members)):
        mean += row[j] * blocks.solved[r, j]
        explained += row[j] * projected[j]
    return mean, explained

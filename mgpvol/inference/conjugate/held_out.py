"""Each frame's prediction by every expert, from frames other than itself."""

import numpy as np

from mgpvol.backbone.compiled import compiled_in_place, compiled_leaf
from mgpvol.inference.conjugate.blocks import (
    Blocks,
    Room,
    add_member,
    block_of,
    build_blocks,
    explained_variance,
    predicted_mean,
    remove_member,
    slot_of,
)
from mgpvol.inference.conjugate.expert_state import ExpertState
from mgpvol.inference.conjugate.tables import own_variance

FROM_OTHER_GROUPS, FROM_EARLIER_TOO = 0, 1


def held_out(experts: ExpertState, assignment: np.ndarray, links: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Errors and variances, noise included, as (2 kinds of prediction, errors and variances, frames, experts).

    The first kind knows the other groups. The second also knows the earlier frames of the frame's own group, so that
    its densities multiply to the group's. Where the mask `asked` of (kinds, frames, experts) is False, an expert's
    frames are ignored, which saves their quadratic cost.
    """
    found = np.empty((2, 2, *experts.residuals.shape))
    if not experts.has_kernels:
        found[:] = experts.residuals, experts.noise()
        return found
    room, joined = Room.of(experts.tables), links.copy()
    joined[experts.spans.bounds[:-1]] = False  # No kernel joins two spans, so each is a group of its own.
    for start, stop in experts.spans.batches():
        blocks = build_blocks(experts, assignment, start, stop)
        bounds = np.r_[start + np.flatnonzero(~joined[start:stop]), stop]
        _predict_groups(experts, blocks, assignment, bounds, asked, room, found)
    return found


@compiled_in_place
def _predict_groups(
    experts: ExpertState,
    blocks: Blocks,
    assignment: np.ndarray,
    bounds: np.ndarray,
    asked: np.ndarray,
    room: Room,
    found: np.ndarray,
) -> None:
    """Take each group out of the experts' blocks, and put it back a frame at a time."""
    for group in range(len(bounds) - 1):
        start, stop = bounds[group], bounds[group + 1]
        for t in range(start, stop):
            b = block_of(experts, blocks, t, assignment[t])
            remove_member(blocks, b, slot_of(blocks, b, t), room.row)
        for t in range(start, stop):
            for r in range(len(experts.variances)):
                _predict(experts, blocks, t, r, asked[FROM_OTHER_GROUPS, t, r], room, found[FROM_OTHER_GROUPS])
        for t in range(start, stop):
            own, in_turn = assignment[t], found[FROM_EARLIER_TOO]
            for step in range(1, len(experts.variances) + 1):  # Its own expert comes last, and stays in the room.
                r = (own + step) % len(experts.variances)
                _predict(experts, blocks, t, r, asked[FROM_EARLIER_TOO, t, r] or r == own, room, in_turn)
            b = block_of(experts, blocks, t, own)
            add_member(blocks, b, t, room.projected, in_turn[0, t, own], in_turn[1, t, own])


@compiled_leaf
def _predict(
    experts: ExpertState, blocks: Blocks, t: int, r: int, from_members: bool, room: Room, found: np.ndarray
) -> None:
    """Write the error and the variance of expert r's prediction for frame t."""
    error, variance = experts.residuals[t, r], own_variance(experts.tables, experts.variances[r], t)
    if from_members:
        error -= predicted_mean(experts, blocks, t, r, room)
        variance -= explained_variance(blocks, block_of(experts, blocks, t, r), room)
    found[0, t, r], found[1, t, r] = error, variance

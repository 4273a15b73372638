"""Metropolis-Hastings moves of many frames at once, which smooth experts resist one frame at a time.

Each `threshold` is the log of a uniform number, which a move's gain in log probability has to beat.
"""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.inference.conjugate.lapack import solve
from mgpvol.inference.conjugate.statistics import ExpertState, log_normal
from mgpvol.inference.conjugate.tables import factorise, members_of, new_mixed, own_variance
from mgpvol.mixture.gates.sampler import NO_EXPERT, Scorer


class _Trade(NamedTuple):
    """A `proposal` that differs from the assignments only from start to stop, and only in two experts' frames."""

    proposal: np.ndarray
    start: int
    stop: int
    first: int
    second: int


@compiled
def swap_runs(
    experts: ExpertState, gate: Scorer, assignment: np.ndarray, runs: np.ndarray, thresholds: np.ndarray
) -> int:
    """For each row (start, stop, anchor, step), offer to exchange two experts within the frames start:stop.

    They are the anchor frame's expert and the one `step` places on, so the reverse offer is just as likely.
    Return the number of offers taken.
    """
    accepted, proposal = 0, assignment.copy()
    for k in range(len(runs)):
        start, stop, anchor, step = runs[k]
        first = assignment[anchor]
        second = (first + step) % len(experts.variances)
        for t in range(start, stop):
            if assignment[t] == first or assignment[t] == second:
                proposal[t] = first + second - assignment[t]
        accepted += _judge(experts, gate, assignment, _Trade(proposal, start, stop, first, second), thresholds[k])
    return accepted


@compiled
def split_or_merge(
    experts: ExpertState,
    gate: Scorer,
    assignment: np.ndarray,
    shuffled: np.ndarray,
    uniform: np.ndarray,
    threshold: float,
) -> bool:
    """Offer to split the expert of the first two `shuffled` frames if they share one, and else to merge theirs.

    A split deals the expert's other frames, in shuffled order, between it and an empty expert. A merge is weighed
    by the chance that such a deal would undo it. `uniform` holds a random number for each frame.
    """
    first, second = assignment[shuffled[0]], assignment[shuffled[1]]
    empty, splitting = _empty_experts(assignment, len(experts.variances)), first == second
    if splitting:
        if len(empty) == 0:
            return False
        second = empty[int(uniform[0] * len(empty))]
    log_deal = -np.log(len(empty) if splitting else len(empty) + 1)
    proposal, dealt, scores = assignment.copy(), gate.clone(), np.empty(len(experts.variances))
    for t in shuffled:
        if assignment[t] == first or assignment[t] == second:
            dealt.count_frame(t, assignment[t], -1)
    for k, t in enumerate(shuffled):
        if assignment[t] != first and assignment[t] != second:
            continue
        to_second = k == 1  # The first two frames found the two experts.
        if k > 1:
            dealt.score_experts(assignment, t, NO_EXPERT, scores)
            for r in (first, second):
                scores[r] += log_normal(experts.residuals[t, r], own_variance(experts.tables, experts.variances[r], t))
            log_odds = scores[second] - scores[first]
            to_second = uniform[k] * (1 + np.exp(-log_odds)) < 1 if splitting else assignment[t] == second
            against = -log_odds if to_second else log_odds
            log_deal -= max(against, 0.0) + np.log1p(np.exp(-abs(against)))  # np.logaddexp is slow to compile.
        dealt.count_frame(t, second if to_second else first, 1)
        proposal[t] = second if splitting and to_second else first
    threshold += log_deal if splitting else -log_deal
    return _judge(experts, gate, assignment, _Trade(proposal, 0, len(assignment), first, second), threshold)


@compiled
def _empty_experts(assignment: np.ndarray, experts: int) -> np.ndarray:
    is_empty = np.ones(experts, np.bool_)
    for expert in assignment:
        is_empty[expert] = False
    return np.nonzero(is_empty)[0]


@compiled
def _judge(experts: ExpertState, gate: Scorer, assignment: np.ndarray, trade: _Trade, threshold: float) -> bool:
    """Make the trade if it raises the log joint by more than the threshold. Either way the proposal is then reset."""
    proposal, start, stop, first, second = trade
    tried = gate.clone()
    _count_moves(tried, assignment, trade)
    gain = tried.log_joint(proposal, start, stop) - gate.log_joint(assignment, start, stop)
    for r in (first, second):
        gain += _log_likelihood(experts, proposal, r, start, stop) - _log_likelihood(
            experts, assignment, r, start, stop
        )
    accepted = gain > threshold
    if accepted:
        _count_moves(gate, assignment, trade)
    for t in range(start, stop):
        assignment[t] = proposal[t] = proposal[t] if accepted else assignment[t]
    return accepted


@compiled_leaf
def _count_moves(gate: Scorer, assignment: np.ndarray, trade: _Trade) -> None:
    for t in range(trade.start, trade.stop):
        if trade.proposal[t] != assignment[t]:
            gate.count_frame(t, assignment[t], -1)
            gate.count_frame(t, trade.proposal[t], 1)


@compiled
def _log_likelihood(experts: ExpertState, assignment: np.ndarray, expert: int, start: int, stop: int) -> float:
    """Of one expert, over the spans that hold the frames from start to stop, up to a constant for each frame."""
    bounds, mixed, total = experts.spans.bounds, new_mixed(experts.tables), 0.0
    span = np.searchsorted(bounds, start, side="right") - 1
    while bounds[span] < stop:
        members = members_of(experts.spans.order[bounds[span] : bounds[span + 1]], assignment, expert)
        if len(members):
            factor, log_determinant = factorise(experts.tables, experts.variances[expert], members, mixed)
            whitened = np.empty((len(members), 1))
            for i in range(len(members)):
                whitened[i, 0] = experts.residuals[members[i], expert]
            solve(factor, whitened, False)
            total -= 0.5 * log_determinant
            for i in range(len(members)):
                total -= 0.5 * whitened[i, 0] ** 2
        span += 1
    return total

"""Metropolis-Hastings moves of many frames at once, which smooth experts resist one frame at a time."""

import numpy as np

from mgpvol.backbone.compiled import compiled
from mgpvol.inference.gating import Gates, copy_gates, gate_log_joint, gate_scores, shift_gate, sticky_bonus
from mgpvol.inference.lapack import solve
from mgpvol.inference.sweep import Target, log_normal
from mgpvol.inference.tables import factorise, members_of, new_mixed, own_variance


@compiled
def swap_runs(target: Target, gates: Gates, assignment: np.ndarray, runs: np.ndarray, thresholds: np.ndarray) -> int:
    """For each row (start, stop, anchor, step), offer to exchange two experts within the frames start:stop.

    They are the anchor frame's expert and the one `step` places on, so the reverse offer is just as likely.
    Return the number of offers taken.
    """
    accepted, proposal = 0, assignment.copy()
    for k in range(len(runs)):
        start, stop, first = runs[k, 0], runs[k, 1], assignment[runs[k, 2]]
        second = (first + runs[k, 3]) % len(gates.size)
        for t in range(start, stop):
            if assignment[t] == first or assignment[t] == second:
                proposal[t] = first + second - assignment[t]
        accepted += _judge(target, gates, assignment, proposal, start, stop, first, second, thresholds[k])
    return accepted


@compiled
def split_or_merge(
    target: Target, gates: Gates, assignment: np.ndarray, shuffled: np.ndarray, uniform: np.ndarray, threshold: float
) -> bool:
    """Offer to split the expert of the first two `shuffled` frames if they share one, and else to merge theirs.

    A split deals the expert's other frames, in shuffled order, between it and an empty expert. A merge is weighed
    by the chance that such a deal would undo it.
    """
    first, second, empty = assignment[shuffled[0]], assignment[shuffled[1]], np.nonzero(gates.size == 0)[0]
    splitting = first == second
    if splitting:
        if len(empty) == 0:
            return False
        second = empty[int(uniform[0] * len(empty))]
    log_deal = -np.log(len(empty) if splitting else len(empty) + 1)
    proposal, dealt = assignment.copy(), copy_gates(gates)
    scores, scratch = np.empty(len(gates.size)), np.empty(target.prior.inputs.shape[1])
    for t in shuffled:
        if assignment[t] == first or assignment[t] == second:
            shift_gate(target.prior, dealt, t, assignment[t], -1, scratch)
    for k, t in enumerate(shuffled):
        if assignment[t] != first and assignment[t] != second:
            continue
        to_second = k == 1
        if k > 1:
            gate_scores(target.prior, dealt, t, -1, scores)
            for r in (first, second):
                scores[r] += log_normal(target.residuals[t, r], own_variance(target.tables, target.variances[r], t))
            log_odds = scores[second] - scores[first]
            to_second = uniform[k] * (1 + np.exp(-log_odds)) < 1 if splitting else assignment[t] == second
            log_deal -= np.logaddexp(0.0, -log_odds if to_second else log_odds)
        shift_gate(target.prior, dealt, t, second if to_second else first, 1, scratch)
        proposal[t] = second if splitting and to_second else first
    threshold += log_deal if splitting else -log_deal
    return _judge(target, gates, assignment, proposal, 0, len(assignment), first, second, threshold)


@compiled
def _judge(
    target: Target,
    gates: Gates,
    assignment: np.ndarray,
    proposal: np.ndarray,
    start: int,
    stop: int,
    first: int,
    second: int,
    threshold: float,
) -> bool:
    """Take the proposal if it raises the log joint by more than the threshold, and else reset it.

    It differs from `assignment` only from start to stop, by trading frames between two experts.
    """
    prior, moved, scratch = target.prior, copy_gates(gates), np.empty(target.prior.inputs.shape[1])
    for t in range(start, stop):
        if proposal[t] != assignment[t]:
            shift_gate(prior, moved, t, assignment[t], -1, scratch)
            shift_gate(prior, moved, t, proposal[t], 1, scratch)
    gain = gate_log_joint(prior, moved) + sticky_bonus(prior, proposal, start, stop)
    gain -= gate_log_joint(prior, gates) + sticky_bonus(prior, assignment, start, stop)
    for r in (first, second):
        gain += _log_likelihood(target, proposal, r, start, stop) - _log_likelihood(target, assignment, r, start, stop)
    accepted = gain > threshold
    for t in range(start, stop):
        if accepted and proposal[t] != assignment[t]:
            shift_gate(prior, gates, t, assignment[t], -1, scratch)
            shift_gate(prior, gates, t, proposal[t], 1, scratch)
            assignment[t] = proposal[t]
        proposal[t] = assignment[t]
    return accepted


@compiled
def _log_likelihood(target: Target, assignment: np.ndarray, expert: int, start: int, stop: int) -> float:
    """Of one expert, over the spans that hold the frames from start to stop, up to a constant for each frame."""
    bounds, mixed, total = target.spans.bounds, new_mixed(target.tables), 0.0
    span = np.searchsorted(bounds, start, side="right") - 1
    while bounds[span] < stop:
        members = members_of(target.spans.order[bounds[span] : bounds[span + 1]], assignment, expert)
        if len(members):
            factor, log_determinant = factorise(target.tables, target.variances[expert], members, mixed)
            whitened = np.empty((len(members), 1))
            for i in range(len(members)):
                whitened[i, 0] = target.residuals[members[i], expert]
            solve(factor, whitened, False)
            total -= 0.5 * log_determinant
            for i in range(len(members)):
                total -= 0.5 * whitened[i, 0] ** 2
        span += 1
    return total

"""Metropolis-Hastings moves of many frames at once, which smooth experts resist one frame at a time.

Each `threshold` is the log of a uniform number, which a move's gain in log probability has to beat.
"""

import math

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_in_place, inlined
from mgpvol.inference.conjugate.expert_state import ExpertState, log_normal
from mgpvol.inference.conjugate.lapack import solve
from mgpvol.inference.conjugate.tables import factorise, members_of, new_mixed, own_variance
from mgpvol.mixture.gates.sampler import NO_EXPERT, Scorer, move_frame


def swap_runs(
    experts: ExpertState, gate: Scorer, assignment: np.ndarray, runs: np.ndarray, thresholds: np.ndarray
) -> int:
    """For each row (start, stop, anchor, step), offer to exchange two experts within the frames start:stop.

    They are the anchor frame's expert and the one `step` places on, so the reverse offer is just as likely.
    Return the number of offers taken.
    """
    return _exchange(experts, gate, assignment, np.ones(len(assignment), bool), runs, thresholds)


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
    R, first, second = len(experts.variances), assignment[shuffled[0]], assignment[shuffled[1]]
    (empty,), splitting = (np.bincount(assignment, minlength=R) == 0).nonzero(), first == second
    if splitting:
        if len(empty) == 0:
            return False
        second = empty[int(uniform[0] * len(empty))]
    to_second = assignment == second
    log_deal = _deal(experts, gate.clone(), assignment, shuffled, uniform, (first, second), to_second, np.empty(R))
    threshold += log_deal - math.log(len(empty)) if splitting else math.log(len(empty) + 1) - log_deal
    everywhere = np.array([[0, len(assignment), shuffled[0], (second - first) % R]])
    return bool(_exchange(experts, gate, assignment, to_second, everywhere, np.array([threshold])))


@compiled_in_place
def _deal(
    experts: ExpertState,
    dealt: Scorer,
    assignment: np.ndarray,
    shuffled: np.ndarray,
    uniform: np.ndarray,
    pair: tuple[int, int],
    to_second: np.ndarray,
    scores: np.ndarray,
) -> float:
    """The log probability of dealing the pair's frames as `to_second` says, which for a split is drawn here.

    The scorer is used up, and `scores` is scratch space.
    """
    (first, second), splitting, log_deal = pair, not to_second[shuffled[1]], 0.0
    for t in shuffled:
        if assignment[t] == first or assignment[t] == second:
            dealt.count_frame(t, assignment[t], -1)
    to_second[shuffled[1]] = True  # The first two frames found the two experts.
    for k in range(len(shuffled)):
        t = shuffled[k]
        if assignment[t] != first and assignment[t] != second:
            continue
        if k > 1:
            dealt.score_experts(assignment, t, NO_EXPERT, scores)
            for r in pair:
                scores[r] += log_normal(experts.residuals[t, r], own_variance(experts.tables, experts.variances[r], t))
            log_odds = scores[second] - scores[first]
            if splitting:
                to_second[t] = uniform[k] * (1 + np.exp(-log_odds)) < 1
            against = -log_odds if to_second[t] else log_odds
            log_deal -= max(against, 0.0) + np.log1p(np.exp(-abs(against)))  # np.logaddexp is slow to compile.
        dealt.count_frame(t, second if to_second[t] else first, 1)
    return log_deal


@compiled
def _exchange(
    experts: ExpertState,
    gate: Scorer,
    assignment: np.ndarray,
    movable: np.ndarray,
    runs: np.ndarray,
    thresholds: np.ndarray,
) -> int:
    """`swap_runs`, of the `movable` frames alone. Each trade is made if it raises the log joint by its threshold."""
    accepted, proposal = 0, assignment.copy()
    for k in range(len(runs)):
        start, stop, first = runs[k, 0], runs[k, 1], assignment[runs[k, 2]]
        second, tried = (first + runs[k, 3]) % len(experts.variances), gate.clone()
        for t in range(start, stop):
            if movable[t] and (assignment[t] == first or assignment[t] == second):
                proposal[t] = first + second - assignment[t]
                move_frame(tried, t, assignment[t], proposal[t])
        gain = tried.log_joint(proposal, start, stop) - gate.log_joint(assignment, start, stop)
        for r in (first, second):
            for sign, state in ((1, proposal), (-1, assignment)):
                gain += sign * _log_likelihood(experts, state, r, start, stop)
        accepted += gain > thresholds[k]
        for t in range(start, stop):
            if gain > thresholds[k] and proposal[t] != assignment[t]:
                move_frame(gate, t, assignment[t], proposal[t])
                assignment[t] = proposal[t]
            proposal[t] = assignment[t]
    return accepted


@inlined
def _log_likelihood(experts: ExpertState, assignment: np.ndarray, expert: int, start: int, stop: int) -> float:
    """Of one expert, over the spans that hold the frames from start to stop, up to a constant for each frame."""
    spans, mixed, total = experts.spans, new_mixed(experts.tables), 0.0
    for span in range(spans.of_frame[start], spans.of_frame[stop - 1] + 1):
        members = members_of(spans.order[spans.bounds[span] : spans.bounds[span + 1]], assignment, expert)
        if len(members):
            factor, log_determinant = factorise(experts.tables, experts.variances[expert], members, mixed)
            whitened = np.empty((len(members), 1))
            for i in range(len(members)):
                whitened[i, 0] = experts.residuals[members[i], expert]
            solve(factor, whitened, False)
            total -= 0.5 * log_determinant
            for i in range(len(members)):
                total -= 0.5 * whitened[i, 0] ** 2
    return total

"""The cheapest sequence of states, where every change of state has the same price."""

from itertools import pairwise

import numpy as np


def cheapest_states(costs: np.ndarray, change_cost: float) -> np.ndarray:
    """The state at each step, by Viterbi's algorithm, from `costs` of shape (steps, states).

    With one price for all changes, a step takes time in proportion to the states. `librosa.sequence.viterbi` finds the
    same path in their square, and has to be compiled first.
    """
    totals = costs.copy()  # Each row becomes the cost of ending in each state, above that of the cheapest.
    for before, row in pairwise(totals):
        before -= before.min()
        row += np.minimum(before, change_cost)
    states = np.empty(len(totals), int)
    state = totals[-1].argmin()
    for step in reversed(range(len(totals))):
        if step < len(totals) - 1 and totals[step, state] > change_cost:
            state = totals[step].argmin()
        states[step] = state
    return states

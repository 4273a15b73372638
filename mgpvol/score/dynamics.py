"""Written dynamics as numbers: steps from mf."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

LEVELS = {"mp": -1, "mf": 0, **{"p" * n: -1 - n for n in range(1, 7)}, **{"f" * n: n for n in range(1, 7)}}
HAIRPINS = {"crescendo": 1, "diminuendo": -1}
MARK_WITHIN = 1.0  # Quarters after a hairpin in which a mark says where it leads.
SLACK = 1e-6


class _Ramp(NamedTuple):
    start: float
    end: float
    before: float
    after: float


class WrittenDynamics:
    """The level through a part, from (quarter, sign) pairs. A sign is a mark, a kind of hairpin, or "stop".

    A hairpin leads to the mark at its end, or else moves by one step. Before the first sign the level is NaN.
    """

    def __init__(self, signs: Iterable[tuple[float, str]]) -> None:
        signs = sorted(signs, key=lambda sign: (sign[0], sign[1] in HAIRPINS))
        marks = [(at, LEVELS[sign]) for at, sign in signs if sign in LEVELS]
        stops = [at for at, sign in signs if sign == "stop"]
        self._ramps = [_Ramp(-math.inf, -math.inf, math.nan, math.nan)]
        for at, sign in signs:
            if sign in LEVELS:
                self._ramps.append(_Ramp(at, at, LEVELS[sign], LEVELS[sign]))
            elif sign in HAIRPINS and (stop := bisect_right(stops, at)) < len(stops):
                end, direction = stops[stop], HAIRPINS[sign]
                before = self._ramps[-1].after if len(self._ramps) > 1 else LEVELS["mf"]
                following = bisect_left(marks, (end - SLACK,))
                place, goal = marks[following] if following < len(marks) else (math.inf, 0)
                leads_there = place <= end + MARK_WITHIN and (goal - before) * direction > 0
                self._ramps.append(_Ramp(at, end, before, goal if leads_there else before + direction))

    def at(self, quarter: float, length: float) -> float:
        """A note's level: what is in force at its start, taken at its middle."""
        start, end, before, after = self._ramps[bisect_right(self._ramps, (quarter + SLACK,)) - 1]
        middle = quarter + length / 2
        return after if middle >= end else before + (after - before) * (middle - start) / (end - start)

"""Written dynamics as numbers: steps from mf."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MOST_LETTERS = 6  # MusicXML goes as far as pppppp and ffffff.
LEVELS = {
    "mp": -1,
    "mf": 0,
    **{"p" * count: -1 - count for count in range(1, MOST_LETTERS + 1)},
    **{"f" * count: count for count in range(1, MOST_LETTERS + 1)},
}
HAIRPINS = {"crescendo": 1, "diminuendo": -1}
MARK_WITHIN = 1.0  # Quarters after a hairpin in which a mark says where it leads.
ROUNDING = 1e-6  # Quarters within which two places are the same.


class _Ramp(NamedTuple):
    """The level moves from `before` to `after` between two places in quarters. At a mark it does so at once."""

    start: float
    end: float
    before: float
    after: float


class WrittenDynamics:
    """The level through a part, from (quarter, sign) pairs. A sign is a mark, a kind of hairpin, or "stop".

    A hairpin leads to the mark at its end, or else moves by one step. Before the first sign the level is NaN.
    """

    def __init__(self, signs: Iterable[tuple[float, str]]) -> None:
        signs = sorted(signs, key=lambda sign: (sign[0], sign[1] in HAIRPINS))  # A hairpin starts from its mark.
        marks = [(quarter, LEVELS[sign]) for quarter, sign in signs if sign in LEVELS]
        stops = [quarter for quarter, sign in signs if sign == "stop"]
        self._ramps = [_Ramp(-math.inf, -math.inf, math.nan, math.nan)]
        for quarter, sign in signs:
            next_stop = bisect_right(stops, quarter)
            if sign in LEVELS:
                self._ramps.append(_Ramp(quarter, quarter, LEVELS[sign], LEVELS[sign]))
            elif sign in HAIRPINS and next_stop < len(stops):
                before = self._ramps[-1].after if len(self._ramps) > 1 else LEVELS["mf"]
                after = _level_after_hairpin(before, HAIRPINS[sign], stops[next_stop], marks)
                self._ramps.append(_Ramp(quarter, stops[next_stop], before, after))

    def at(self, quarter: float, length: float) -> float:
        """The level of a note that lasts `length` quarters: what is in force at its start, taken at its middle."""
        ramp = self._ramps[bisect_right(self._ramps, (quarter + ROUNDING,)) - 1]
        middle = quarter + length / 2
        if middle >= ramp.end or ramp.end == ramp.start:
            return ramp.after
        progress = (middle - ramp.start) / (ramp.end - ramp.start)
        return ramp.before + progress * (ramp.after - ramp.before)


def _level_after_hairpin(before: float, direction: int, end: float, marks: Sequence[tuple[float, int]]) -> float:
    following = bisect_left(marks, (end - ROUNDING,))
    if following < len(marks):
        quarter, level = marks[following]
        if quarter <= end + MARK_WITHIN and (level - before) * direction > 0:
            return level
    return before + direction

"""Where a score's bars lie."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

COMMON_TIME = 4.0  # Quarters in a bar, where no time signature is given.
UNITS, MOST_BEATS = (4, 8, 16, 32), 255  # Of a time signature, in both MIDI and OpenUtau.


class Signature(NamedTuple):
    """So many `beats` of a `unit`, as 3 and 4, from a `start` in quarters that has so many `bars` before it."""

    bars: int
    start: float
    beats: int
    unit: int


class Run(NamedTuple):
    """So many `bars` of one `length` from a `start`, both in quarters. The first of them has this `number`."""

    number: float
    start: float
    length: float
    bars: float = 1


@dataclass(frozen=True)
class Bars:
    """The bars in the order that they are played, so that a repeated one comes more than once."""

    runs: Sequence[Run] = (Run(1, 0.0, COMMON_TIME, math.inf),)

    @classmethod
    def changing_at_bars(cls, lengths: Iterable[tuple[float, float]]) -> Bars:
        """From the (bars before it, quarters in a bar) of each time signature."""
        changes, runs, start = _in_order(lengths), [], 0.0
        for (before, length), (until, _) in zip(changes, [*changes[1:], (math.inf, 0)], strict=True):
            runs.append(Run(before + 1, start, length, until - before))
            start += (until - before) * length
        return cls(runs)

    @classmethod
    def changing_at_quarters(cls, lengths: Iterable[tuple[float, float]]) -> Bars:
        """From the (quarters before it, quarters in a bar) of each time signature, which always starts a bar."""
        changes, runs, number = _in_order(lengths), [], 1
        for (start, length), (end, _) in pairwise(changes):
            whole, rest = divmod(end - start, length)
            runs.append(Run(number, start, length, whole))
            number += int(whole)
            if rest:
                runs.append(Run(number, end - rest, rest))
                number += 1
        return cls([*runs, Run(number, *changes[-1], math.inf)])

    def signatures(self) -> list[Signature]:
        """Time signatures that put the bar lines where these are, up to the first bar that none can describe."""
        found: list[Signature] = []
        bars_before = 0.0
        for _, start, length, bars in (run for run in self.runs if run.bars and run.length):
            counts = {unit: round(length * unit / COMMON_TIME, 6) for unit in UNITS}
            fitting = [(int(beats), unit) for unit, beats in counts.items() if beats in range(1, MOST_BEATS + 1)]
            if not fitting:
                break
            if not found or found[-1][2:] != fitting[0]:
                found.append(Signature(round(bars_before), start, *fitting[0]))
            bars_before += bars
        return found or Bars().signatures()

    def quarters(self, first: float, last: float) -> list[tuple[float, float]]:
        """The start and the end of each passage that is in the bars from `first` to `last`, both included."""
        passages: list[tuple[float, float]] = []
        for number, start, length, bars in self.runs:
            skipped, taken = max(first - number, 0), min(last - number + 1, bars)
            if skipped >= taken:
                continue
            begin = start + skipped * length
            if passages and math.isclose(passages[-1][1], begin):
                begin = passages.pop()[0]
            passages.append((begin, start + taken * length))
        return passages


def _in_order(lengths: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """The last signature at a place wins, and one of no length is ignored."""
    by_place = {0.0: COMMON_TIME} | {max(place, 0.0): length for place, length in lengths if length > 0}
    return sorted(by_place.items())

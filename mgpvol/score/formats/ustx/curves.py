"""A clip's curve: whole numbers, joined by straight lines, that are 0 beyond the first and the last."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LONGEST_STRIDE = 64  # Every so many values start as corners, which keeps the search for the others short.


class Polyline(NamedTuple):
    """The corners' `ticks`, in order and from the project's start, and their `values`."""

    ticks: np.ndarray
    values: np.ndarray

    @classmethod
    def joined(cls, pieces: Sequence[Polyline]) -> Polyline:
        """One curve of consecutive ones, which may share their ends."""
        ticks, first = np.unique(np.concatenate([piece.ticks for piece in pieces]), return_index=True)
        return cls(ticks, np.concatenate([piece.values for piece in pieces])[first])

    def at(self, ticks: np.ndarray) -> np.ndarray:
        """The curve's value at each tick."""
        if not len(self.ticks):
            return np.zeros(len(ticks))
        return np.interp(ticks, self.ticks, self.values, left=0, right=0)

    def turns(self) -> np.ndarray:
        """The ticks at which it turns: its corners, and those just beyond an end from which it falls to 0."""
        before, after = self.ticks[:1][self.values[:1] != 0] - 1, self.ticks[-1:][self.values[-1:] != 0] + 1
        return np.r_[before, self.ticks, after]

    def amended(self, ticks: np.ndarray, values: np.ndarray, covered: np.ndarray, tolerance: float) -> Polyline:
        """The curve that follows `values` where they are `covered`, and keeps its own corners elsewhere.

        `ticks` are in order, and include its `turns` between the first and the last.
        """
        if not covered.any():
            turns = np.isin(ticks, self.turns())
            return Polyline(ticks[turns], np.rint(values[turns]))
        is_edge = np.diff(covered, prepend=covered[0]) | np.diff(covered, append=covered[-1])
        fixed = is_edge | (~covered & np.isin(ticks, self.turns()))
        first, last = np.flatnonzero(fixed | covered)[[0, -1]]
        fixed[[first, last]] = True
        used = fixed | covered
        corners = _corners(ticks[used], values[used], fixed[used], tolerance)
        return Polyline(ticks[used][corners], np.rint(values[used][corners]))


def _corners(ticks: np.ndarray, values: np.ndarray, fixed: np.ndarray, tolerance: float) -> np.ndarray:
    """Few points through whose rounded values a line stays within `tolerance`, by Douglas and Peucker's splitting."""
    rounded, is_corner = np.rint(values), fixed.copy()
    is_corner[::LONGEST_STRIDE] = True
    while True:
        error = np.abs(np.interp(ticks, ticks[is_corner], rounded[is_corner]) - values)
        if error.max() <= tolerance:
            break
        worst = np.maximum.reduceat(error, np.flatnonzero(is_corner))[np.cumsum(is_corner) - 1]
        is_corner |= (error == worst) & (error > tolerance)
    corners = np.flatnonzero(is_corner)
    changes = np.diff(rounded[corners]) != 0
    return corners[np.append(True, changes) | np.append(changes, True) | fixed[corners]]

"""A song cut into stretches, so that a curve as fine as a project's ticks never has to be held whole."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mgpvol.score.notes import Score

SECONDS = 60.0  # In a stretch, unless a note or a rest is longer.
NEIGHBOURS, MARGIN = 2, 1.0  # The notes, and then the seconds, to either side that a stretch's curve can depend on.


class Stretch(NamedTuple):
    """From `start` up to `end` in seconds. Its curve is worked out over the wider `reach`."""

    start: float
    end: float
    reach: tuple[float, float]


def stretches(score: Score) -> Iterator[Stretch]:
    """They start with a note, but for the first, and cover all time between them."""
    firsts = np.unique(np.searchsorted(score.onset, np.arange(score.onset[0] + SECONDS, score.onset[-1], SECONDS)))
    cuts = score.onset[firsts]
    before = score.onset[np.maximum(firsts - NEIGHBOURS, 0)] - MARGIN
    after = score.offset[np.minimum(firsts + NEIGHBOURS, len(score) - 1)] + MARGIN
    reaches = zip([-np.inf, *before], [*after, np.inf], strict=True)
    return map(Stretch, [-np.inf, *cuts], [*cuts, np.inf], reaches, strict=True)


def between(places: np.ndarray, start: float, end: float) -> slice:
    """The place in some sorted ticks or times of those from `start` up to `end`."""
    return slice(*np.searchsorted(places, [start, end]))


def nearest(places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The index of whichever of some sorted places lies nearest to each `wanted` one."""
    return np.searchsorted((places[:-1] + places[1:]) / 2, wanted)

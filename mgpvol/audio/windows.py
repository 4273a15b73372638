"""Neighbouring frames of a contour: windows around each, and unbroken runs."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(values: np.ndarray, first: int, last: int) -> np.ndarray:
    """For each frame, a row of the values from `first` to `last` frames away. The ends of the contour are held."""
    reach = max(-first, last)
    both_ways = sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)
    return both_ways[:, reach + first : reach + last + 1]


def around(values: np.ndarray, reach: int) -> np.ndarray:
    """(frames, 2 · reach + 1): each frame with `reach` neighbours on either side."""
    return windows(values, -reach, reach)


def runs(mask: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first index, and one past the last, of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)

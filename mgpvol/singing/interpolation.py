"""A contour on every frame, from its values on some."""

import numpy as np

from mgpvol.audio.frames import Frames


def between_steps(values: np.ndarray, known: np.ndarray, frames: Frames) -> np.ndarray:
    """Through the values on the frames that are `known`, by cubics that do not overshoot. A phrase's ends are held.

    These are Fritsch and Butland's cubics. SciPy has them too, but its import would take longer than a performance.
    """
    knots = np.flatnonzero(known)
    heights = values[knots]
    rises = np.diff(heights, append=heights[-1])
    rises[:-1] *= np.diff(frames.number[knots]) == np.diff(knots)  # Nothing leads across a rest.
    # The slope at a knot is the harmonic mean of the rises on either side, or level where the contour turns.
    before = np.r_[0, rises[:-1]]
    slopes = np.divide(2 * before * rises, before + rises, out=np.zeros(len(knots)), where=before * rises > 0)
    at_next = np.r_[slopes[1:], 0]

    phrase = np.cumsum(np.diff(frames.number, prepend=-2) > 1)
    last = np.maximum(np.cumsum(known) - 1, 0)
    last = np.minimum(last + (phrase[knots[last]] < phrase), len(knots) - 1)
    share = ((np.arange(len(frames)) - knots[last]) / np.diff(knots, append=len(frames))[last]).clip(0, 1)
    cubic, square = slopes + at_next - 2 * rises, 3 * rises - 2 * slopes - at_next
    return heights[last] + share * (slopes[last] + share * (square[last] + share * cubic[last]))

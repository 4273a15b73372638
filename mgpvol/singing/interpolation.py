"""A contour on every frame, from its values on some."""

import numpy as np

from mgpvol.audio.frames import Frames


def between_steps(values: np.ndarray, knots: np.ndarray, frames: Frames) -> np.ndarray:
    """Through the values at the frames `knots`, by cubics that do not overshoot. A phrase's ends are held."""
    from scipy.interpolate import PchipInterpolator  # Slow to import, and only takes need it.

    if len(knots) == 1:
        return np.full(len(frames), values[0])
    phrase, places = np.cumsum(np.diff(frames.number, prepend=-2) > 1), np.arange(len(frames))
    after = np.searchsorted(knots, places).clip(1, len(knots) - 1)
    left, right = knots[after - 1], knots[after]
    places = np.where(phrase[left] != phrase, right, np.where(phrase[right] != phrase, left, places))
    return PchipInterpolator(knots, values)(places.clip(knots[0], knots[-1]))

"""Between amplitudes and dB."""

import numpy as np
from numpy.typing import ArrayLike

NEPERS = np.log(10) / 20  # In a dB.


def amplitude(db: ArrayLike) -> np.ndarray:
    """The factor that a gain in dB stands for."""
    return np.exp(NEPERS * np.asarray(db))


def decibels(factor: ArrayLike) -> np.ndarray:
    """The inverse of `amplitude`. Nothing lies below 0, which is taken as the least positive number."""
    return np.log(np.maximum(factor, np.finfo(float).tiny)) / NEPERS

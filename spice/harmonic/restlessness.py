"""Telling speech from song by its contour: speech never holds a pitch, and its voiced stretches are short."""

import numpy as np

LONGEST_STEP = 0.3  # Semitones a frame.
SYLLABLE, PHRASE = 8, 55  # Frames either side.
RESTLESS_FRAMES = SYLLABLE + PHRASE  # No result depends on a frame further away.
RESTLESS = 1.2  # Nearly nine tenths of read speech lies above this, and a twentieth of singing.


def restlessness(pitch: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """From 0 on a held note to 2 where the pitch keeps moving and breaking off, averaged over a phrase."""
    moving = np.minimum(np.abs(np.gradient(pitch)) / LONGEST_STEP, 1)
    broken = 1 - _running_mean(confidence, SYLLABLE) ** 4
    return _running_mean((moving + broken) * confidence, PHRASE) / (_running_mean(confidence, PHRASE) + 1e-9)


def _running_mean(values: np.ndarray, reach: int) -> np.ndarray:
    return np.convolve(values, np.full(2 * reach + 1, 1 / (2 * reach + 1)))[reach:-reach]

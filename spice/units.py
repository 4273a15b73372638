"""The rate at which audio is analysed, and transposing it."""

import numpy as np
import soxr

RATE = 16000


def speed(semitones: float) -> float:
    """How much faster audio must play to sound this much higher."""
    return 2 ** (semitones / 12)


def transpose(audio: np.ndarray, semitones: float) -> np.ndarray:
    """Shift pitch as a tape does, which also divides all times by `speed(semitones)`."""
    return soxr.resample(audio, RATE * speed(semitones), RATE)


def excerpt(values: np.ndarray, start: int, length: int, fill: float = 0) -> np.ndarray:
    """A float32 slice that may reach past either end."""
    piece = np.full(length, fill, np.float32)
    inside = values[max(start, 0) : max(start + length, 0)]
    piece[max(-start, 0) :][: len(inside)] = inside
    return piece

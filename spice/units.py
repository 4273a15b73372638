"""The rate at which audio is analysed, and cutting and transposing audio at that rate."""

import numpy as np
import soxr

RATE = 16000  # Hz. It holds every harmonic that helps to find a pitch, and the highest fundamental with room to spare.


def speed(semitones: float) -> float:
    """How much faster audio must play to sound this much higher."""
    return 2 ** (semitones / 12)


def transpose(audio: np.ndarray, semitones: float) -> np.ndarray:
    """Shift pitch as a tape does, which also divides all times by `speed(semitones)`."""
    return soxr.resample(audio, RATE * speed(semitones), RATE)


def nearby(values: np.ndarray, reach: int) -> np.ndarray:
    """(len(values), 2·reach + 1): a view of those within `reach` of each, with the ends repeated."""
    return stretches(values.take(np.arange(-reach, len(values) + reach), mode="clip"), 2 * reach + 1)


def stretches(values: np.ndarray, length: int) -> np.ndarray:
    """A view whose row i is `values[i : i + length]`, of contiguous values. NumPy's own takes ten times as long."""
    return np.ndarray((len(values) - length + 1, length), values.dtype, values, strides=2 * values.strides)


def excerpt(values: np.ndarray, start: int, length: int, fill: float = 0) -> np.ndarray:
    """`values[start : start + length]` as float32, with `fill` where that reaches past either end."""
    piece = np.empty((length, *values.shape[1:]), np.float32)
    inside = values[max(start, 0) : max(start + length, 0)]
    begin = max(-start, 0)
    end = begin + len(inside)
    piece[:begin], piece[begin:end], piece[end:] = fill, inside, fill
    return piece

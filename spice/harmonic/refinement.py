"""From the network's pitch, good to a few tens of cents, to the instantaneous frequency of its harmonics."""

import numpy as np
import torch

from spice.units import RATE, to_hertz, to_pitch

SIZE = 1024
SHORTEST = 576
PERIODS = 4.5
HARMONICS = np.arange(1, 9)
TOLERANCE = 0.5  # Semitones from the network's pitch at which a partial counts for half.

# Hann windows from `SHORTEST` to `SIZE` samples, and their slopes.
_LENGTHS = np.arange(SHORTEST, SIZE + 1, 32)
_ANGLES = np.clip(2 * np.pi * (np.arange(SIZE) - SIZE // 2) / _LENGTHS[:, None], -np.pi, np.pi)
_WINDOWS = np.stack([1 + np.cos(_ANGLES), -np.sin(_ANGLES) * 2 * np.pi / _LENGTHS[:, None]], 1).astype(np.float32)


def refine(audio: np.ndarray, times: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Move each pitch to the weighted mean of the partials that agree with it.

    A partial in bin k has frequency k − Im(X′ₖ / Xₖ)·N/2π, where X′ is the transform under the window's slope.
    """
    hertz = to_hertz(pitch)
    padded = np.pad(audio, (SIZE // 2, SIZE // 2 + 1))
    frames = np.lib.stride_tricks.sliding_window_view(padded, SIZE)[np.rint(times * RATE).astype(int)]
    windowed = _WINDOWS[np.searchsorted(_LENGTHS[:-1], PERIODS * RATE / hertz)]
    windowed *= frames[:, None]
    spectra = torch.fft.rfft(torch.from_numpy(windowed)).numpy()

    expected = hertz[:, None] * HARMONICS * SIZE / RATE
    bins = np.minimum(np.rint(expected).astype(int), SIZE // 2)
    plain, sloped = np.take_along_axis(spectra, bins[:, None], 2).astype(complex).transpose(1, 0, 2)
    power = np.abs(plain) ** 2 + 1e-30
    found = bins - (sloped * plain.conj()).imag / power * SIZE / (2 * np.pi)
    offset = to_pitch(np.maximum(found, 0.1)) - to_pitch(expected)
    weight = np.sqrt(power) / (1 + (offset / TOLERANCE) ** 4)
    return pitch + np.clip((weight * offset).sum(1) / weight.sum(1), -2 * TOLERANCE, 2 * TOLERANCE)

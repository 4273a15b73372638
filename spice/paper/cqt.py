"""Constant-Q magnitudes, at any moments, scaled as librosa scales them."""

from functools import cache

import numpy as np
import soxr
import torch
from torch import Tensor

from spice.units import RATE

LOWEST_HERTZ = 32.70
BINS_PER_OCTAVE = 24
BINS = 190
HOP = 512
FILTER_SCALE = 0.5  # Filters of half the usual length. At full length, 0.3 s for a low voice, they smear every glide.
Q = FILTER_SCALE * (2 ** (2 / BINS_PER_OCTAVE) + 1) / (2 ** (2 / BINS_PER_OCTAVE) - 1)


def cqt(audio: np.ndarray, times: np.ndarray) -> Tensor:
    """(len(times), `BINS`) magnitudes. Each octave down works at half the rate, which keeps its filters short."""
    octaves, rate = [], float(RATE)
    audio = np.pad(audio, (0, HOP))  # So that even one sample survives the halvings.
    for top in range(BINS, 0, -BINS_PER_OCTAVE):
        if LOWEST_HERTZ * 2 ** (top / BINS_PER_OCTAVE) < rate / 8:
            audio, rate = soxr.resample(audio, 2, 1), rate / 2
        filters = _filters(top, rate)
        frames = torch.from_numpy(np.pad(audio, len(filters) // 2)).unfold(0, len(filters), 1)
        real, imaginary = (frames[np.rint(times * rate).astype(int)] @ filters).chunk(2, dim=1)
        octaves.append(torch.hypot(real, imaginary))
    return torch.cat(octaves[::-1], 1)


@cache
def _filters(top: int, rate: float) -> Tensor:
    """Hann-windowed waves of Q cycles for the octave below bin `top`: the cosines, then the sines, as columns."""
    hertz = LOWEST_HERTZ * 2 ** (np.arange(max(top - BINS_PER_OCTAVE, 0), top) / BINS_PER_OCTAVE)
    reach = int(Q * rate / hertz[0] / 2)
    cycles = np.arange(-reach, reach + 1)[:, None] * hertz / rate
    window = np.cos(np.pi * cycles / Q) ** 2 * (np.abs(cycles) < Q / 2)
    waves = window / window.sum(0) * np.sqrt(Q * RATE / hertz) * np.exp(2j * np.pi * cycles)
    return torch.tensor(np.hstack([waves.real, waves.imag]), dtype=torch.float32)

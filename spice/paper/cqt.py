"""Constant-Q magnitudes, at any moments, scaled as librosa scales them.

`librosa.cqt` gives only evenly spaced frames, and takes several times as long on a grid fine enough to stand in.
"""

from functools import cache

import numpy as np
import soxr
import torch
from torch import Tensor

from spice.units import RATE

LOWEST_HERTZ, BINS_PER_OCTAVE, BINS = 32.70, 24, 190  # As published: from C1 to just under half the sample rate.
HOP = 512  # Samples between the frames that training takes, as published.
FILTER_SCALE = 0.5  # Filters of half the usual length. At full length, 0.3 s for a low voice, they smear every glide.
# Cycles in a filter: a bin's frequency over the distance between its neighbours, as librosa defines it.
Q = FILTER_SCALE * (2 ** (2 / BINS_PER_OCTAVE) + 1) / (2 ** (2 / BINS_PER_OCTAVE) - 1)
HALVING_MARGIN = 8  # The rate is halved while it is this many times an octave's top, far from the resampler's edge.


def cqt(audio: np.ndarray, times: np.ndarray) -> Tensor:
    """(len(times), `BINS`) magnitudes at `times` in seconds.

    Each octave down works at half the rate, which keeps its filters short.
    """
    octaves, rate = [], float(RATE)
    audio = np.pad(audio, (0, HOP))  # So that even one sample survives the halvings.
    for top in range(BINS, 0, -BINS_PER_OCTAVE):
        if LOWEST_HERTZ * 2 ** (top / BINS_PER_OCTAVE) < rate / HALVING_MARGIN:
            audio, rate = soxr.resample(audio, 2, 1), rate / 2
        filters = _filters(top, rate)
        every_frame = torch.from_numpy(np.pad(audio, len(filters) // 2)).unfold(0, len(filters), 1)
        frames = every_frame[np.rint(times * rate).astype(int)]
        real, imaginary = (frames @ filters).chunk(2, dim=1)
        octaves.append(torch.hypot(real, imaginary))
    return torch.cat(octaves[::-1], 1)


@cache
def _filters(top: int, rate: float) -> Tensor:
    """Hann-windowed waves of Q cycles for the octave below bin `top`: the cosines, then the sines, as columns."""
    hertz = LOWEST_HERTZ * 2 ** (np.arange(max(top - BINS_PER_OCTAVE, 0), top) / BINS_PER_OCTAVE)
    reach = int(Q * rate / hertz[0] / 2)
    cycles = np.arange(-reach, reach + 1)[:, None] * hertz / rate
    window = np.cos(np.pi * cycles / Q) ** 2 * (np.abs(cycles) < Q / 2)
    full_lengths = Q * RATE / hertz  # In samples at the rate of analysis.
    waves = window / window.sum(0) * np.sqrt(full_lengths) * np.exp(2j * np.pi * cycles)
    return torch.tensor(np.hstack([waves.real, waves.imag]), dtype=torch.float32)

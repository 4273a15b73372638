"""Short-time spectra. `librosa.stft` gives the same, but takes a second to import, and 13 s the first time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def hann(size: int) -> np.ndarray:
    """The periodic Hann window."""
    return np.hanning(size + 1)[:-1]


def magnitudes(samples: np.ndarray, size: int, hop: int) -> np.ndarray:
    """(bins, frames) under a Hann window, for each whole frame of `size` samples that starts at a multiple of `hop`."""
    from scipy.fft import rfft  # Four times as fast as NumPy's, and too slow to import for `hann` alone.

    frames = sliding_window_view(samples, size)[::hop]
    return np.abs(rfft(frames * hann(size).astype(samples.dtype))).T

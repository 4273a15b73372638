"""How nearly frames of a waveform repeat at each lag, and the lag at which they do so best."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch

WINDOW_STEP = 16  # Lengths are rounded to multiples of this, so that the windows can be tabulated.
TAPER = 0.7  # The share of a window that its two cosine flanks take.
# The share of a window over which it averages. Its square gives 0.62, but a peak leans to where the pitch lingers.
EFFECTIVE_LENGTH = 0.59

STRAYING_COST = 2.0  # Clarity that a peak forfeits, per squared period from the expected lag,
MOST_COST = 0.55  # but no more than this, so that a much clearer peak wins from an octave away.


class Search(NamedTuple):
    """Where to look in each frame. All are (frames,) numbers of samples."""

    window: np.ndarray
    expected: np.ndarray  # The lag: one period or a few.
    period: np.ndarray
    shortest: np.ndarray
    longest: np.ndarray

    def of(self, rows: np.ndarray, step: int = 1) -> Search:
        """For these frames only, if they hold every `step`-th sample."""
        return Search(*(samples[rows] / step for samples in self))


def best_lag(frames: np.ndarray, search: Search) -> tuple[np.ndarray, np.ndarray]:
    """The fractional lag and the height of each frame's best peak, or else the expected lag and 0. Spoils `frames`."""
    likeness = _autocorrelation(frames, search.window, int(search.longest.max()) + 1)
    before, here, after = likeness[:, :-2], likeness[:, 1:-1], likeness[:, 2:]
    rows, columns = np.divmod(np.flatnonzero((here > before) & (here >= after)), here.shape[1])
    lags = columns + 1
    straying = np.square((lags - search.expected[rows]) / search.period[rows])
    allowed = (lags > search.shortest[rows]) & (lags < search.longest[rows])
    merit = np.zeros(here.shape, np.float32)
    merit[rows, columns] = (here[rows, columns] - np.minimum(STRAYING_COST * straying, MOST_COST)) * allowed
    best = np.arange(len(frames)), merit.argmax(1)
    found = merit[best] > 0

    # The vertex of a parabola through the peak and its neighbours.
    left, top, right = before[best], here[best], after[best]
    shift = (right - left) / np.maximum(2 * (2 * top - left - right), 1e-9)
    return np.where(found, best[1] + 1 + shift, search.expected), top * found


def averaging_variance(window: np.ndarray, lag: np.ndarray) -> np.ndarray:
    """In samples², of the time over which a peak at this lag, under a window of this length, averages the pitch."""
    # Pairs of samples a lag apart fill the window less about half a lag, and each pair spans a lag itself.
    return ((EFFECTIVE_LENGTH * window - lag / 2) ** 2 + lag**2) / 12


def _autocorrelation(frames: np.ndarray, lengths: np.ndarray, longest: int) -> np.ndarray:
    """(frames, lags 0 to `longest`), under windows of these `lengths`.

    It is divided by the window's own, as in Boersma (1993), so that a periodic sound gives 1 at its period.
    """
    windows, expected = _windows(frames.shape[1])
    steps = np.rint(lengths / WINDOW_STEP).astype(int)
    frames *= windows[steps]
    products = _circular_products(frames)[:, : longest + 1]
    return products / (products[:, :1] * expected[steps, : longest + 1] + np.float32(1e-30))


def _circular_products(frames: np.ndarray) -> np.ndarray:
    """Σₜ xₜ·xₜ₊τ for each row and lag τ, times the row's length. torch's transform is the fastest at hand."""
    spectra = torch.fft.rfft(torch.from_numpy(frames)).numpy()
    spectra *= spectra.conj()
    return torch.fft.irfft(torch.from_numpy(spectra), norm="forward").numpy()


@cache
def _windows(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Tukey windows of 0, 1, 2 … times `WINDOW_STEP` samples amid `size`, and their autocorrelations, from 1 down."""
    halves = np.maximum(np.arange(0, size + 1, WINDOW_STEP), WINDOW_STEP)[:, None] / 2
    from_edge = 1 - np.abs(np.arange(size) - size // 2) / halves
    windows = (np.sin(np.pi / 2 * np.clip(from_edge / TAPER, 0, 1)) ** 2).astype(np.float32)
    products = _circular_products(windows)
    return windows, np.maximum(products / products[:, :1], np.float32(1e-3))

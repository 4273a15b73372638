"""Slow properties of a recording: its offset from zero, and how loud each frame is beside its surroundings."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spice.harmonic.spectrum import HOP, SILENCE

SURROUNDINGS = 100  # Frames either side.
_SMOOTHING = np.hanning(11)


def without_offset(audio: np.ndarray) -> np.ndarray:
    """Subtract the running mean, which would otherwise pass for loudness and for a waveform that repeats."""
    blocks = np.pad(audio, (0, -len(audio) % HOP), "reflect").reshape(-1, HOP)
    means = np.pad(blocks.mean(1, dtype=float), (len(_SMOOTHING) // 2, len(_SMOOTHING) // 2 + 1), "reflect")
    knots = np.convolve(means, _SMOOTHING / _SMOOTHING.sum(), "valid").astype(np.float32)[:, None]
    blocks -= knots[:-1] + np.diff(knots, axis=0) * (np.arange(HOP, dtype=np.float32) / HOP)
    return blocks.ravel()[: len(audio)]


def relative_level(audio: np.ndarray) -> np.ndarray:
    """The level every `HOP` samples in dB, 0 for the loudest nearby. It tells a note from a distant hum."""
    blocks = np.pad(audio, (HOP, 2 * HOP - len(audio) % HOP)).reshape(-1, HOP)
    power = np.einsum("ij,ij->i", blocks, blocks) / HOP
    level = 10 * np.log10(power[:-1] + power[1:] + SILENCE**2)
    return level - sliding_window_view(np.pad(level, SURROUNDINGS, "edge"), 2 * SURROUNDINGS + 1).max(1)

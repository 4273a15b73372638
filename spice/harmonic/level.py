"""How loud each frame is beside its surroundings, which tells a soft note from hum or a neighbour's radio."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spice.harmonic.spectrum import HOP, SILENCE

SURROUNDINGS = 100  # Frames either side.


def relative_level(audio: np.ndarray) -> np.ndarray:
    """The level every `HOP` samples in dB, from 0 for the loudest frame nearby downwards."""
    blocks = np.pad(audio, (HOP, 2 * HOP - len(audio) % HOP)).reshape(-1, HOP)
    power = np.einsum("ij,ij->i", blocks, blocks) / HOP
    level = 10 * np.log10(power[:-1] + power[1:] + SILENCE**2)
    return level - sliding_window_view(np.pad(level, SURROUNDINGS, "edge"), 2 * SURROUNDINGS + 1).max(1)

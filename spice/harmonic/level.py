"""Slow properties of a recording: its offset from zero, and how loud each frame is beside its surroundings."""

import numpy as np

from spice.harmonic.spectrum import HOP, SILENCE
from spice.units import excerpt, nearby

SURROUNDINGS = 100  # Frames either side: 2 s, longer than a breath.
OFFSET_REACH = 5  # Frames either side. The offset then holds nothing above 10 Hz, well below any pitch.


def without_offset(audio: np.ndarray) -> np.ndarray:
    """Subtract the running mean, which would otherwise pass for loudness and for a waveform that repeats."""
    blocks = np.pad(audio, (0, -len(audio) % HOP), "reflect").reshape(-1, HOP)
    means = np.pad(blocks.mean(1, dtype=float), (OFFSET_REACH, OFFSET_REACH + 1), "reflect")
    weights = np.hanning(2 * OFFSET_REACH + 1)
    knots = np.convolve(means, weights / weights.sum(), "valid").astype(np.float32)[:, None]
    ramp = np.arange(HOP, dtype=np.float32) / HOP
    blocks -= knots[:-1] + np.diff(knots, axis=0) * ramp
    return blocks.ravel()[: len(audio)]


def relative_level(audio: np.ndarray) -> np.ndarray:
    """The level every `HOP` samples in dB, 0 for the loudest nearby. It tells a note from a distant hum."""
    blocks = excerpt(audio, -HOP, (len(audio) // HOP + 3) * HOP).reshape(-1, HOP)
    power = np.einsum("ij,ij->i", blocks, blocks) / HOP
    level = 10 * np.log10(power[:-1] + power[1:] + SILENCE**2)  # A frame lies between two blocks.
    return level - nearby(level, SURROUNDINGS).max(1)

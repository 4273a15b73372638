"""Slow properties of a recording: its offset from zero, and how loud each frame is beside its surroundings."""

import numpy as np

from spice.harmonic.spectrum import HOP, SILENCE
from spice.units import excerpt, nearby

SURROUNDINGS = 100  # Frames either side: 2 s, longer than a breath.
FAINTEST_REFERENCE = -120  # dB. Or digital silence, with nothing louder nearby, would be as loud as a note.
OFFSET_REACH = 5  # Frames either side. The offset then holds nothing above 10 Hz, well below any pitch.

_OFFSET_WEIGHTS = np.hanning(2 * OFFSET_REACH + 1) / OFFSET_REACH  # They sum to 1.
_RAMP = np.arange(HOP, dtype=np.float32) / HOP


def without_offset(audio: np.ndarray) -> np.ndarray:
    """Subtract the running mean, which would otherwise pass for loudness and for a waveform that repeats."""
    blocks = _mirrored(audio, 0, -len(audio) % HOP).reshape(-1, HOP)
    means = _mirrored(blocks.sum(1, dtype=float) / HOP, OFFSET_REACH, OFFSET_REACH + 1)
    knots = np.convolve(means, _OFFSET_WEIGHTS, "valid").astype(np.float32)[:, None]
    blocks -= knots[:-1] + (knots[1:] - knots[:-1]) * _RAMP
    return blocks.ravel()[: len(audio)]


def relative_level(audio: np.ndarray) -> np.ndarray:
    """The level every `HOP` samples in dB, 0 for the loudest nearby. It tells a note from a distant hum."""
    blocks = excerpt(audio, -HOP, (len(audio) // HOP + 3) * HOP).reshape(-1, HOP)
    power = np.einsum("ij,ij->i", blocks, blocks) / HOP
    level = 10 * np.log10(power[:-1] + power[1:] + SILENCE**2)  # A frame lies between two blocks.
    return level - nearby(level, SURROUNDINGS).max(1, initial=FAINTEST_REFERENCE)


def _mirrored(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """A copy, reflected so far beyond each end. On a short clip `np.pad` takes longer than all that follows it."""
    head, tail = np.arange(before, 0, -1), len(values) - 2 - np.arange(after)
    return np.concatenate([values.take(head, mode="clip"), values, values.take(tail, mode="clip")])

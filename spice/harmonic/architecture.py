"""The layers of the default encoder, which a model file states."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """By default, the shipped model's. Larger ones are slower, and hardly more accurate on real voices."""

    bands_per_octave: int = 24  # Of the spectra: 24 or 48.
    stride: int = 2  # Frames that share the longest window, and the weighing. Their number must divide by it.
    partial_width: int = 4  # Channels that describe a partial,
    harmonic_width: int = 16  # a pitch's harmonics,
    width: int = 16  # and the evidence for a pitch.
    octaves_above: int = 2  # Above a pitch's own octave, in which its harmonics are gathered.
    near_semitones: int = 1  # How wide a stretch of the frames beside it adds to a pitch's evidence.
    compares_octaves: bool = False  # Whether the weighing has a layer that joins each pitch with its octaves.
    skips: Sequence[int] = (1, 3)  # A layer of the weighing for each, which joins frames so many strides apart.
    leak: float = 0.1  # Each ReLU's slope below 0. At 0, many units die in training.

"""Brightness: where the weight of the voice's spectrum lies."""

from dataclasses import dataclass

import numpy as np

from mgpvol.audio.recording import Recording
from mgpvol.audio.spectrum import spectral_centroid
from mgpvol.singing.targets.base import Target
from mgpvol.storage.schema import stored


@stored("brightness target")
@dataclass(frozen=True, init=False)
class Brightness(Target):
    """The spectral centroid below 8 kHz, on voiced frames: the hiss of a consonant is not the colour of the voice."""

    def __init__(self) -> None:
        super().__init__("brightness", "Hz")

    def measure(self, recording: Recording) -> np.ndarray:
        return np.where(np.isnan(recording.singing), np.nan, spectral_centroid(recording.samples))

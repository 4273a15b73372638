"""Loudness: the level with each frequency weighted as the ear does."""

from dataclasses import dataclass

import numpy as np

from mgpvol.audio.recording import Recording
from mgpvol.audio.spectrum import a_weighted_level
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.volume import Volume
from mgpvol.storage.schema import stored


@stored("loudness target")
@dataclass(frozen=True, init=False)
class Loudness(Volume):
    """The A-weighted level, in dB from the song's median. Volume gives a low fundamental more weight than ears do."""

    def __init__(self) -> None:
        Target.__init__(self, "loudness", "dB")

    @property
    def label(self) -> str:
        return "Loudness (dB(A) re the song's median)"

    def measure(self, recording: Recording) -> np.ndarray:
        return a_weighted_level(recording.samples)

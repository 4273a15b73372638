"""Pitch, in cents from the written note."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.audio.frames import Frames
from mgpvol.audio.recording import Recording
from mgpvol.mixture.predictive import Predictive
from mgpvol.score.notes import Score
from mgpvol.singing.copula import vibrato
from mgpvol.singing.joins import joined
from mgpvol.singing.targets.base import Target
from mgpvol.singing.terms import Crossings
from mgpvol.storage.schema import stored

FURTHEST_CENTS = 700.0  # Further than this from the note, the tracker has slipped or another note is being sung.
VIBRATO_HERTZ = 5.5  # The middle of singers' range.


@stored("pitch target")
@dataclass(frozen=True, init=False)
class Pitch(Target):
    """Cents from the written note, on voiced frames."""

    # Pitch glides between notes, by an amount that grows with the leap.
    crossings: ClassVar[Crossings] = {
        "onset": {"leap_from": 0.1, "leap_from opening_depth": 0.03, "leap_from rough_log_length": 0.01},
        "offset": {"leap_to": 1.0, "leap_to closing_depth": 0.1, "leap_to rough_log_length": 0.1},
    }
    novelty: ClassVar[float] = 0.05  # Even an unusual note is sung near its pitch.
    baseline: ClassVar[str] = "written note"
    # The mean follows the glides at a note's edges. What is left to sample is the vibrato of the longest notes.
    passage_frames: ClassVar[int] = 1200
    settling_frames: ClassVar[int] = 30

    def __init__(self) -> None:
        super().__init__("pitch", "cents")

    @property
    def label(self) -> str:
        return "Pitch (cents from the written note)"

    def measure(self, recording: Recording) -> np.ndarray:
        return recording.pitch

    def values(self, contour: np.ndarray, score: Score, frames: Frames) -> np.ndarray:
        cents = 100 * (contour[frames.number] - score.pitch[frames.note])
        return np.where(np.abs(cents) < FURTHEST_CENTS, cents, np.nan)

    def residual_kernels(self) -> tuple[Kernel, ...]:
        return *super().residual_kernels(), vibrato(VIBRATO_HERTZ)

    def finish(self, predictive: Predictive, score: Score, frames: Frames, band: float) -> Predictive:
        """It is the sung pitch that is continuous at joins, and not its distance from the notes."""
        return joined(predictive, frames, band, origin=100 * score.pitch[frames.note])

    def baseline_values(self, values: np.ndarray) -> np.ndarray:
        return np.r_[values, -values]  # Centred on the written note.

    def passage_order(self, score: Score) -> np.ndarray:
        return -score.duration

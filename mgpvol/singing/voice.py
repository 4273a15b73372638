"""One model at one score: its distribution, and the contours that it can give."""

from abc import ABC, abstractmethod

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.mixture.predictive import Predictive
from mgpvol.score.notes import Score
from mgpvol.singing.ornaments import Melody, Ornaments
from mgpvol.singing.performance import Strengths
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.pitch import Pitch


class Voice(ABC):
    """Every array has a value for each of the `frames`, in the unit of the `target` that was modelled."""

    target: Target
    score: Score
    frames: Frames
    predictive: Predictive
    ornaments = Ornaments()

    @abstractmethod
    def phrasing(self) -> np.ndarray:
        """The mean given that the voice sounds."""

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Whole contours as they would be measured, as (count, frames)."""

    @abstractmethod
    def sounding_take(self, rng: np.random.Generator) -> np.ndarray:
        """One contour in which the voice sounds throughout, before any ornament."""

    def perform(self, rng: np.random.Generator | None, strengths: Strengths) -> np.ndarray:
        """The singer at their best or, given random numbers, one take. Of the strengths, it applies those of pitch."""
        contour = self.phrasing() if rng is None else self.sounding_take(rng)
        return self.melody().sung(contour, rng, strengths) if isinstance(self.target, Pitch) else contour

    def melody(self) -> Melody:
        """What gives a contour of pitch its vibrato and its tuning."""
        return Melody(self.ornaments, self.score, self.frames, self.phrasing())

"""One model at one score: its distribution, and the contours that it can give."""

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.mixture.predictive import Predictive
from mgpvol.score.notes import Score
from mgpvol.singing.melody import Melody
from mgpvol.singing.motion import Motion
from mgpvol.singing.ornaments import Ornaments
from mgpvol.singing.targets.base import Target


class Voice(ABC):
    """Every array has a value for each of the `frames`, in the unit of the `target` that was modelled."""

    target: Target
    score: Score
    frames: Frames
    predictive: Predictive
    motion: Motion | None = None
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

    @cached_property
    def melody(self) -> Melody:
        """What gives a contour of pitch its ornaments."""
        return Melody(self.score, self.frames, self.phrasing())

    def moving_as(self, motion: Motion, ornaments: Ornaments) -> Self:
        """The same prediction, whose takes move in another way."""
        changed = copy(self)
        changed.motion, changed.ornaments = motion, ornaments
        return changed

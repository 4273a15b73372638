"""The model of one target for one singer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.score.notes import Score
from mgpvol.singing.amplitudes import Amplitudes
from mgpvol.singing.curve import Curve
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.volume import Volume
from mgpvol.singing.voice import Voice

if TYPE_CHECKING:
    from mgpvol.regression.fitted import FittedMixture


class Training(NamedTuple):
    """A fit, whose row t lies in take number `take[t]`, at `time[t]` seconds."""

    fitted: FittedMixture
    take: np.ndarray
    time: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class TargetModel(ABC):
    """`learning.learn_target` makes one."""

    target: Target
    in_db: bool = field(default=False, kw_only=True)
    """Whether the target is an amplitude that was modelled in dB."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.target.name}>"

    @property
    @abstractmethod
    def training(self) -> Training:
        """The Pyro model, its data and its posterior."""

    @abstractmethod
    def voice(self, score: Score, frames: Frames) -> Voice:
        """The model at the frames of a score."""

    @abstractmethod
    def for_sharing(self) -> Self:
        """The model without its training."""

    @property
    def modelled(self) -> Target:
        """The target in the unit in which it was learned."""
        return Volume() if self.in_db else self.target

    def predict(self, score: Score) -> Curve:
        """The target's distribution over a performance of the score."""
        curve = self.predict_as_modelled(score)
        if not self.in_db:
            return curve
        in_db = curve.inside_notes
        return Curve(
            score, self.target, curve.frames, Amplitudes(in_db.weights, in_db.means, in_db.scales), curve.voice
        )

    def predict_as_modelled(self, score: Score) -> Curve:
        """The same, in the unit in which it was learned."""
        voice = self.voice(score, Frames.of(score))
        return Curve(score, self.modelled, voice.frames, voice.predictive, voice)

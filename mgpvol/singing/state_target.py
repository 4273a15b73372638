"""One target's model as states of the voice: the default."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.states.chain import VARYING
from mgpvol.mixture.states.draws import StateDraws
from mgpvol.mixture.states.model import OFFSETS
from mgpvol.score.notes import Score
from mgpvol.singing.observations import Observations
from mgpvol.singing.state_voice import StateSinger, StateVoice
from mgpvol.singing.target_model import TargetModel, Training
from mgpvol.singing.targets.base import Target
from mgpvol.storage.schema import Deferred, MayDefer, stored

if TYPE_CHECKING:
    from mgpvol.regression.fitted import FittedMixture


@stored("state target", "target", "singer", "take", "time", "in_db", fitted=MayDefer("fit"))
@dataclass(frozen=True, eq=False, repr=False)
class StateTarget(TargetModel):
    """`singer` is all that predicts. The rest is its training, which a copy for sharing lacks."""

    singer: StateSinger
    fit: FittedMixture | Deferred | None = None
    take: np.ndarray | None = None
    time: np.ndarray | None = None

    @classmethod
    def of(cls, target: Target, training: Training, takes: Sequence[Observations]) -> Self:
        """From a fit to these takes."""
        fitted = training.fitted
        singer = StateSinger(fitted.posterior.draws.in_closed_form(), fitted.centre, fitted.scale)
        motion, ornaments = target.rehearse(takes, lambda score: StateVoice(singer, target, score, Frames.of(score)))
        draws = _for_a_new_song(singer.draws, target, len(takes), fitted.engine.seed)
        return cls(target, replace(singer, draws=draws, motion=motion, ornaments=ornaments), *training)

    @property
    def fitted(self) -> FittedMixture | None:
        """The fit, which a file builds only now, as it needs torch."""
        return self.fit.value if isinstance(self.fit, Deferred) else self.fit

    @property
    def training(self) -> Training:
        if self.fitted is None or self.take is None or self.time is None:
            raise InputError("this singer is a copy for sharing, and holds no trace or takes; use the original")
        return Training(self.fitted, self.take, self.time)

    def for_sharing(self) -> Self:
        return replace(self, fit=None, take=None, time=None)

    def voice(self, score: Score, frames: Frames) -> StateVoice:
        return StateVoice(self.singer, self.modelled, score, frames)


def _for_a_new_song(draws: StateDraws, target: Target, takes: int, seed: int) -> StateDraws:
    """Each draw with a departure of its own, as a singer treats each song a little differently.

    The fit took the mean of its takes' departures for the singer's habit, so a new song is further from few of them.
    """
    always, of_one_take = target.song_variation
    spread = np.full(draws.model.size, np.sqrt(always**2 + of_one_take**2 / takes))
    for name in list(OFFSETS)[VARYING:]:
        spread[draws.model.places[name]] = 0
    departures = spread * np.random.default_rng(seed).standard_normal((len(draws) // 2, len(spread)))
    parameters = draws.parameters.astype(float)
    # They come in opposite pairs, which leave the mean where it is.
    parameters[: len(departures)] += departures
    parameters[len(draws) - len(departures) :] -= departures
    return replace(draws, parameters=parameters.astype(draws.parameters.dtype))

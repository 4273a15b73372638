"""One target's model as states of the voice: the default."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.states.chain import VARYING
from mgpvol.mixture.states.draws import StateDraws
from mgpvol.mixture.states.model import OFFSETS
from mgpvol.regression.fitted import FittedMixture
from mgpvol.score.notes import Score
from mgpvol.singing.motion import Motion
from mgpvol.singing.observations import Observations
from mgpvol.singing.ornaments import Ornaments
from mgpvol.singing.state_voice import StateSinger, StateVoice
from mgpvol.singing.swings import matched_gains, swings_in
from mgpvol.singing.target_model import TargetModel, Training
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.pitch import Pitch
from mgpvol.storage.schema import stored

REHEARSALS = 2  # Rounds of matching the swings of long notes.
DRAWN_FRAMES, MOST_DRAWN = 120_000, 6  # A round draws this many frames, in up to this many takes of each song.
MOST_REHEARSED = 80_000  # Frames of the takes that are predicted again, to see how the singer departs from that.


@stored("state target", "target", "singer", "fitted", "take", "time", "in_db")
@dataclass(frozen=True, eq=False, repr=False)
class StateTarget(TargetModel):
    """`singer` is all that predicts. The rest is its training, which a copy for sharing lacks."""

    singer: StateSinger
    fitted: FittedMixture | None = None
    take: np.ndarray | None = None
    time: np.ndarray | None = None

    @classmethod
    def of(cls, target: Target, training: Training, takes: Sequence[Observations]) -> Self:
        """From a fit to these takes."""
        fitted = training.fitted
        singer = StateSinger(fitted.posterior.draws, fitted.centre, fitted.scale)
        if isinstance(target, Pitch):
            singer = _with_pitch_habits(singer, target, takes)
        draws = _for_a_new_song(singer.draws, target, len(takes), fitted.engine.seed)
        return cls(target, replace(singer, draws=draws), *training)

    @property
    def training(self) -> Training:
        if self.fitted is None or self.take is None or self.time is None:
            raise InputError("this singer is a copy for sharing, and holds no trace or takes; use the original")
        return Training(self.fitted, self.take, self.time)

    def for_sharing(self) -> Self:
        return replace(self, fitted=None, take=None, time=None)

    def voice(self, score: Score, frames: Frames) -> StateVoice:
        return StateVoice(self.singer, self.modelled, score, frames)


def _with_pitch_habits(singer: StateSinger, target: Target, takes: Sequence[Observations]) -> StateSinger:
    """The singer with what their takes show about the prediction: how pitch swings, and how notes are tuned."""
    some = takes[:: math.ceil(sum(len(take.values) for take in takes) / MOST_REHEARSED)]
    voices = [StateVoice(singer, target, take.score, Frames.of(take.score)) for take in some]
    motion = Motion.of(some, [voice.predictive for voice in voices])
    ornaments = Ornaments.of(takes, some, [voice.phrasing() for voice in voices])
    sung = np.vstack([swings_in(take) for take in some])
    count = min(math.ceil(DRAWN_FRAMES / sum(len(voice.frames) for voice in voices)), MOST_DRAWN)
    for _ in range(REHEARSALS if len(sung) else 0):
        drawn, rng = [], np.random.default_rng(0)
        for take, voice in zip(some, voices, strict=True):
            heard = np.searchsorted(voice.frames.number, take.frames.number)
            contours = voice.moving_as(motion, ornaments).sample(count, rng)
            drawn += [swings_in(replace(take, values=contour[heard])) for contour in contours]
        ornaments = replace(ornaments, gains=matched_gains(ornaments.gains, sung, np.vstack(drawn)))
    return replace(singer, motion=motion, ornaments=ornaments)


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

"""A model of states at one score: its distribution, its phrasing, and takes that are drawn from its chain."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy.linalg

from mgpvol.audio.frames import Frames
from mgpvol.backbone.compiled import one_thread
from mgpvol.mixture.states.chain import Chain, autoregression, fresh_states, marginals, values_of
from mgpvol.mixture.states.design import StateDesign
from mgpvol.mixture.states.draws import StateDraws
from mgpvol.score.notes import Score
from mgpvol.singing.contexts import contexts
from mgpvol.singing.finishing import finished
from mgpvol.singing.interpolation import between_steps
from mgpvol.singing.motion import Motion
from mgpvol.singing.ornaments import Ornaments
from mgpvol.singing.performance import Strengths
from mgpvol.singing.steps import STEP, interleaved
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.pitch import Pitch
from mgpvol.singing.voice import Voice
from mgpvol.storage.schema import stored

SMOOTHING = 1.5  # Frames, where the voice surely sounds.
WILDEST = 1.3  # In the model's units. What lies further from the mean is a consonant, which nobody would export.
FARTHEST_SHIFT = 1.0  # Of the phrasing, in the same units. A few very short notes may have a silent median.
LEAST_TRUST = 1e-4  # In a frame's mean, however unlikely it is to sound.


@stored("state singer", "draws", "centre", "scale", "motion", "ornaments")
@dataclass(frozen=True, eq=False, repr=False)
class StateSinger:
    """What a model of states keeps of a singer. Its `draws` are of (y − centre) / scale."""

    draws: StateDraws
    centre: float
    scale: float
    motion: Motion | None = None
    ornaments: Ornaments = field(default_factory=Ornaments)


class StateVoice(Voice):
    """The chain takes one step in four frames, so it is run four times in each note, a frame apart."""

    def __init__(self, singer: StateSinger, target: Target, score: Score, frames: Frames) -> None:
        self.singer, self.target, self.score, self.frames = singer, target, score, frames
        self.ornaments, draws = singer.ornaments, singer.draws
        self._order, self._links = interleaved(frames)
        self._in_time = np.argsort(self._order)
        self._sounds = np.array([state.sounding for state in draws.model.states])
        self._origin = target.origin(score)[frames.note]
        with one_thread():
            self._inputs = contexts(score, frames.only(self._order), draws.model.columns)
            self._raw = draws.predict(self._inputs, self._links)[self._in_time]
            novel = self._raw.widened(draws.novelty(self._inputs)[self._in_time])
        self._inputs.evaluated.clear()
        level = singer.centre + target.written(score)[frames.note]
        self.predictive, shift = finished(novel.transformed(level, singer.scale), target, score, frames)
        self._level = level + np.clip(shift / singer.scale, -FARTHEST_SHIFT, FARTHEST_SHIFT) * singer.scale

    def moving_as(self, motion: Motion, ornaments: Ornaments) -> "StateVoice":
        """The same prediction, whose takes move in another way."""
        changed = copy(self)
        changed.singer, changed.ornaments = replace(self.singer, motion=motion, ornaments=ornaments), ornaments
        return changed

    def phrasing(self) -> np.ndarray:
        return self._phrasing

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        contours = self._contours(count, rng)
        if isinstance(self.target, Pitch):
            melody = self.melody()
            for contour in contours:
                contour[:] = melody.sung(contour, rng, Strengths())
        return contours

    def sounding_take(self, rng: np.random.Generator) -> np.ndarray:
        if self._sounds.all():
            departure = (self._contours(1, rng)[0] - self._phrasing) / (WILDEST * self.singer.scale)
            return self._phrasing + WILDEST * self.singer.scale * np.tanh(departure)
        chain = self._design(rng).chain(rng.choice(self.singer.draws.parameters).astype(float))
        at = self._order[self._knots(rng)]
        usual = np.full(len(at), len(self._sounds) - 1)
        residual = between_steps(self._residual(chain, usual, at, rng), at, self.frames)
        weights, means, scales = (part[self._in_time] for part in (marginals(chain), chain.means, chain.scales))
        return self._given_sound(weights, means + scales * residual[:, None])

    @cached_property
    def _phrasing(self) -> np.ndarray:
        return self._given_sound(self._raw.weights, self._raw.means)

    def _given_sound(self, weights: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The mean of the sounding states, smoothed. Where they are unlikely it says little, and is bridged."""
        weights = weights[:, self._sounds] + LEAST_TRUST
        trust, mean = weights.sum(axis=1), np.average(means[:, self._sounds], 1, weights)
        values = self._origin + self._level + self.singer.scale * mean
        # Whittaker's smoother: least squares by trust, plus a penalty on each change within a phrase.
        penalty = SMOOTHING**2 * (np.diff(self.frames.number) == 1)
        bands = np.r_[0, -penalty], trust + np.r_[0, penalty] + np.r_[penalty, 0], np.r_[-penalty, 0]
        return scipy.linalg.solve_banded((1, 1), bands, trust * values) - self._origin

    def _contours(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each has one draw's parameters, and its own states and residual."""
        parameters, contours = self.singer.draws.parameters, np.empty((count, len(self.frames)))
        chosen, stretch, design = rng.integers(len(parameters), size=count), self.predictive.std / self._raw.std, None
        for draw in np.unique(chosen):
            if design is None or self.singer.draws.lacking(self._inputs):
                design = self._design(rng)
            chain = design.chain(parameters[draw].astype(float))
            for number in np.flatnonzero(chosen == draw):
                knots = self._knots(rng)
                at, steps = self._order[knots], chain.at(knots)
                states = fresh_states(steps, rng.random(len(at)))
                values = values_of(steps, states, self._residual(chain, states, at, rng))
                # The same map that finished the prediction.
                values = self.predictive.mean[at] + stretch[at] * (values - self._raw.mean[at])
                contours[number] = self._phrasing + between_steps(values - self._phrasing[at], at, self.frames)
        return contours

    def _design(self, rng: np.random.Generator) -> StateDesign:
        """With a training value, chosen for each note, in place of any input that is unknown."""
        draws = self.singer.draws
        stand_ins = rng.choice(draws.stand_ins, len(self.score))[self.frames.note[self._order]]
        with one_thread():
            return StateDesign(draws.model, self._inputs.filled(stand_ins), self._links)

    def _knots(self, rng: np.random.Generator) -> np.ndarray:
        """The rows of one of the interleaved chains in each note, which together are every fourth frame."""
        phase = self.frames.number[self._order] % STEP
        return np.flatnonzero(phase == rng.choice(phase))

    def _residual(self, chain: Chain, states: np.ndarray, at: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For these states at the frames `at`. It runs on from note to note within a phrase, as the voice does."""
        stays = np.r_[False, (np.diff(states) == 0) & (np.diff(self.frames.number[at]) == STEP)]
        own = autoregression(stays * chain.correlation[states], rng.standard_normal(len(states)))
        if self.singer.motion is None:
            return own
        # The motion is measured over all states together, and alone would make a steady note too restless.
        return (own + self.singer.motion.series(len(states), rng)) / np.sqrt(2)

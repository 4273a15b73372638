"""A model of states at one score: its distribution, its phrasing, and takes that are drawn from its chain."""

from dataclasses import dataclass, field

import numpy as np
import scipy.linalg

from mgpvol.audio.frames import Frames
from mgpvol.mixture.states.chain import Chain, autoregression, fresh_states, marginals, values_of
from mgpvol.mixture.states.draws import StateDraws
from mgpvol.score.notes import Score
from mgpvol.singing.chains import ScoreChains
from mgpvol.singing.finishing import finished
from mgpvol.singing.interpolation import between_steps
from mgpvol.singing.motion import Motion
from mgpvol.singing.ornaments import Ornaments
from mgpvol.singing.steps import STEP
from mgpvol.singing.strengths import Strengths
from mgpvol.singing.targets.base import Target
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
    """Its takes run the chain on every fourth frame, and join those steps by cubics."""

    def __init__(self, singer: StateSinger, target: Target, score: Score, frames: Frames) -> None:
        self.singer, self.target, self.score, self.frames = singer, target, score, frames
        self.motion, self.ornaments = singer.motion, singer.ornaments
        self._chains = ScoreChains(singer.draws, score, frames)
        self._sounds = np.array([state.sounding for state in singer.draws.model.states])
        self._level = singer.centre + target.written(score)  # Of each note.
        predictive, novelty = self._chains.predict()
        sounding, raw_mean, raw_std = (
            self._given_sound(predictive.weights, predictive.means),
            predictive.mean,
            predictive.std,
        )
        predictive = predictive.widened(novelty).transformed(self._level[frames.note], singer.scale)
        self.predictive, shift = finished(predictive, target, score, frames)
        # The same map finishes a sample.
        self._stretch = self.predictive.std / raw_std
        self._offset = self.predictive.mean - self._stretch * raw_mean
        self._level += np.clip(shift / singer.scale, -FARTHEST_SHIFT, FARTHEST_SHIFT) * singer.scale
        self._phrasing = self._smoothed(*sounding)

    def phrasing(self) -> np.ndarray:
        return self._phrasing

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        contours = self._contours(count, rng)
        for contour in contours:
            contour[:] = self.target.performed(self, contour, rng, Strengths()).contour
        return contours

    def sounding_take(self, rng: np.random.Generator) -> np.ndarray:
        if self._sounds.all():
            departure = (self._contours(1, rng)[0] - self._phrasing) / (WILDEST * self.singer.scale)
            return self._phrasing + WILDEST * self.singer.scale * np.tanh(departure)
        trust, mean, scale, residual = np.zeros((4, len(self.frames)))
        on_step = self._on_step(rng.choice(self.frames.number))
        for _, rows, chain in self._chains.drawn(rng.integers(len(self.singer.draws), size=1), rng):
            weights, at = marginals(chain), rows[on_step[rows]]
            trust[rows], mean[rows] = self._given_sound(weights, chain.means)
            _, scale[rows] = self._given_sound(weights, chain.scales)
            residual[at] = self._residual(chain, np.full(len(at), len(self._sounds) - 1), at, rng)
        return self._smoothed(trust, mean + scale * between_steps(residual, on_step, self.frames))

    def _given_sound(self, weights: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability that the voice sounds, and the mean of the sounding states' values."""
        weights = weights[:, self._sounds] + LEAST_TRUST
        return weights.sum(axis=1), np.average(values[:, self._sounds], 1, weights)

    def _smoothed(self, trust: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The mean in the target's unit. Where the voice is unlikely to sound it says little, and is bridged."""
        origin = self.target.origin(self.score)[self.frames.note]
        values = origin + self._level[self.frames.note] + self.singer.scale * mean
        # Whittaker's smoother: least squares by trust, plus a penalty on each change within a phrase.
        penalty = SMOOTHING**2 * (np.diff(self.frames.number) == 1)
        bands = np.r_[0, -penalty], trust + np.r_[0, penalty] + np.r_[penalty, 0], np.r_[-penalty, 0]
        return scipy.linalg.solve_banded((1, 1), bands, trust * values, overwrite_ab=True, overwrite_b=True) - origin

    def _contours(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each has one draw's parameters, and its own states and residual."""
        chosen, starts = rng.integers(len(self.singer.draws), size=count), rng.choice(self.frames.number, count)
        contours = np.zeros((count, len(self.frames)))
        for draw, rows, chain in self._chains.drawn(np.unique(chosen), rng):
            for number in np.flatnonzero(chosen == draw):
                knots = np.flatnonzero(self._on_step(starts[number], rows))
                at, steps = rows[knots], chain.at(knots)
                states = fresh_states(steps, rng.random(len(at)))
                values = values_of(steps, states, self._residual(chain, states, at, rng))
                contours[number, at] = self._offset[at] + self._stretch[at] * values
        for contour, start in zip(contours, starts, strict=True):
            contour[:] = self._phrasing + between_steps(contour - self._phrasing, self._on_step(start), self.frames)
        return contours

    def _on_step(self, start: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether each frame is a whole number of steps from frame `start`. In a note, those make one of its chains."""
        return (self.frames.number[rows] - start) % STEP == 0

    def _residual(self, chain: Chain, states: np.ndarray, at: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For these states at the frames `at`. It runs on from note to note within a phrase, as the voice does."""
        stays = np.r_[False, (np.diff(states) == 0) & (np.diff(self.frames.number[at]) == STEP)][: len(at)]
        own = autoregression(stays * chain.correlation[states], rng.standard_normal(len(states)))
        if self.motion is None:
            return own
        # The motion is measured over all states together, and alone would make a steady note too restless.
        return (own + self.motion.series(len(states), rng)) / np.sqrt(2)

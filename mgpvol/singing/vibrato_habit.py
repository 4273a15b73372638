"""A singer's vibrato: which notes get one, and its rate, extent and delay, learned with one row for each note."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mgpvol.audio.frames import HOP, frame_bounds
from mgpvol.audio.vibrato import FASTEST_HZ, SLOWEST_HZ, measure_vibrato, vibrato_wave
from mgpvol.score.notes import Score
from mgpvol.singing.observations import Observations
from mgpvol.storage.schema import stored

SHORTEST, USUAL, LONGEST = 0.45, 0.8, 3.0  # Seconds. A shorter note has no room to show a vibrato.
FEWEST_NOTES = 2  # With vibrato. A single one may be an accident.
SLOPE_RIDGE = np.array([1e-6, 2.0, 4.0])  # The mean, the length and the pitch: slopes need some notes to show them.
CHANCE_RIDGE, CHANCE_ROUNDS = np.array([0.1, 0.2, 4.0]), 10
DELAY_FLOOR = 0.1  # Seconds added before the log is taken.
USUAL_SPREAD = np.array([0.05, 0.25, 0.25])  # Of the three logs from note to note. It counts as one note.
USUAL_CHANCE = 0.35  # At their best, a singer uses vibrato on any note that has at least this chance of it.
FARTHEST = 1.5  # Standard deviations from the usual that a take's vibrato may lie.
MOST_OF_NOTE = 0.6  # The latest that it starts.


class NoteVibratos(NamedTuple):
    """A value for each note. The extent is 0 where there is none."""

    rate: np.ndarray
    extent: np.ndarray
    delay: np.ndarray


@stored("vibrato habit", "chance", "weights", "spread")
@dataclass(frozen=True, eq=False)
class VibratoHabit:
    """Regressions on a note's length and pitch: `chance` for its log odds, `weights` for the three values' logs."""

    chance: np.ndarray
    weights: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, takes: Sequence[Observations]) -> VibratoHabit | None:
        """From takes of pitch, or None if they show no vibrato."""
        rows = [(_features(take.score), list(sung_notes(take))) for take in takes]
        found = [(x[note], measure_vibrato(cents)) for x, notes in rows for note, _, cents in notes]
        logs = np.log([(one.rate, one.extent, one.delay + DELAY_FLOOR) for _, one in found if one])
        if len(logs) < FEWEST_NOTES:
            return None
        features, has_one = np.array([x for x, _ in found]), np.array([one is not None for _, one in found])
        x = features[has_one]
        weights = np.linalg.solve(x.T @ x + np.diag(SLOPE_RIDGE), x.T @ logs)
        spread = np.sqrt((((logs - x @ weights) ** 2).sum(axis=0) + USUAL_SPREAD**2) / len(logs))
        return cls(_logistic(features, has_one), weights, spread)

    def on(self, score: Score, rng: np.random.Generator | None) -> NoteVibratos:
        """The usual vibrato of each note or, given random numbers, that of one take."""
        features = _features(score)
        logs, least = features @ self.weights, np.full(len(score), USUAL_CHANCE)
        if rng is not None:
            logs += self.spread * rng.standard_normal(logs.shape).clip(-FARTHEST, FARTHEST)
            least = rng.random(len(score))
        rate, extent, delay = np.exp(logs).T
        has_one = (expit(features @ self.chance) > least) & (score.duration >= SHORTEST)
        delay = np.clip(delay - DELAY_FLOOR, HOP, MOST_OF_NOTE * np.maximum(score.duration, SHORTEST))
        return NoteVibratos(rate.clip(SLOWEST_HZ, FASTEST_HZ), extent * has_one, delay)


def tremolo_in(takes: Sequence[Observations], levels: Sequence[np.ndarray]) -> float:
    """The dB that the level moves with each cent of vibrato, as the median over the notes that have one."""
    slopes = []
    for take, level in zip(takes, levels, strict=True):
        for _, first, cents in sung_notes(take):
            if measure_vibrato(cents):
                wave = vibrato_wave(cents)
                swing = vibrato_wave(np.where(wave != 0, level[first : first + len(cents)], np.nan))
                slopes.append(wave @ swing / (wave @ wave))
    return float(np.median(slopes)) if len(slopes) >= FEWEST_NOTES else 0.0


def sung_notes(take: Observations, shortest: float = SHORTEST) -> Iterator[tuple[int, int, np.ndarray]]:
    """Each long note that was heard: its number, its first frame, and its contour with NaN where there is none."""
    first, stop = frame_bounds(take.score)
    timeline = take.timeline(take.frames.number[-1] + 1)
    for note in np.unique(take.frames.note):
        if take.score.duration[note] >= shortest:
            yield note, first[note], timeline[first[note] : stop[note]]


def _features(score: Score) -> np.ndarray:
    octaves = (score.pitch - np.average(score.pitch, weights=score.duration)) / 12
    length = np.log(score.duration.clip(SHORTEST, LONGEST) / USUAL)
    return np.column_stack([np.ones(len(score)), length, octaves.clip(-1, 1)])


def _logistic(features: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The weights of a ridge logistic regression, by Newton's steps."""
    weights = np.zeros(features.shape[1])
    for _ in range(CHANCE_ROUNDS):
        chance = expit(features @ weights)
        curvature = (features.T * chance * (1 - chance)) @ features + np.diag(CHANCE_RIDGE)
        weights += np.linalg.solve(curvature, features.T @ (outcomes - chance) - CHANCE_RIDGE * weights)
    return weights

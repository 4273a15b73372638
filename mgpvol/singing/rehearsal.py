"""Passages like those of the training takes, on which sampled performances are made to move as the singer does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from mgpvol.audio.frames import Frames, frame_bounds
from mgpvol.score.notes import Score
from mgpvol.singing.curve import Curve
from mgpvol.singing.motion import LAGS, SCORES, Motion, matching_motion, median_changes
from mgpvol.singing.takes import Quantity, Take

MOST_TAKES, FRAMES, PITCH_FRAMES = 10, 8000, 1200
HELD_AFTER, LEAST_HELD = 30, 100  # Frames.


@dataclass(frozen=True)
class Rehearsal:
    """The singer's median `changes` over LAGS, in a `region` of the passages from which `scores` were made."""

    scores: tuple[Score, ...]
    region: np.ndarray
    changes: np.ndarray

    @classmethod
    def of(cls, takes: Sequence[Take], quantity: Quantity) -> "Rehearsal":
        chosen, scores, timelines, ages = takes[:: -(-len(takes) // MOST_TAKES)], [], [], []
        for take in chosen:
            # Pitch glides at a note's edges, which the mean follows. What is left to sample is long notes' vibrato.
            priority = -take.score.duration if quantity == "cents" else take.score.onset
            wanted = take.frames.note[np.argsort(priority[take.frames.note], kind="stable")]
            score = take.score.select(
                np.unique(wanted[: (PITCH_FRAMES if quantity == "cents" else FRAMES) // len(chosen)])
            )
            # Moving the melody along by a note gives contexts that the model cannot have memorised.
            scores.append(replace(score, pitch=np.roll(score.pitch, 1)))
            first, stop = frame_bounds(score)
            numbers = np.arange(Frames.of(score).number[-1] + 1)
            timelines.append(take.timeline(len(numbers)))
            ages.append(numbers - first[np.searchsorted(stop, numbers, side="right")])
        held = _end_to_end(ages) >= HELD_AFTER
        region = held if quantity == "cents" and held.sum() >= LEAST_HELD else np.ones_like(held)
        return cls(tuple(scores), region, median_changes(_end_to_end(timelines), region))

    def motion(self, predict: Callable[[Score], Curve]) -> Motion:
        quantiles = _end_to_end([predict(score).quantile(ndtr(SCORES)) for score in self.scores])
        return matching_motion(self.changes, quantiles, self.region)


def _end_to_end(timelines: Sequence[np.ndarray]) -> np.ndarray:
    """Joined along the last axis, too far apart for any lag to reach across."""
    gap = np.full((*timelines[0].shape[:-1], LAGS[-1]), np.nan)
    return np.concatenate([part for timeline in timelines for part in (timeline, gap)], axis=-1)

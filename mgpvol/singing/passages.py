"""Passages like those of the training takes, on which the copula is made to move as the singer does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from mgpvol.audio.frames import Frames, frame_bounds
from mgpvol.score.notes import Score
from mgpvol.singing.copula import LAGS, SCORES, Copula, matching_copula, median_changes
from mgpvol.singing.curve import Curve
from mgpvol.singing.observations import Observations
from mgpvol.singing.targets.base import Target
from mgpvol.storage.schema import stored

MOST_TAKES = 10  # Each costs a prediction.
LEAST_SETTLED = 100  # Frames. With fewer past their notes' starts, whole notes have to do.

stored("score", "onset", "duration", "pitch", "lyric", "extra", "language")(Score)


@stored("passages", "scores", "region", "changes")
@dataclass(frozen=True)
class Passages:
    """The singer's median `changes` over LAGS, in a `region` of the passages from which `scores` were made."""

    scores: tuple[Score, ...]
    region: np.ndarray
    changes: np.ndarray

    @classmethod
    def of(cls, takes: Sequence[Observations], target: Target) -> Passages:
        """From the notes that the target prefers, in some of the takes."""
        chosen, scores, timelines, ages = takes[:: math.ceil(len(takes) / MOST_TAKES)], [], [], []
        for take in chosen:
            by_preference = np.argsort(target.passage_order(take.score)[take.frames.note], kind="stable")
            wanted = take.frames.note[by_preference[: target.passage_frames // len(chosen)]]
            score = take.score.select(np.unique(wanted))
            # Moving the melody along by a note gives contexts that the model cannot have memorised.
            scores.append(replace(score, pitch=np.roll(score.pitch, 1)))
            first, stop = frame_bounds(score)
            numbers = np.arange(Frames.of(score).number[-1] + 1)
            timelines.append(take.timeline(len(numbers)))
            ages.append(numbers - first[np.searchsorted(stop, numbers, side="right")])
        settled = _end_to_end(ages) >= target.settling_frames
        region = settled if target.settling_frames and settled.sum() >= LEAST_SETTLED else np.ones_like(settled)
        return cls(tuple(scores), region, median_changes(_end_to_end(timelines), region))

    def copula(self, predict: Callable[[Score], Curve]) -> Copula:
        """The copula under which these predictions show the singer's changes."""
        quantiles = _end_to_end([predict(score).quantile(ndtr(SCORES)) for score in self.scores])
        return matching_copula(self.changes, quantiles, self.region)


def _end_to_end(timelines: Sequence[np.ndarray]) -> np.ndarray:
    """Joined along the last axis, too far apart for any lag to reach across."""
    gap = np.full((*timelines[0].shape[:-1], LAGS[-1]), np.nan)
    return np.concatenate([part for timeline in timelines for part in (timeline, gap)], axis=-1)

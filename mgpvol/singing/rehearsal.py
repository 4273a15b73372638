"""Passages like those of the training takes, on which sampled performances are made to move as the singer does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from mgpvol.score.notes import Score
from mgpvol.singing.context import frame_bounds
from mgpvol.singing.curve import Curve
from mgpvol.singing.motion import LAGS, SCORES, Motion, median_changes
from mgpvol.singing.takes import Take

MOST_TAKES, FRAMES = 10, 8000


@dataclass(frozen=True)
class Rehearsal:
    """`changes` are the singer's median changes over LAGS, in the passages from which `scores` were made."""

    scores: tuple[Score, ...]
    changes: np.ndarray

    @classmethod
    def of(cls, takes: Sequence[Take]) -> "Rehearsal":
        chosen, scores, timelines = takes[:: -(-len(takes) // MOST_TAKES)], [], []
        for take in chosen:
            notes = np.unique(take.frames.note[: FRAMES // len(chosen)])
            score = take.score.select(notes)
            # Moving the melody along by a note gives contexts that the model cannot have memorised.
            scores.append(replace(score, pitch=np.roll(score.pitch, 1)))
            timelines.append(take.timeline(frame_bounds(score)[1][-1]))
        return cls(tuple(scores), median_changes(_end_to_end(timelines)))

    def motion(self, predict: Callable[[Score], Curve]) -> Motion:
        quantiles = [predict(score).quantile(ndtr(SCORES)) for score in self.scores]
        return Motion.matching(self.changes, _end_to_end(quantiles))


def _end_to_end(timelines: Sequence[np.ndarray]) -> np.ndarray:
    """Joined along the last axis, too far apart for any lag to reach across."""
    gap = np.full((*timelines[0].shape[:-1], LAGS[-1]), np.nan)
    return np.concatenate([part for timeline in timelines for part in (timeline, gap)], axis=-1)

"""Where a singer is likely to breathe although the score has no rest."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.special import expit

from mgpvol.audio.frames import HOP, frame_bounds
from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.score.notes import Score

# A phrase lasts about one breath. The range is an octave, since any multiple of a period fits as well as it does.
PERIODS = np.arange(round(3.2 / HOP), round(6.6 / HOP))
NEIGHBOURS = 4  # The phrases on either side that are asked whether they end in step.
LEEWAY = 2  # Frames by which two ends may be out of step.
SHARPNESS = 12  # A period that fits a twelfth worse than the best counts e times less.
BREATH_LOGIT = 12, 3, -6.5  # Weights of the grid and of lingering, and the intercept. They only scale a term's input.


def breath_contexts(score: Score, pace: np.ndarray, rest_after: np.ndarray) -> dict[str, np.ndarray]:
    """For each note, from 0 to 1: its `lingering`, whether it ends on the `phrase_grid`, and the two as a `breath`.

    They are 0 before a rest, where nobody needs to steal one. `pace` is the running mean of the notes' log lengths.
    """
    log_wait = np.log(np.r_[np.diff(score.onset), score.duration[-1]])
    longer_than_usual, longer_than_next = log_wait - pace, -np.diff(log_wait, append=log_wait[-1])
    lingering = np.clip(0.15 + longer_than_usual / 2 + longer_than_next / 4, 0, 1)
    grid = _on_grid(score, np.maximum(lingering, rest_after))
    breath = expit(np.column_stack([grid, lingering, np.ones(len(score))]) @ BREATH_LOGIT)
    found = {"lingering": lingering, "phrase_grid": grid, "breath": breath}
    return {name: values * (1 - rest_after) for name, values in found.items()}


def _on_grid(score: Score, endings: np.ndarray) -> np.ndarray:
    """The mean of the `endings` a whole number of phrases away from each note's end, for the song's likely periods."""
    first, stop = frame_bounds(score)
    places, weights = np.r_[first, stop[-1]] - first[0], np.r_[1, endings]  # The song's start ends a phrase too.
    timeline = np.zeros(places[-1] + LEEWAY)
    np.maximum.at(timeline, places, weights)
    timeline = gaussian_filter1d(maximum_filter1d(timeline, 2 * LEEWAY + 1), LEEWAY)
    return _mean_over_periods(timeline, places, weights, PERIODS)[1:]


@compiled
def _mean_over_periods(
    timeline: np.ndarray, places: np.ndarray, weights: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    fits, means, total = np.zeros(len(periods)), np.zeros(len(places)), 0.0
    for p, period in enumerate(periods):
        for n, place in enumerate(places):
            fits[p] += weights[n] * _in_step(timeline, place, period)
    best = max(fits.max(), 1e-9)
    for p, period in enumerate(periods):
        share = np.exp(SHARPNESS * (fits[p] / best - 1))
        total += share
        for n, place in enumerate(places):
            means[n] += share * _in_step(timeline, place, period)
    return means / total


@compiled_leaf
def _in_step(timeline: np.ndarray, place: int, period: int) -> float:
    total, count = 0.0, 1  # One phrase more, that ends nowhere, so that a short song claims little.
    for k in range(-NEIGHBOURS, NEIGHBOURS + 1):
        if k and -LEEWAY <= place + k * period < len(timeline):
            total, count = total + timeline[max(place + k * period, 0)], count + 1
    return total / count

"""The assignments that inference starts from."""

import warnings

import numpy as np

from mgpvol.inference.conjugate.problem import Problem
from mgpvol.mixture.model import TREND_VALUE

MOST_FRAMES = 2000  # Enough to see a mode.
LEAST_SHARE, LEAST_GAP = 0.05, 2.0  # A mode has this share of the frames, and lies this many widths from the next.
OUTLYING_VARIANCE = 25.0  # Of standardised y. Only outliers can be meant for an expert with this much noise.


def first_assignment(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """A last expert that is for outliers gets them, since in any other they would drag the trend far off."""
    y, (*other_noises, last_noise) = problem.data.y, problem.medians[:, -1]
    if not max(other_noises, default=np.inf) < OUTLYING_VARIANCE <= last_noise:
        return _divided(problem, y, problem.count, rng)
    is_outlier, others = y**2 > OUTLYING_VARIANCE, problem.count - 1
    return np.where(is_outlier, others, _divided(problem, np.where(is_outlier, 0, y), others, rng))


def _divided(problem: Problem, y: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """By the modes of y about the trend if it has several, and otherwise as the gate divides the inputs.

    Experts that start on both sides of a gap in y never part: each frame fits them all equally badly.
    """
    gate = problem.model.gate
    if problem.model.trend_columns and count > 1 and not gate.models_inputs:
        modes = modes_of(y[:, None] - problem.inputs.select([TREND_VALUE]), count, rng)
        if modes is not None:
            return modes
    return gate.start(gate.features(problem.inputs), count, rng)


def modes_of(residuals: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray | None:
    """Each residual's component in a mixture of normals, if any two of those are well apart."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture  # Slow to import, and not needed to predict.

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # A rough fit will do.
        mixture = GaussianMixture(count, random_state=rng.integers(2**31)).fit(rng.permutation(residuals)[:MOST_FRAMES])
    large = mixture.weights_ > LEAST_SHARE
    means, scales = mixture.means_.ravel()[large], np.sqrt(mixture.covariances_.ravel()[large])
    order = np.argsort(means)
    gaps = np.diff(means[order]) / (scales[order][1:] + scales[order][:-1])
    return mixture.predict(residuals) if (gaps > LEAST_GAP).any() else None

"""Values of y far from all the others, such as typing errors. They must not set its scale or the model's priors."""

import logging
import math
from dataclasses import replace

import numpy as np

from mgpvol.inference.start import OUTLYING_VARIANCE
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel

log = logging.getLogger(__name__)

FEWEST_ROWS = 20  # With fewer, the rest do not show how far y can go.
TAIL_SHARE = 0.02  # The bulk of y is all but this share at either end.
REACH = 1.5  # Widths of the bulk beyond which a value is far out. For a normal y that is 8 standard deviations.
NEIGHBOURS, LEAST_RISE = 5, 0.25  # A value is borne out if one of so many nearest rows goes this share of the way.
MOST_NAMED = 5
WARNING = (
    "y is far from all other values in %s %s (counted from 0). An expert of its own keeps that out of the trend, "
    "but widens every prediction's std. If it is an error, correct it."
)


def without_outliers(data: Data) -> Data | None:
    """The data with the median of its neighbours in place of each outlier, or None if they have no outlier."""
    far = _far_out(data.y)
    if not len(far):
        return None
    nearby, centre = data.y[_neighbours(data, far)], np.median(data.y)
    is_stray = _strays(data.y[far] - centre, nearby - centre)
    if not is_stray.any():
        return None
    rows, y = far[is_stray], data.y.copy()
    y[rows] = np.median(nearby[is_stray], axis=1)
    more = f" and {len(rows) - MOST_NAMED} more" if len(rows) > MOST_NAMED else ""
    log.warning(WARNING, "row" if len(rows) == 1 else "rows", ", ".join(map(str, rows[:MOST_NAMED])) + more)
    return Data(data.inputs, y, data.groups)


def with_outlier_expert(model: MixtureModel, errors: np.ndarray) -> MixtureModel:
    """The model with one more expert, whose noise covers these errors of standardised y."""
    experts, noise = model.experts, model.likelihood.noise_prior
    variance = max(float(np.max(errors**2)), OUTLYING_VARIANCE)
    medians = (*np.broadcast_to(noise.median, experts.count).tolist(), variance)
    likelihood = model.likelihood.with_noise(replace(noise, median=medians))
    return replace(model, experts=replace(experts, count=experts.count + 1), likelihood=likelihood)


def _far_out(y: np.ndarray) -> np.ndarray:
    """The rows whose values lie far beyond the bulk."""
    if len(y) < FEWEST_ROWS:
        return np.zeros(0, int)
    tail = math.ceil(TAIL_SHARE * len(y))
    low, high = np.sort(y)[[tail, -1 - tail]]
    reach = REACH * (high - low) or np.inf  # A constant bulk gives no measure of what is far.
    return np.flatnonzero((y < low - reach) | (y > high + reach))


def _strays(far: np.ndarray, nearby: np.ndarray) -> np.ndarray:
    """Which far values X does not account for. They and their neighbours' values are measured from the median.

    If at least half are borne out, they are a peak or a long tail, and so are the others of their size.
    """
    is_borne_out = (nearby / far[:, None] > LEAST_RISE).any(axis=1)
    peak = np.abs(far[is_borne_out]).max() if is_borne_out.mean() >= 0.5 else 0.0
    return LEAST_RISE * np.abs(far) > peak


def _neighbours(data: Data, rows: np.ndarray) -> np.ndarray:
    """The nearest other rows to each of these, by the standardised columns."""
    from sklearn.neighbors import NearestNeighbors  # Slow to import, and not needed to predict.

    x = data.inputs.standardised()
    found = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(x).kneighbors(x[rows], return_distance=False)
    return np.array([near[near != row][:NEIGHBOURS] for row, near in zip(rows, found, strict=True)])

"""A fitted mixture: all that is saved, and the predictions that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from mgpvol.inference.chains import Samples
from mgpvol.inference.first_stage import FirstStage
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.forecast import Draw, Forecast
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.partition import links_of
from mgpvol.mixture.predictive import Predictive

CHUNK_ROWS = 2048  # Bounds the memory of a prediction.
PROBES = 50


@dataclass(frozen=True)
class Fitted:
    """`model(X, y, groups)` is the Pyro model on its data: X with any first-stage columns, and standardised y."""

    model: MixtureModel
    engine: EngineSettings
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    centre: float
    scale: float
    first_stage: FirstStage | None
    samples: Samples
    draws: tuple[Draw, ...]
    absorbed: float
    names: tuple[str, ...]  # Of X's columns, if it was a data frame.

    @property
    def given_X(self) -> np.ndarray:
        return self.X if self.first_stage is None else self.X[:, :-2]

    def predict(self, X: np.ndarray, groups: np.ndarray | None) -> Predictive:
        weights, means, variances = np.empty((3, len(X), len(self.draws), self.model.settings.slots))
        for rows, k, forecast in self._forecasts(X, groups):
            weights[rows, k], means[rows, k], variances[rows, k] = forecast.components(self.draws[k], self.absorbed)
        parts = weights / len(self.draws), self.centre + self.scale * means, self.scale * np.sqrt(variances)
        return Predictive(*(part.reshape(len(X), -1) for part in parts))

    def forecast(self, X: np.ndarray, links: np.ndarray) -> Forecast:
        """For inputs that are wholly known."""
        trend = self.model.trend.design(X)
        return Forecast(self.model, self.X, self.first_stage.extend(X, trend) if self.first_stage else X, links, trend)

    @property
    def probes(self) -> np.ndarray:
        """Evenly spaced training inputs, at which the trace records each draw's predictive mean."""
        return self.filled(self.given_X[np.linspace(0, len(self.X) - 1, PROBES).round().astype(int)])

    def filled(self, X: np.ndarray, draw: int = 0) -> np.ndarray:
        """X with one draw's stand-ins for its unknown inputs."""
        return np.where(np.isnan(X), self._stand_ins[draw], X)

    def probe_forecast(self) -> Forecast:
        return self.forecast(self.probes, np.zeros(PROBES, bool))

    def _forecasts(self, X: np.ndarray, groups: np.ndarray | None) -> Iterator[tuple[slice, int, Forecast]]:
        """Each draw's forecast for each chunk of rows. Draws fill in unknown inputs differently, averaging them."""
        links = links_of(groups, len(X))
        starts = np.flatnonzero(~links) if self.model.settings.stickiness else np.arange(len(X))
        for start, stop in pairwise([*starts[np.unique(starts // CHUNK_ROWS, return_index=True)[1]], len(X)]):
            rows, forecast = slice(start, stop), None
            unknown = np.isnan(X[rows]) & ~np.isnan(self._stand_ins[0])
            for k in range(len(self.draws)):
                if forecast is None or unknown.any():
                    forecast = self.forecast(self.filled(X[rows], k), links[rows])
                yield rows, k, forecast

    @cached_property
    def _stand_ins(self) -> np.ndarray:
        """For each draw, a row of training values: evenly spaced quantiles of each column, in a shuffled order."""
        rows, count = self.given_X[self.model.trend.runs(self.X)[:-1]], len(self.draws)
        values = np.full((count, rows.shape[1]), np.nan)
        for column in np.flatnonzero(~np.isnan(rows).all(axis=0)):
            values[:, column] = np.nanquantile(rows[:, column], (np.arange(count) + 0.5) / count, method="inverted_cdf")
        return np.random.default_rng(0).permuted(values, axis=0)

"""What an engine returns: its samples, and some draws that predict for themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.draws import Draw, Forecast
from mgpvol.mixture.inputs import Data, Inputs, links_of
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.sites import SiteArrays
from mgpvol.storage.schema import stored

CHUNK_ROWS = 2048  # These two bound the memory of a prediction, beyond that of its result.
MOST_WORKSPACE_BYTES = 5e8
PROBES = 50  # Enough to cover the inputs, and few enough that the worst R-hat is not mere chance.


@stored("posterior", "model", "data", "sites", "statistics", "draws")
@dataclass(frozen=True, eq=False)
class Posterior:
    """A model given its data. `sites` and the engine's `statistics` are each (chain, draw, ...)."""

    model: MixtureModel
    data: Data
    sites: SiteArrays
    statistics: dict[str, np.ndarray]
    draws: tuple[Draw, ...]
    """The few that a prediction averages."""

    def predict(self, inputs: Inputs, links: np.ndarray, latent: bool = False) -> Predictive:
        """The mixture of the draws' predictions. Each fills in unknown inputs differently, which averages over them.

        With `latent` it is without the noise.
        """
        parts: np.ndarray | None = None  # Weights, means and scales, each (frames, draws, components).
        for batch in self._batches():
            for rows in self._chunks(links):
                for number, prediction in self._predict_chunk(batch, inputs.rows(rows), links[rows], latent):
                    if parts is None:
                        parts = np.empty((3, len(inputs), len(self.draws), prediction.weights.shape[1]))
                    parts[:, rows, number] = prediction.weights / len(self.draws), prediction.means, prediction.scales
        assert parts is not None
        return Predictive(*parts.reshape(3, len(inputs), -1))

    def sample(
        self, inputs: Inputs, groups: np.ndarray | None, count: int, rng: np.random.Generator, latent: bool
    ) -> np.ndarray:
        """Joint draws of y or of its `latent` value, as (count, frames). Each comes from one of the draws."""
        values, chosen = np.empty((count, len(inputs))), rng.integers(len(self.draws), size=count)
        for number in np.unique(chosen):
            forecast = self.forecast(inputs, links_of(groups, len(inputs)), number)
            draw = replace(self.draws[number])  # A copy, so that its workspace is not kept.
            for row in np.flatnonzero(chosen == number):
                values[row] = forecast.sample(draw, groups, rng, latent)
        return values

    def forecast(self, inputs: Inputs, links: np.ndarray, number: int = 0) -> Forecast:
        """The inputs made ready for any draw, with the stand-ins of draw `number` for those that are unknown."""
        return Forecast(self.model, self.data.inputs, self.filled(inputs, number), links)

    def filled(self, inputs: Inputs, number: int = 0) -> Inputs:
        """The inputs with one draw's stand-ins for those that are unknown."""
        return inputs.filled(self._stand_ins[number])

    def samples(self, most: int | None = None) -> Iterator[Draw]:
        """Every sample of every chain in turn as a draw, or `most` that are evenly spaced."""
        problem, rows = Problem(self.model, self.data.uncached()), unstacked(self.sites)
        for sites in rows[:: int(np.ceil(len(rows) / most)) if most else 1]:
            yield sampled_draw(problem, sites)

    @property
    def shape(self) -> tuple[int, ...]:
        """The chains, and the samples of each."""
        return self.sites["assignment"].shape[:2]

    def probe_inputs(self) -> Inputs:
        """Evenly spaced training inputs."""
        return self.filled(self.data.inputs.rows(probe_rows(len(self.data))))

    def probe_means(self) -> np.ndarray:
        """Each sample's predictive mean at the probes, as (chain, draw, probes)."""
        forecast = self.forecast(self.probe_inputs(), np.zeros(PROBES, bool))
        return np.reshape([forecast.mean(draw) for draw in self.samples()], (*self.shape, PROBES))

    def last_assignment(self) -> np.ndarray:
        """Each training row's expert in the last draw."""
        return self.draws[-1].sites["assignment"]

    def _predict_chunk(
        self, batch: Mapping[int, Draw], inputs: Inputs, links: np.ndarray, latent: bool
    ) -> Iterator[tuple[int, Predictive]]:
        draws_differ = (np.isnan(inputs.values) & ~np.isnan(self._stand_ins[0])).any()
        forecast = None
        for number, draw in batch.items():
            if forecast is None or draws_differ:
                forecast = self.forecast(inputs, links, number)
            yield number, forecast.latent(draw) if latent else forecast.predictive(draw)

    def _batches(self) -> Iterator[dict[int, Draw]]:
        """Copies of the draws by number, as many at a time as there is memory for their workspaces."""
        each = max(self.model.experts.prediction_bytes(draw) for draw in self.draws)
        size, numbers = max(int(MOST_WORKSPACE_BYTES // max(each, 1)), 1), range(len(self.draws))
        for first in numbers[::size]:
            yield {number: replace(self.draws[number]) for number in numbers[first : first + size]}

    def _chunks(self, links: np.ndarray) -> list[slice]:
        """Stretches of about CHUNK_ROWS rows, which never part frames that the gate joins."""
        allowed = np.flatnonzero(~links) if self.model.gate.joins_frames else np.arange(len(links))
        _, first_in_chunk = np.unique(allowed // CHUNK_ROWS, return_index=True)
        return [slice(start, stop) for start, stop in pairwise([*allowed[first_in_chunk], len(links)])]

    @cached_property
    def _stand_ins(self) -> np.ndarray:
        trend, _ = self.model.experts.bases
        return stand_ins(trend, self.data.inputs, len(self.draws))


def stand_ins(basis: Basis, inputs: Inputs, count: int) -> np.ndarray:
    """Rows of training values: evenly spaced quantiles of each column over the basis's runs, in a shuffled order."""
    rows = inputs.values[basis.runs(inputs)[:-1]]
    levels, values = (np.arange(count) + 0.5) / count, np.full((count, rows.shape[1]), np.nan)
    for column in np.flatnonzero(~np.isnan(rows).all(axis=0)):
        values[:, column] = np.nanquantile(rows[:, column], levels, method="inverted_cdf")
    return np.random.default_rng(0).permuted(values, axis=0)


def evenly_spaced[Row](rows: Sequence[Row], count: int) -> list[Row]:
    """At most `count` of the rows, ending with the last."""
    ends = np.ceil(np.linspace(0, len(rows), count + 1)[1:]).astype(int)
    return [rows[end - 1] for end in np.unique(ends)]


def probe_rows(count: int) -> np.ndarray:
    """The training rows at whose predictions chains are compared, whatever they call their experts."""
    return np.linspace(0, count - 1, PROBES).round().astype(int)


def sampled_draw(problem: Problem, sites: SiteArrays) -> Draw:
    """One sample's draw, with its coefficients as they were sampled."""
    model, sites = problem.model, problem.model.completed(sites)

    def solve() -> np.ndarray:
        statistics = problem.weigh(State.of(sites))
        return statistics.error / statistics.variance

    return Draw(model, problem.data.inputs, sites, solved=model.experts.retained(solve))


def stacked(rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Like-named values joined along a new first axis."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def unstacked(sites: SiteArrays) -> list[SiteArrays]:
    """Sites of (chain, draw, ...) as one row for each draw, chain by chain."""
    places = np.ndindex(next(iter(sites.values())).shape[:2])
    return [{name: np.asarray(values[place]) for name, values in sites.items()} for place in places]

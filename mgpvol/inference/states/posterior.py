"""The samples of a state model, with the data that they were drawn on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgpvol.inference.posterior import PROBES, evenly_spaced, probe_rows, stand_ins
from mgpvol.inference.states.density import StateDensity
from mgpvol.mixture.inputs import Data, Inputs, links_of
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.sites import SiteArrays
from mgpvol.mixture.states.chain import Chain, marginals
from mgpvol.mixture.states.design import StateDesign
from mgpvol.mixture.states.draws import StateDraws
from mgpvol.mixture.states.model import StateModel
from mgpvol.storage.schema import stored

STAND_INS = 8  # Each costs an evaluation of the basis, when a prediction lacks an input.


@stored("state posterior", "model", "X", "y", "groups", "sites", "statistics", "draw_count")
@dataclass(frozen=True, eq=False, repr=False)
class StatePosterior:
    """`sites` and the engine's `statistics` are each (chain, draw, ...). Of those, `draw_count` predict.

    To keep files small X is in single precision and the sites in half, whose error is far below their spread. The
    states are not kept, since they can be drawn again from the rest.
    """

    model: StateModel
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    sites: SiteArrays
    statistics: dict[str, np.ndarray]
    draw_count: int

    @classmethod
    def of(
        cls, density: StateDensity, sites: SiteArrays, statistics: dict[str, np.ndarray], draws: int
    ) -> StatePosterior:
        """From an engine's samples."""
        model, data = density.model, density.data
        kept = {name: sites[name].astype(np.float16) for name in model.places}
        return cls(model, data.inputs.values.astype(np.float32), data.y, data.groups, kept, statistics, draws)

    @property
    def data(self) -> Data:
        """What the model was fitted to."""
        return Data(Inputs(self.X.astype(float), self.model.columns), self.y, self.groups)

    @property
    def parameters(self) -> np.ndarray:
        """Every sample of every chain in turn, as (samples, the model's size)."""
        return self.model.joined(self.sites).reshape(-1, self.model.size)

    @property
    def shape(self) -> tuple[int, ...]:
        """The chains, and the samples of each."""
        return next(iter(self.sites.values())).shape[:2]

    @cached_property
    def draws(self) -> StateDraws:
        """The few that a prediction averages."""
        chosen = np.array(evenly_spaced(list(self.parameters), self.draw_count), np.float16)
        return StateDraws(self.model, chosen, stand_ins(self.model.basis, self.data.inputs, STAND_INS))

    def predict(self, inputs: Inputs, links: np.ndarray) -> Predictive:
        """The distribution of y at new rows."""
        return self.draws.predict(inputs, links).widened(self.draws.novelty(inputs))

    def chains(self, rows: slice | np.ndarray = slice(None)) -> Iterator[Chain]:
        """Each sample's chain at some of the training rows."""
        data = self.data.rows(rows)
        return map(StateDesign(self.model, data.inputs, data.links).chain, self.parameters)

    def probe_inputs(self) -> Inputs:
        """Evenly spaced training inputs."""
        return self.data.inputs.rows(probe_rows(len(self.y)))

    def probe_means(self) -> np.ndarray:
        """Each sample's predictive mean at the probes, as (chain, draw, probes)."""
        group, chosen = np.cumsum(~links_of(self.groups, len(self.y))), probe_rows(len(self.y))
        rows = np.flatnonzero(np.isin(group, group[chosen]))  # A state's chance depends on the rows before.
        probes = np.searchsorted(rows, chosen)
        means = [np.einsum("tk,tk->t", marginals(chain)[probes], chain.means[probes]) for chain in self.chains(rows)]
        return np.reshape(means, (*self.shape, PROBES))

    def last_assignment(self) -> np.ndarray:
        """Each training row's state, drawn under the last sample."""
        return StateDensity(self.model, self.data).draw_states(self.parameters[-1], np.random.default_rng(0))

"""Sampling a StateModel: all its coefficients with the states summed out, and then the states given them."""

from collections.abc import Mapping
from statistics import fmean

import joblib
import numpy as np

from mgpvol.inference.gibbs.agreement import check_agrees, checked_part
from mgpvol.inference.gibbs.hamiltonian import FIRST_STEP, Hamiltonian
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.states.approximation import Approximation
from mgpvol.inference.states.density import StateDensity
from mgpvol.inference.states.posterior import StatePosterior
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.sites import SiteArrays
from mgpvol.mixture.states.chain import forward, log_path_probability
from mgpvol.mixture.states.model import StateModel

PILOT_MOVES, PILOT_POINTS = 20, 16
STARTING_SPREAD = 0.7  # Of the approximation's. Chains start apart, yet not where it fits the posterior badly.
CHECKED_SPREAD, CHECKED_TOLERANCE = 0.3, 1e-5  # The latter allows for single precision.


class StateJoint(StateDensity):
    """A state model's density, with the approximation about which its chains move."""

    def __init__(self, model: StateModel, data: Data) -> None:
        super().__init__(model, data)
        self.approximation = self._approximate()

    @classmethod
    def checked(cls, model: StateModel, data: Data) -> StateJoint:
        """Refuse a model whose log joint is not the one that would be sampled."""
        small, rng = StateDensity(model, checked_part(data)), np.random.default_rng(0)
        parameters = CHECKED_SPREAD * rng.standard_normal(model.size)
        states, chain = small.draw_states(parameters, rng), small.design.chain(parameters)
        ours = small(parameters)[0] + log_path_probability(chain, forward(chain, small.data.y), states)
        check_agrees(model, small.data, model.parted(parameters) | {"assignment": states}, ours, CHECKED_TOLERANCE)
        return cls(model, data)

    @property
    def fingerprint(self) -> str:
        """A hash of all that the posterior depends on."""
        return joblib.hash((self.data.y, self.data.links, self.design.factors, self.model.anchors))

    def log_density_at(self, sites: SiteArrays) -> float:
        """log p(y, parameters) at one sample."""
        return self(self.model.joined(sites))[0]

    def posterior(self, sites: SiteArrays, statistics: dict[str, np.ndarray], draws: int) -> StatePosterior:
        """The posterior of samples that are (chain, draw, ...), of which this many predict."""
        return StatePosterior.of(self, sites, statistics, draws)

    def _approximate(self) -> Approximation:
        """The mode fits the data too well to be typical, so the information is taken along a short chain from it."""
        rng = np.random.default_rng(0)
        pilot = Hamiltonian(self, Approximation.near_mode(self, rng), np.zeros(self.model.size), FIRST_STEP)
        points = []
        for _ in range(PILOT_MOVES):
            pilot.move(rng, adapting=True)
            points.append(pilot.parameters)
        return Approximation.around(self, points[-PILOT_POINTS:], rng)


class StateUpdates:
    """One chain's updates."""

    def __init__(
        self, joint: StateJoint, settings: EngineSettings, rng: np.random.Generator, with_states: bool
    ) -> None:
        self._joint, self.settings, self.rng, self._with_states = joint, settings, rng, with_states

    def begin(self) -> None:
        """Start from a draw near the optimum."""
        self._place(STARTING_SPREAD * self.rng.standard_normal(self._joint.model.size), FIRST_STEP)

    def restore(self, sites: SiteArrays, carried: Mapping[str, np.ndarray]) -> None:
        """Go on from these sites. What `carried` lacks is computed again."""
        position = self._joint.approximation.whitened(self._joint.model.joined(sites))
        self._place(carried.get("position", position), float(carried.get("step_size", FIRST_STEP)))

    def sites(self) -> SiteArrays:
        """Where the chain is. No update looks at the states, so they are drawn only here, and only if wanted."""
        parameters = self._chain.parameters
        states = {"assignment": self._joint.draw_states(parameters, self.rng)} if self._with_states else {}
        return self._joint.model.parted(parameters) | states

    def carried(self) -> dict[str, np.ndarray]:
        """What else one sweep hands to the next."""
        return {"position": self._chain.point.position, "step_size": np.array(self._chain.step)}

    def sweep(self, warming_up: bool) -> dict[str, float]:
        """Update everything, and return the sampler's statistics."""
        acceptance = fmean(self._chain.move(self.rng, warming_up) for _ in range(self.settings.thinning))
        return {"lp": self._chain.point.log_density, "acceptance_rate": acceptance, "step_size": self._chain.step}

    def _place(self, position: np.ndarray, step: float) -> None:
        self._chain = Hamiltonian(self._joint, self._joint.approximation, position, step)

"""What an engine's samples imply: draws for prediction, and each draw's account of the data."""

from dataclasses import dataclass

import numpy as np

from mgpvol.inference.coefficients import conditional
from mgpvol.inference.problem import Problem, State
from mgpvol.inference.sites import from_sites
from mgpvol.inference.sweep import Evidence
from mgpvol.mixture.forecast import Draw
from mgpvol.mixture.partition import Urn


@dataclass(frozen=True)
class Replay:
    """One stored draw, set up again on its data."""

    problem: Problem
    sites: dict[str, np.ndarray]

    @classmethod
    def all(cls, problem: Problem, sites: dict[str, np.ndarray]) -> list["Replay"]:
        """Every draw of every chain, chain by chain."""
        places = np.ndindex(sites["assignment"].shape[:2])
        return [cls(problem, {name: values[place] for name, values in sites.items()}) for place in places]

    @property
    def state(self) -> State:
        return from_sites(self.problem.model, self.sites)

    def as_sampled(self) -> tuple[Draw, Evidence]:
        """The draw with its sampled coefficients, and its evidence."""
        state = self.state
        evidence = self.problem.weigh(state)
        coefficients = evidence.error / evidence.variance if self.problem.settings.exact else state.coefficients
        return self._draw(state, coefficients, np.zeros((0, 0))), evidence

    def for_prediction(self) -> Draw:
        """The draw with its coefficients integrated out, so that a few draws predict as well as many."""
        if not len((state := self.state).coefficients):
            return self.as_sampled()[0]
        gaussian = conditional(self.problem, state)
        return self._draw(state, gaussian.mean, gaussian.covariance())

    def _draw(self, state: State, coefficients: np.ndarray, covariance: np.ndarray) -> Draw:
        settings, sites = self.problem.settings, self.sites
        shares = Urn(settings).shares(np.bincount(state.assignment, minlength=settings.slots))
        gate = np.ascontiguousarray(sites["gate_mean"]), np.ascontiguousarray(sites["gate_precision"])
        return Draw(sites["assignment"], shares, state.variances, *gate, coefficients, covariance)


def prediction_draws(problem: Problem, sites: dict[str, np.ndarray], count: int) -> tuple[Draw, ...]:
    """At most `count` draws, evenly spaced over the chains and ending with the last."""
    replays = Replay.all(problem, sites)
    chosen = np.unique(np.ceil(np.linspace(0, len(replays), count + 1)[1:]).astype(int) - 1)
    return tuple(replays[k].for_prediction() for k in chosen)

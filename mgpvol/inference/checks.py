"""What a draw says about the training data, for cross-validation and predictive checks."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from mgpvol.inference.conjugate.held_out import held_out
from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.sites import SiteArrays

LEAST_ASKED = 1e-4  # An expert that is less likely than this to own a frame hardly changes its density.


class Checks:
    """A model on its training data, ready for any of its draws."""

    def __init__(self, model: MixtureModel, data: Data) -> None:
        self.model, self.problem = model, Problem(model, data.uncached())
        self._gate_features = model.gate.features(self.problem.inputs)
        self._prior_variances = model.experts.prior_variances(self.problem.inputs)

    def of(self, draw: Draw) -> tuple[Callable[[], Predictive], Predictive]:
        """What computes the distribution of each y given the others, which is costly; and that of its replicate."""
        model, sites = self.model, draw.sites
        gate = model.gate.probabilities(sites, self._gate_features, self.problem.data.links)
        means = model.experts.means(sites, self.problem.features)
        given_others = cache(partial(self._given_others, sites, gate, means))
        return given_others, model.experts.replicate(given_others, partial(self._afresh, sites, gate, means))

    def _given_others(self, sites: SiteArrays, gate: np.ndarray, means: np.ndarray) -> Predictive:
        """With each frame's own expert summed out, since that was chosen by looking at it.

        Under SVI, where frames are joined and the noise is not normal, the others count as if it were.
        """
        y, state = self.problem.data.y[:, None], State.of(sites)
        experts = self.problem.expert_state(state, y - means)
        errors, variances = held_out(experts, state.assignment, gate > LEAST_ASKED)
        own_noise = experts.tables.noise_factors[:, None] * sites["noise"]
        latent = Predictive(gate, y - errors, np.sqrt(np.maximum(variances - own_noise, 0)))
        return self.model.likelihood.predictive(sites, latent, self._noise(sites))

    def _afresh(self, sites: SiteArrays, gate: np.ndarray, means: np.ndarray) -> Predictive:
        """Each y in a new performance of its group: a new expert, a new residual GP and new noise."""
        latent = Predictive(gate, means, np.sqrt(self._prior_variances @ sites["weights"].T))
        return self.model.likelihood.predictive(sites, latent, self._noise(sites))

    def _noise(self, sites: SiteArrays) -> np.ndarray:
        return self.model.experts.noise_gp.noise(sites, self.problem.noise_features)

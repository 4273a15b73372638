"""What a draw says about the training data, for cross-validation and predictive checks."""

from functools import partial

import numpy as np

from mgpvol.inference.conjugate.held_out import held_out
from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive, choose_components
from mgpvol.mixture.sites import SiteArrays

LEAST_ASKED = 1e-3  # An expert that is less likely than this to own a frame hardly changes its density.


class Checks:
    """A model on its training data, ready for any of its draws."""

    def __init__(self, model: MixtureModel, data: Data) -> None:
        self.model, self.problem = model, Problem(model, data.uncached())
        self._gate_features = model.gate.features(self.problem.inputs)
        self._links = data.links & (data.groups is not None)  # Without groups, each row is left out alone.

    def of(self, sites: SiteArrays, rng: np.random.Generator, scale: float = 1.0) -> tuple[np.ndarray, Predictive]:
        """The log likelihood of each group given the other groups, and the distribution of a replicate of each y.

        Each frame's own expert is summed out, since that was chosen by looking at it. A group's likelihood is the
        product of its frames', each given the earlier ones and their experts. Over the posterior of those, its
        harmonic mean is the group's likelihood with all its experts summed out, which is what leave-one-out needs.
        A replicate has a new expert, and knows nothing of its own group, or else it would copy the data.
        The likelihood is that of y times the `scale`.
        """
        data, state = self.problem.data, State.of(sites)
        gate = self.model.gate.probabilities(sites, self._gate_features, data.links)
        experts, new_experts = self.problem.expert_state(state), np.eye(gate.shape[1])[choose_components(gate, rng)]
        weights = np.array([new_experts, gate])
        moments = held_out(experts, state.assignment, self._links, weights > LEAST_ASKED)
        afresh, in_turn = map(partial(self._predictive, sites, experts.noise()), weights, moments, strict=True)
        return np.add.reduceat(in_turn.log_prob(data.y) - np.log(scale), np.flatnonzero(~self._links)), afresh

    def _predictive(
        self, sites: SiteArrays, own_noise: np.ndarray, gate: np.ndarray, moments: np.ndarray
    ) -> Predictive:
        """Under SVI, where frames are joined and the noise is not normal, the others count as if it were."""
        errors, variances = moments
        scales = np.sqrt(np.maximum(variances - own_noise, 0))
        latent = Predictive(gate, self.problem.data.y[:, None] - errors, scales)
        noise = self.model.experts.noise_gp.noise(sites, self.problem.noise_features)
        return self.model.likelihood.predictive(sites, latent, noise)

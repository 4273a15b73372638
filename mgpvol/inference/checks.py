"""What a draw says about the training data, for cross-validation and predictive checks."""

import numpy as np

from mgpvol.inference.conjugate.held_out import held_out
from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive

LEAST_ASKED = 1e-4  # An expert that is less likely than this to own a frame hardly changes its density.


class Checks:
    """A model on its training data, ready for any of its draws."""

    def __init__(self, model: MixtureModel, data: Data) -> None:
        self.model, self.problem = model, Problem(model, data.rows(slice(None)))
        self._gate_features = model.gate.features(self.problem.inputs)
        self._prior_variances = model.experts.prior_variances(self.problem.inputs)

    def held_out(self, draw: Draw) -> Predictive:
        """Each y given the others, with its own expert summed out, since that was chosen by looking at it.

        Under SVI, where frames are joined and the noise is not normal, the others count as if it were.
        """
        y, gate, noise, state = self.problem.data.y, self._gate(draw), draw.sites["noise"], State.of(draw.sites)
        experts = self.problem.expert_state(state, y[:, None] - self._means(draw))
        errors, variances = held_out(experts, state.assignment, gate > LEAST_ASKED)
        own_noise = experts.tables.noise_factors[:, None] * noise
        latent = Predictive(gate, y[:, None] - errors, np.sqrt(np.maximum(variances - own_noise, 0)))
        return self.model.likelihood.predictive(draw.sites, latent, noise)

    def afresh(self, draw: Draw) -> Predictive:
        """Each y in a new performance of its group: a new expert, a new residual GP and new noise."""
        latent = Predictive(
            self._gate(draw), self._means(draw), np.sqrt(self._prior_variances @ draw.sites["weights"].T)
        )
        return self.model.likelihood.predictive(draw.sites, latent, draw.sites["noise"])

    def _gate(self, draw: Draw) -> np.ndarray:
        return self.model.gate.probabilities(draw.sites, self._gate_features, self.problem.data.links)

    def _means(self, draw: Draw) -> np.ndarray:
        return self.model.experts.means(draw.sites, self.problem.features)

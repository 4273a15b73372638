"""A state model's posterior density with the states summed out, and its gradient."""

import numpy as np

from mgpvol.backbone.compiled import compiled
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.states.chain import (
    CORRELATION,
    HALF_LOG_2PI,
    LEAST_SCALE,
    LOG_ODDS,
    LOG_SCALE,
    MEAN,
    PARAMETERS,
    STICKINESS,
    Chain,
    Filtered,
    forward,
    normaliser,
    starting,
    states_given,
)
from mgpvol.mixture.states.design import StateDesign
from mgpvol.mixture.states.model import StateModel


class StateDensity:
    """A model on its data. Chains share it, and only read it."""

    def __init__(self, model: StateModel, data: Data) -> None:
        self.model, self.data, self.design = model, data, StateDesign(model, data.inputs, data.links)

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """log p(y, parameters), and its gradient."""
        chain = self.design.chain(parameters)
        filtered = forward(chain, self.data.y)
        log_prior = -parameters @ parameters / 2 - len(parameters) * HALF_LOG_2PI
        return filtered.log_density.sum() + log_prior, self.design.gradient(slopes(chain, filtered)) - parameters

    def draw_states(self, parameters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Every row's state given y, by forward filtering and backward sampling."""
        chain = self.design.chain(parameters)
        return states_given(chain, forward(chain, self.data.y), rng.random(len(self.data)))


@compiled
def slopes(chain: Chain, filtered: Filtered) -> np.ndarray:
    """The gradient of log p(y) in each row's parameters, as (rows, PARAMETERS, states).

    It is the gradient with the states known, averaged over their posterior: EM's E step, by the backward algorithm.
    """
    _, _, gate, links, persistence, correlation = chain
    _, probability, residual, entering, staying = filtered
    T, K = gate.shape
    slope, stretch = np.zeros((T, PARAMETERS, K), np.float32), 1 / np.sqrt(1 - correlation**2)
    later = np.ones(K)  # p(later y | z_t), over its value for an unknown z_t.
    pull = np.zeros(K)  # The slope in this row's residual that comes from the next row.
    earlier, source = np.empty(K), np.empty(K)
    for t in range(T - 1, -1, -1):
        entered = leaving = 0.0
        for k in range(K):
            entered += entering[t, k] * later[k]
        for j in range(K):  # `source` is the posterior of the state whose Z_j this step involves.
            earlier[j] = max(entered - entering[t, j] * later[j], 0.0) + staying[t, j] * later[j]
            earlier[j] /= normaliser(chain, t, j)
            source[j] = probability[t - 1, j] * earlier[j] if links[t] else probability[t, j] * later[j]
            leaving += source[j] / normaliser(chain, t, j)
        for k in range(K):
            here, z, in_residual = probability[t, k] * later[k], normaliser(chain, t, k), pull[k]
            arriving = gate[t, k] * (leaving + source[k] / z * (persistence[k] - 1))  # Σ_j source_j p(k | j)
            repeating = gate[t, k] * persistence[k] / z  # p(k | k)
            if links[t]:
                stayed = probability[t - 1, k] / z * staying[t, k] * later[k]
                innovation = (residual[t, k] - correlation[k] * residual[t - 1, k]) * stretch[k]
                in_residual -= (here - stayed) * residual[t, k] + stayed * innovation * stretch[k]
                slope[t, LOG_ODDS, k] = here - arriving
                slope[t, STICKINESS, k] = stayed - source[k] * repeating
                lagged = innovation * residual[t - 1, k] / stretch[k]
                slope[t, CORRELATION, k] = stayed * (lagged + (1 - innovation**2) * correlation[k])
                pull[k], later[k] = stayed * innovation * stretch[k] * correlation[k], earlier[k]
            else:
                in_residual -= here * residual[t, k]
                slope[t, LOG_ODDS, k] = here + arriving - 2 * starting(chain, t, k)
                slope[t, STICKINESS, k] = (here - starting(chain, t, k)) * repeating
                pull[k], later[k] = 0.0, 1.0
            slope[t, MEAN, k] = -in_residual / chain.scales[t, k]
            slope[t, LOG_SCALE, k] = -(in_residual * residual[t, k] + here) * (1 - LEAST_SCALE / chain.scales[t, k])
    return slope

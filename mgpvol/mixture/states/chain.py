"""A Markov chain of states, in each of which y follows a residual GP. Rows are its steps.

With gate probabilities a and persistence c, state j leads to k with probability a_k · (c_k if k = j else 1) / Z_j.
A group starts from the stationary distribution of that, which is proportional to a_k Z_k. While the state stays, its
standardised residual is AR(1), which is a Matérn ½ GP. When the state changes, the residual starts afresh.
"""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf

LEAST_SCALE = 0.02  # Added to every standard deviation, so that tied values cannot get an unbounded density.
LARGEST_LOG_SCALE = 30.0  # Only a diverging trajectory gets here, and would otherwise overflow.
TINY = 1e-300
HALF_LOG_2PI = float(np.log(2 * np.pi) / 2)

# The parameters of each state. The first three vary from row to row.
MEAN, LOG_SCALE, LOG_ODDS, STICKINESS, CORRELATION = range(5)
VARYING, PARAMETERS = 3, 5


class Chain(NamedTuple):
    """One draw's chain at some rows. The first three are (rows, states), and the last two (states,)."""

    means: np.ndarray
    scales: np.ndarray
    gate: np.ndarray
    links: np.ndarray  # Whether each row continues the one before.
    persistence: np.ndarray
    correlation: np.ndarray

    def at(self, rows: np.ndarray) -> Chain:
        """Some whole groups of it."""
        means, scales, gate, links, persistence, correlation = self
        return Chain(means[rows], scales[rows], gate[rows], links[rows], persistence, correlation)


class Filtered(NamedTuple):
    """The forward pass, as (rows, states). `entering` and `staying` are a step's weights, over the row's density."""

    log_density: np.ndarray  # log p(y_t | earlier y), as (rows,).
    probability: np.ndarray  # p(z_t | y up to t)
    residual: np.ndarray
    entering: np.ndarray
    staying: np.ndarray


@compiled
def chain_of(varying: np.ndarray, levels: np.ndarray, links: np.ndarray) -> Chain:
    """From what varies as (rows, VARYING, states), and what is added to it as (PARAMETERS, states)."""
    T, _, K = varying.shape
    means, scales, gate = np.empty((T, K)), np.empty((T, K)), np.empty((T, K))
    for t in range(T):
        highest, total = -np.inf, 0.0
        for k in range(K):
            means[t, k] = varying[t, MEAN, k] + levels[MEAN, k]
            scales[t, k] = LEAST_SCALE + np.exp(min(varying[t, LOG_SCALE, k] + levels[LOG_SCALE, k], LARGEST_LOG_SCALE))
            gate[t, k] = varying[t, LOG_ODDS, k] + levels[LOG_ODDS, k]
            highest = max(highest, gate[t, k])
        for k in range(K):
            gate[t, k] = 1.0 if gate[t, k] == highest else np.exp(gate[t, k] - highest)
            total += gate[t, k]
        for k in range(K):
            gate[t, k] /= total
    return Chain(means, scales, gate, links, np.exp(levels[STICKINESS]), np.tanh(levels[CORRELATION]))


@compiled_leaf
def normaliser(chain: Chain, t: int, j: int) -> float:
    """Z_j for the step into row t."""
    return 1 + chain.gate[t, j] * (chain.persistence[j] - 1)


@compiled_leaf
def starting(chain: Chain, t: int, k: int) -> float:
    """The probability of state k, if row t starts a group."""
    total = 0.0
    for j in range(len(chain.persistence)):
        total += chain.gate[t, j] * normaliser(chain, t, j)
    return chain.gate[t, k] * normaliser(chain, t, k) / total


@compiled_leaf
def _leaving(chain: Chain, probability: np.ndarray, t: int) -> float:
    """Σ_j p(z_{t−1} = j) / Z_j. Less its own term, and times a_k, it is the chance of entering state k."""
    total = 0.0
    for j in range(len(chain.persistence)):
        total += probability[t - 1, j] / normaliser(chain, t, j)
    return total


@compiled
def marginals(chain: Chain) -> np.ndarray:
    """Each state's probability before any y is seen, as (rows, states)."""
    T, K = chain.gate.shape
    probability = np.empty((T, K))
    for t in range(T):
        leaving = _leaving(chain, probability, t) if chain.links[t] else 0.0
        for k in range(K):
            if chain.links[t]:
                own = probability[t - 1, k] / normaliser(chain, t, k)
                probability[t, k] = chain.gate[t, k] * (leaving + own * (chain.persistence[k] - 1))
            else:
                probability[t, k] = starting(chain, t, k)
    return probability


@compiled
def forward(chain: Chain, y: np.ndarray) -> Filtered:
    """The forward algorithm, which sums out the states."""
    T, K = chain.gate.shape
    log_density, probability, residual = np.empty(T), np.empty((T, K)), np.empty((T, K))
    entering, staying = np.empty((T, K)), np.zeros((T, K))
    stretch = 1 / np.sqrt(1 - chain.correlation**2)
    for t in range(T):
        least = np.inf  # The squares are shifted by their least, so that an outlier does not underflow in every state.
        for k in range(K):
            residual[t, k] = (y[t] - chain.means[t, k]) / chain.scales[t, k]
            entering[t, k] = residual[t, k] ** 2
            least = min(least, entering[t, k])
            if chain.links[t]:
                staying[t, k] = ((residual[t, k] - chain.correlation[k] * residual[t - 1, k]) * stretch[k]) ** 2
                least = min(least, staying[t, k])
        leaving, total = _leaving(chain, probability, t) if chain.links[t] else 0.0, TINY
        for k in range(K):
            fresh = np.exp((least - entering[t, k]) / 2) / chain.scales[t, k]
            if chain.links[t]:
                continued = np.exp((least - staying[t, k]) / 2) * stretch[k] / chain.scales[t, k]
                entering[t, k] = chain.gate[t, k] * fresh
                staying[t, k] = chain.gate[t, k] * chain.persistence[k] * continued
                own = probability[t - 1, k] / normaliser(chain, t, k)
                probability[t, k] = entering[t, k] * max(leaving - own, 0.0) + staying[t, k] * own
            else:
                probability[t, k] = entering[t, k] = starting(chain, t, k) * fresh
            total += probability[t, k]
        log_density[t] = np.log(total) - least / 2 - HALF_LOG_2PI
        for k in range(K):
            probability[t, k] /= total
            entering[t, k] /= total
            staying[t, k] /= total
    return Filtered(log_density, probability, residual, entering, staying)


@compiled
def states_given(chain: Chain, filtered: Filtered, uniform: np.ndarray) -> np.ndarray:
    """A draw of all the states given y, by sampling backwards. `uniform` has a number for each row."""
    states, weights = np.empty(len(uniform), np.uint8), np.empty(len(chain.persistence))
    for t in range(len(states) - 1, -1, -1):
        _weigh_given_next(chain, filtered, states, t, weights)
        states[t] = _choose(weights, uniform[t])
    return states


@compiled
def log_path_probability(chain: Chain, filtered: Filtered, states: np.ndarray) -> float:
    """The log probability with which `states_given` draws these states."""
    total, weights = 0.0, np.empty(len(chain.persistence))
    for t in range(len(states)):
        _weigh_given_next(chain, filtered, states, t, weights)
        total += np.log(weights[states[t]] / weights.sum())
    return total


@compiled_leaf
def _weigh_given_next(chain: Chain, filtered: Filtered, states: np.ndarray, t: int, weights: np.ndarray) -> None:
    """Fill `weights` in proportion to p(z_t | z_{t+1}, y)."""
    for j in range(len(weights)):
        weights[j] = filtered.probability[t, j]
        if t + 1 < len(states) and chain.links[t + 1]:
            after = states[t + 1]
            step = filtered.staying[t + 1, after] if j == after else filtered.entering[t + 1, after]
            weights[j] *= step / normaliser(chain, t + 1, j)


@compiled
def fresh_states(chain: Chain, uniform: np.ndarray) -> np.ndarray:
    """A draw of all the states, without y."""
    T, K = chain.gate.shape
    states, weights = np.empty(T, np.uint8), np.empty(K)
    for t in range(T):
        for k in range(K):
            weights[k] = chain.gate[t, k] if chain.links[t] else starting(chain, t, k)
        if chain.links[t]:
            weights[states[t - 1]] *= chain.persistence[states[t - 1]]
        states[t] = _choose(weights, uniform[t])
    return states


@compiled
def autoregression(correlation: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """A series of unit variance, in which row t has this correlation with the one before."""
    series = normal.copy()
    for t in range(1, len(series)):
        series[t] = correlation[t] * series[t - 1] + np.sqrt(1 - correlation[t] ** 2) * normal[t]
    return series


def values_of(chain: Chain, states: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """y, from each row's state and standardised residual."""
    rows = np.arange(len(states))
    return chain.means[rows, states] + chain.scales[rows, states] * residual


def replicate(chain: Chain, rng: np.random.Generator) -> np.ndarray:
    """A new y for every row, with new states and new residuals."""
    states = fresh_states(chain, rng.random(len(chain.links)))
    stays = chain.links & (states == np.roll(states, 1))
    residual = autoregression(stays * chain.correlation[states], rng.standard_normal(len(states)))
    return values_of(chain, states, residual)


@compiled_leaf
def _choose(weights: np.ndarray, uniform: float) -> int:
    left = 0.0
    for weight in weights:
        left += uniform * weight
    for k in range(len(weights) - 1):
        left -= weights[k]
        if left < 0:
            return k
    return len(weights) - 1

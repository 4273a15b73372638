"""All of a state model's GPs at some rows: from parameters to a chain, and from a chain's gradient back to them."""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.mixture.inputs import Inputs
from mgpvol.mixture.states.chain import PARAMETERS, VARYING, Chain, chain_of
from mgpvol.mixture.states.model import OFFSETS, StateModel

SPREADS = np.array(list(OFFSETS.values()))[:, None]
LANES = 16  # The shapes are padded to a whole number of the processor's vectors.


class Factors(NamedTuple):
    """On run n, coefficient i adds sizes[i] × contexts[context[i], n] to the loading number loading[i].

    A run's loadings are (GPs, shapes). Single precision halves the time, and is far finer than the posterior.
    """

    runs: np.ndarray
    shapes: np.ndarray  # (rows, shapes)
    contexts: np.ndarray  # (contexts, runs)
    acts_on: np.ndarray  # (GPs, VARYING × states)
    loading: np.ndarray
    context: np.ndarray
    sizes: np.ndarray


class StateDesign:
    """A model at the rows of `inputs`, ready for any of its parameters."""

    def __init__(self, model: StateModel, inputs: Inputs, links: np.ndarray) -> None:
        design, latents = model.basis.design(inputs), model.latents
        self.model, self.links, self.parts = model, links, design.parts
        # The shape and the context of each of the basis's functions.
        shape_of, context_of, first = np.zeros(design.size, int), np.zeros(design.size, int), 0
        for part, place, contexts in design.families():
            shape, context = np.divmod(np.arange(place.stop - place.start), contexts.shape[1])
            shape_of[place], context_of[place] = part.start + shape, first + context
            first += contexts.shape[1]
        functions = np.concatenate([np.zeros(0, int), *(latent.functions for latent in latents)])
        owner = np.repeat(np.arange(len(latents)), [len(latent.functions) for latent in latents])
        shapes = np.pad(_single(design.shapes), ((0, 0), (0, -design.shapes.shape[1] % LANES)))
        self.factors = Factors(
            design.runs,
            shapes,
            _single(np.hstack([np.zeros((len(design.runs) - 1, 0)), *design.contexts]).T),
            _single(np.reshape([latent.acts_on for latent in latents], (len(latents), VARYING * len(model.states)))),
            owner * shapes.shape[1] + shape_of[functions],
            context_of[functions],
            np.concatenate([np.zeros(0), *(latent.sizes for latent in latents)]),
        )

    def chain(self, parameters: np.ndarray) -> Chain:
        """The chain that these parameters give."""
        coefficients, offsets = parameters[: len(self.factors.sizes)], parameters[len(self.factors.sizes) :]
        varying = (_expand(self.factors, coefficients) @ self.factors.acts_on).reshape(len(self.links), VARYING, -1)
        return chain_of(varying, self.model.anchors + SPREADS * offsets.reshape(PARAMETERS, -1), self.links)

    def by_run(self, slopes: np.ndarray) -> np.ndarray:
        """From a gradient in (rows, PARAMETERS, states), each run's gradient in its loadings and then the offsets."""
        offsets = np.add.reduceat(slopes, self.factors.runs[:-1]) * SPREADS
        return np.hstack([self._in_loadings(slopes).T, offsets.reshape(len(offsets), -1)], dtype=np.float32)

    def gradient(self, slopes: np.ndarray) -> np.ndarray:
        """The same gradient, in the parameters."""
        offsets = np.einsum("tpk->pk", slopes) * SPREADS
        return np.concatenate([_gather(self.factors, self._in_loadings(slopes)), offsets.ravel()])

    def _in_loadings(self, slopes: np.ndarray) -> np.ndarray:
        return _contract(self.factors, slopes[:, :VARYING].reshape(len(slopes), -1) @ self.factors.acts_on.T)


def _single(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


@compiled
def _expand(factors: Factors, coefficients: np.ndarray) -> np.ndarray:
    """Each GP's value on each row."""
    runs, shapes, contexts, acts_on, loading, context, sizes = factors
    (T, S), J, N = shapes.shape, len(acts_on), len(runs) - 1
    loadings, values = np.zeros((J * S, N), np.float32), np.empty((T, J), np.float32)
    for i in range(len(sizes)):
        _add_multiple(loadings, loading[i], np.float32(sizes[i] * coefficients[i]), contexts, context[i])
    own = np.empty((J, S), np.float32)
    for n in range(N):
        for j in range(J):
            for s in range(S):
                own[j, s] = loadings[j * S + s, n]
        for t in range(runs[n], runs[n + 1]):
            for j in range(J):
                values[t, j] = _dot(shapes, t, own, j)
    return values


@compiled
def _contract(factors: Factors, in_values: np.ndarray) -> np.ndarray:
    """The gradient in the loadings as (GPs × shapes, runs), from that in the values."""
    runs, shapes, J = factors.runs, factors.shapes, in_values.shape[1]
    S, N = shapes.shape[1], len(runs) - 1
    loadings, own = np.empty((J * S, N), np.float32), np.zeros((J, S), np.float32)
    for n in range(N):
        for t in range(runs[n], runs[n + 1]):
            for j in range(J):
                _add_multiple(own, j, in_values[t, j], shapes, t)
        for j in range(J):
            for s in range(S):
                loadings[j * S + s, n], own[j, s] = own[j, s], 0
    return loadings


@compiled
def _gather(factors: Factors, loadings: np.ndarray) -> np.ndarray:
    """The gradient in the coefficients, from that in the loadings."""
    gradient = np.empty(len(factors.sizes))
    for i in range(len(gradient)):
        gradient[i] = factors.sizes[i] * _dot(loadings, factors.loading[i], factors.contexts, factors.context[i])
    return gradient


@compiled_leaf
def _dot(first: np.ndarray, i: int, second: np.ndarray, j: int) -> np.float32:
    total = np.float32(0)
    for k in range(first.shape[1]):
        total += first[i, k] * second[j, k]
    return total


@compiled_leaf
def _add_multiple(into: np.ndarray, i: int, factor: np.float32, source: np.ndarray, j: int) -> None:
    for k in range(into.shape[1]):
        into[i, k] += factor * source[j, k]

"""A small state model, and its density by brute force with no code of the product's."""

import itertools

import numpy as np
from scipy.stats import multivariate_normal

from mgpvol import Factor, State, StateModel, Term
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.kernels import linear, rbf

TIME, PITCH = np.array([0, 0.3, 0.6, 0.9, 0, 0.4, 0]), np.array([1, 1, 1, 1, -1, -1, 0.5])
GROUPS = np.array([0, 0, 0, 0, 1, 1, 2])
Y = np.array([0.3, 0.1, -1.6, -2.2, 0.5, -0.9, 0.2])


def small_model(states=3):
    shape, slope = Factor(rbf(0.6), (0,), rank=2), Factor(linear(), (1,))
    terms = Term("shape", shape), Term("slope", None, (slope,)), Term("both", shape, (slope,))
    every = (
        State("low", -2, 0.8, -1, 0.3, own={"slope": 0.4}, gate={"shape": 1.5, "both": 0.7}),
        State("middle", -1, 0.6, -0.5, -0.2, gate={"slope": 1.0}),
        State("high", 0, 0.4, 0, 0.7),
    )
    model = StateModel(every[-states:], terms, {"shape": 0.5, "both": 0.3}, {"slope": 0.3}, stickiness=1.0)
    return model.covering(np.c_[TIME, PITCH])


def small_data(y=Y):
    return Data.of(np.c_[TIME, PITCH], y, GROUPS)


def path_densities(model, sites, y=Y):
    """p(z, y | sites) for every path z, from the model's definition."""
    features, count = model.basis.design(small_data().inputs).dense(), len(model.states)
    names = np.array([model.basis.terms[owner].name for owner in model.basis.owners])

    def gp(site, sizes):
        scale = np.array([sizes.get(name, 0.0) for name in names])
        return features[:, scale > 0] @ (scale[scale > 0] * sites[site]) if site in sites else np.zeros(len(y))

    mean, scale, odds = np.empty((3, len(y), count))
    for k, state in enumerate(model.states):
        own, gate = gp(f"own_{state.name}", state.own), gp(f"gate_{state.name}", state.gate)
        mean[:, k] = state.mean + 0.3 * sites["mean_offset"][k] + gp("trend", model.trend) + own
        scale[:, k] = 0.02 + state.scale * np.exp(0.2 * sites["scale_offset"][k] + gp("scale", model.scale))
        odds[:, k] = state.log_odds + 0.3 * sites["gate_offset"][k] + gate
    steps = np.exp(odds[:, None, :] + np.diag(model.stickiness + 0.5 * sites["stickiness_offset"]))
    steps /= steps.sum(axis=2, keepdims=True)
    rho = np.tanh(np.arctanh([state.correlation for state in model.states]) + 0.15 * sites["correlation_offset"])

    found, rows = {}, np.arange(len(y))
    for z in map(np.array, itertools.product(range(count), repeat=len(y))):
        starts = np.diff(GROUPS, prepend=-1) > 0
        chances = [
            np.linalg.matrix_power(steps[t], 500)[0, z[t]] if starts[t] else steps[t, z[t - 1], z[t]] for t in rows
        ]
        stay = np.cumsum(starts | (np.diff(z, prepend=-1) != 0))
        kernel = (stay[:, None] == stay) * rho[z][:, None] ** np.abs(rows[:, None] - rows)
        spread = scale[rows, z]
        found[tuple(z)] = np.prod(chances) * multivariate_normal(mean[rows, z], kernel * np.outer(spread, spread)).pdf(
            y
        )
    return found

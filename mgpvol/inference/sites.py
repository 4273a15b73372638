"""Between a chain's state and the Pyro model's sites, and the check that both describe one model."""

import threading
from collections.abc import Mapping

import numpy as np
import pyro.distributions as dist
import torch
from numpy.typing import ArrayLike
from pyro import poutine
from torch import Tensor

from mgpvol.backbone.device import seeded
from mgpvol.backbone.errors import InputError
from mgpvol.inference.problem import Problem, State
from mgpvol.mixture.model import MixtureModel, as_array, as_matrix

PYRO_STACK = threading.Lock()  # Pyro's effect handlers are global, so threads must take turns with them.


def to_sites(model: MixtureModel, state: State, gate_mean: np.ndarray, gate_precision: np.ndarray) -> dict[str, Tensor]:
    trend, own = np.split(state.coefficients, [model.trend.size])
    sites = {
        "assignment": state.assignment,
        "gate_mean": gate_mean,
        "gate_precision": gate_precision,
        "weights": state.variances[:, :-1],
        "noise": state.variances[:, -1] if model.settings.learn_noise else np.zeros(0),
        "trend": trend,
        "expert_coefficients": own.reshape(model.settings.slots, -1),
    }
    return {name: torch.tensor(value, dtype=torch.float64) for name, value in sites.items() if value.size}


def from_sites(model: MixtureModel, sites: Mapping[str, ArrayLike]) -> State:
    variances = np.tile(model.settings.initial_variances, (model.settings.slots, 1))
    variances[:, :-1] = np.asarray(sites.get("weights", variances[:, :-1]))
    variances[:, -1] = np.asarray(sites.get("noise", variances[:, -1]))
    coefficients = [np.asarray(sites.get(name, ()), float).ravel() for name in ("trend", "expert_coefficients")]
    return State(np.asarray(sites["assignment"]).astype(np.int64), variances, np.concatenate(coefficients))


def checked_problem(model: MixtureModel, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Problem:
    X, y = as_matrix(X), as_matrix(y).ravel()
    if len(y) != len(X) or not np.isfinite(y).all():
        raise InputError(f"y must be one finite number for each of the {len(X)} rows of X; correct it")
    problem = Problem(model, X, y, None if groups is None else as_array(groups))
    with PYRO_STACK:
        _check_structure(problem)
    return problem


def _check_structure(problem: Problem) -> None:
    """Refuse a model whose log joint, in either form, is not the one that the compiled sweep samples.

    The two are compared at random states of a few stretches of the data.
    """
    rng, model, R = np.random.default_rng(0), problem.model, problem.settings.slots
    starts = np.linspace(0, max(len(problem.y) - 8, 0), 3).astype(int)
    rows = np.unique(np.minimum(starts[:, None] + np.arange(8), len(problem.y) - 1))
    small = Problem(model, problem.X[rows], problem.y[rows], None if problem.groups is None else problem.groups[rows])
    for collapsed in (False, True):
        state = small.initial_state(rng.choice(rng.integers(R, size=3), len(rows)))
        state.variances[:, small.learned] *= rng.lognormal(0, 0.5, (R, small.learned.sum()))
        state.coefficients[:] = rng.standard_normal(len(state.coefficients))
        gate = small.gate_posterior(state.assignment)
        sites, own = to_sites(model, state, *gate.draw(rng)), small.log_joint(state, small.weigh(state))
        if collapsed:
            del sites["gate_mean"], sites["gate_precision"]
        else:
            mean, strength, scatter, freedom = map(torch.from_numpy, vars(gate).values())
            precision = sites["gate_precision"]
            normal = dist.MultivariateNormal(mean, precision_matrix=strength[:, None, None] * precision)
            wishart = dist.Wishart(freedom, precision_matrix=scatter)
            own += float((normal.log_prob(sites["gate_mean"]) + wishart.log_prob(precision)).sum())
        with seeded(0), poutine.block():
            trace = poutine.trace(poutine.condition(model, sites)).get_trace(small.X, small.y, small.groups, collapsed)
        unknown = [name for name in trace.stochastic_nodes if not poutine.util.site_is_subsample(trace.nodes[name])]
        theirs = float(trace.log_prob_sum())
        if unknown or not np.isclose(own, theirs, rtol=1e-7, atol=1e-5):
            cause = f"it has the site {unknown[0]!r}" if unknown else f"its log joint is {theirs:.6g}, not {own:.6g}"
            raise InputError(
                f"the Gibbs kernel cannot sample this model: {cause}; change kernels and priors through "
                "ModelSettings, or use another of Pyro's engines"
            )

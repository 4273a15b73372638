"""Small problems, and dense answers to them that share no code with the compiled sweep."""

from itertools import product

import numpy as np
import torch
from gpytorch.kernels import MaternKernel, PolynomialKernel
from pyro import poutine

from mgpvol import Factor, MixtureModel, ModelSettings, Term
from mgpvol.inference.problem import Problem
from mgpvol.inference.sites import to_sites
from mgpvol.mixture.kernels import linear, rbf


def make_problem(kind, frames, seed=0, **changes):
    """Inputs on no grid, with a duplicate row. The exact experts have a non-stationary kernel."""
    rng = np.random.default_rng(seed)
    groups = np.arange(frames) // np.clip(frames // 6, 3, 40)
    X = np.c_[rng.normal(size=frames), rng.normal(size=frames)[groups]]
    X[1] = X[0]
    y = np.sin(2 * X[:, 0]) + 0.5 * rng.normal(size=frames)
    shape, context = Factor(rbf(1.0), (0,), rank=3), Factor(rbf(1.5), (1,), rank=2)
    values = {
        "exact": {
            "exact": True,
            "position_kernels": (rbf(0.5), MaternKernel(1.5), linear()),
            "context_kernels": (rbf(1.0), PolynomialKernel(2)),
        },
        "linear": {
            "position_kernels": (rbf(2.0), rbf(0.4)),
            "trend": (
                Term("shape", shape, variance=0.2),
                Term("cross", shape, (context,), 0.2),
                Term("level", None, (context,), 0.1),
            ),
            "expert_terms": (Term("own", Factor(rbf(2.0), (0,), rank=2), variance=0.2),),
        },
    }[kind]
    settings = ModelSettings(**{"experts": 3, "noise": 0.3, "gate_scale": 0.3, "gate_strength": 1.0} | values | changes)
    return Problem(MixtureModel.for_inputs(X, settings), X, y, groups)


def random_state(problem, seed=0):
    rng = np.random.default_rng(seed)
    state = problem.initial_state(rng.integers(problem.settings.slots, size=len(problem.y)))
    state.variances[:, problem.learned] *= rng.lognormal(0, 0.5, state.variances[:, problem.learned].shape)
    state.coefficients[:] = rng.normal(size=state.coefficients.shape)
    return state


def collapsed_log_joint(problem, state):
    """From the Pyro model."""
    sites = to_sites(problem.model, state, np.zeros(0), np.zeros(0))
    conditioned = poutine.condition(problem.model, sites)
    return float(poutine.trace(conditioned).get_trace(problem.X, problem.y, problem.groups, True).log_prob_sum())


def listed_posterior(problem, state):
    """p(z | all else) for every assignment, in the order of np.ravel_multi_index."""
    scores = []
    for z in product(range(problem.settings.slots), repeat=len(problem.y)):
        state.assignment[:] = z
        scores.append(collapsed_log_joint(problem, state))
    return torch.tensor(scores).softmax(0).numpy()


def gpytorch_covariance(settings, weights, first, second):
    """Σ a_m · position × context, called through GPyTorch's own interface."""
    (p1, c1), (p2, c2) = ((torch.tensor(x[:, :1]), torch.tensor(x[:, 1:])) for x in (first, second))
    with torch.no_grad():
        contexts = [k(c1, c2).to_dense() if settings.exact else 1 for k in settings.kernel_families[1]]
        grams = [k(p1, p2).to_dense() * context for context in contexts for k in settings.position_kernels]
    return sum(a * gram for a, gram in zip(weights, grams, strict=True)).numpy()


def dense_covariance(problem, state):
    """The covariance of all residuals."""
    z, total = state.assignment, np.diag(state.variances[state.assignment, -1])
    joined = True if problem.settings.exact else problem.groups[:, None] == problem.groups
    for r in np.unique(z):
        mask = np.outer(z == r, z == r) & joined
        total = total + mask * gpytorch_covariance(problem.settings, state.variances[r, :-1], problem.X, problem.X)
    return total


def dense_features(model, X, assignment):
    """The trend's basis, then each expert's on its own frames."""
    own = model.expert_basis.design(X).dense()
    return np.hstack(
        [model.trend.design(X).dense(), *(own * (assignment == r)[:, None] for r in range(model.settings.slots))]
    )


KINDS = ("exact", "linear")

"""Small problems, and dense answers to them that share no code with the compiled sweep."""

from itertools import product

import numpy as np
import torch
from gpytorch.kernels import MaternKernel, PolynomialKernel
from pyro import poutine
from scipy.stats import multivariate_normal, wishart

from mgpvol import ExactExperts, Factor, MixtureModel, ModelSettings, NormalWishartGate, Term
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.kernels import linear, rbf
from mgpvol.mixture.sites import as_tensors

KINDS = ("exact", "linear")


def make_settings(kind, **changes):
    """The exact experts have a non-stationary kernel."""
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
    gate = {} if "gate" in changes else {"gate_scale": 0.3, "gate_strength": 1.0}
    noise = {} if getattr(changes.get("likelihood"), "noise", None) else {"noise": 0.3}
    return ModelSettings(**{"experts": 3} | noise | gate | values | changes)


def make_data(frames, seed=0):
    """Inputs on no grid, with a duplicate row."""
    rng = np.random.default_rng(seed)
    groups = np.arange(frames) // np.clip(frames // 6, 3, 40)
    X = np.c_[rng.normal(size=frames), rng.normal(size=frames)[groups]]
    X[1] = X[0]
    return Data.of(X, np.sin(2 * X[:, 0]) + 0.5 * rng.normal(size=frames), groups)


def make_problem(kind, frames, seed=0, **changes):
    data = make_data(frames, seed)
    return Joint(MixtureModel.for_inputs(data.inputs, make_settings(kind, **changes)), data)


def random_state(problem, seed=0):
    rng = np.random.default_rng(seed)
    state = problem.initial_state(rng.integers(problem.count, size=len(problem.data)))
    state.variances[:, problem.learned] *= rng.lognormal(0, 0.5, state.variances[:, problem.learned].shape)
    state.coefficients[:] = rng.normal(size=state.coefficients.shape)
    if state.noise_factors is not None:
        state.noise_factors[:] = rng.lognormal(-0.3, 0.7, len(problem.data))
    return state


def pyro_log_joint(problem, state, gate_sites=None):
    """From the Pyro model. The Normal-Wishart gate is integrated out by Bayes' rule: p(x) = p(x, θ) / p(θ | x)."""
    log_conditional = 0.0
    if isinstance(problem.model.gate, NormalWishartGate):
        gate_sites, log_conditional = gate_mode(problem, state.assignment)
    conditioned = poutine.condition(problem.model, as_tensors(problem.sites(state) | gate_sites))
    trace = poutine.trace(conditioned).get_trace(problem.data.inputs, problem.data.y, problem.data.groups)
    return float(trace.log_prob_sum()) - log_conditional


def gate_mode(problem, assignment):
    """Each expert's posterior mean of μ and Λ, and their log density, by the textbook's formulas."""
    prior, means, precisions, log_density = problem.model.gate.prior, [], [], 0.0
    for r in range(problem.count):
        x = problem.gate_features[assignment == r]
        strength, freedom = prior.strength + len(x), float(prior.freedom + len(x))
        mean = (prior.strength * prior.mean + x.sum(axis=0)) / strength
        scatter = prior.scatter + (x - mean).T @ (x - mean) + prior.strength * np.outer(*[mean - prior.mean] * 2)
        means.append(mean)
        precisions.append(freedom * np.linalg.inv(scatter))
        log_density += wishart.logpdf(precisions[-1], freedom, np.linalg.inv(scatter))
        log_density += multivariate_normal.logpdf(mean, mean, scatter / freedom / strength)
    return {"gate_mean": np.array(means), "gate_precision": np.array(precisions)}, log_density


def listed_posterior(problem, state, gate_sites=None):
    """p(z | all else) for every assignment, in the order of np.ravel_multi_index."""
    scores = []
    for z in product(range(problem.count), repeat=len(problem.data)):
        state.assignment[:] = z
        scores.append(pyro_log_joint(problem, state, gate_sites))
    return torch.tensor(scores).softmax(0).numpy()


def is_exact(problem):
    return isinstance(problem.model.experts, ExactExperts)


def gpytorch_covariance(problem, weights, first, second):
    """Σ a_m · position × context, called through GPyTorch's own interface."""
    experts = problem.model.experts
    (p1, c1), (p2, c2) = ((torch.tensor(x[:, :1]), torch.tensor(x[:, 1:])) for x in (first, second))
    with torch.no_grad():
        contexts = [k(c1, c2).to_dense() for k in experts.context_kernels] if is_exact(problem) else [1]
        grams = [k(p1, p2).to_dense() * context for context in contexts for k in experts.position_kernels]
    return np.asarray(sum(a * gram for a, gram in zip(weights, grams, strict=True)))


def dense_covariance(problem, state):
    """The covariance of all residuals."""
    z, total, X = state.assignment, np.diag(state.variances[state.assignment, -1]), problem.inputs.values
    joined = True if is_exact(problem) else problem.data.groups[:, None] == problem.data.groups
    for r in np.unique(z):
        mask = np.outer(z == r, z == r) & joined
        total = total + mask * gpytorch_covariance(problem, state.variances[r, :-1], X, X)
    return total


def dense_features(model, inputs, assignment):
    """The trend's basis, then each expert's on its own frames."""
    trend, own = (basis.design(inputs).dense() for basis in model.experts.bases)
    return np.hstack([trend, *(own * (assignment == r)[:, None] for r in range(model.experts.count))])


def dense_residuals(problem, state):
    """y less the mean of each frame's own expert."""
    return problem.data.y - dense_features(problem.model, problem.inputs, state.assignment) @ state.coefficients

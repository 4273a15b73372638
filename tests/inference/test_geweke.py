"""Geweke's joint-distribution test: a sweep, alternated with fresh data from the model, must keep the prior."""

from dataclasses import replace

import numpy as np
import pytest
from dense import make_problem
from pyro import poutine

from mgpvol import GibbsEM
from mgpvol.backbone.device import seeded
from mgpvol.inference.kernel import Start
from mgpvol.inference.problem import Problem
from mgpvol.inference.sites import from_sites

ROUNDS, BATCHES = 1500, 25


def simulate(problem, sites):
    """All sites of the Pyro model, drawing those that are not given."""
    trace = poutine.trace(poutine.condition(problem.model, sites)).get_trace(
        problem.X, None, problem.groups, False, True
    )
    return {name: site["value"] for name, site in trace.nodes.items() if site["type"] == "sample" and name != "frame"}


def features(sites):
    z, y, x = (sites[name].numpy() for name in ("assignment", "y", "x"))
    z = z.astype(int)
    weight, noise = np.log(sites["weights"][z[0], -1].item()), np.log(sites["noise"][z[0]].item())
    trend, own = sites["trend"][0].item(), sites["expert_coefficients"][z[0], -1].item()
    precision = sites["gate_precision"][z[0], 0, 0].item()
    gate_error = (x[0, 0] - sites["gate_mean"][z[0], 0].item()) ** 2 * precision
    return [
        len(set(z)),
        z[0] == z[-1],
        weight,
        weight**2,
        noise,
        noise**2,
        trend,
        trend**2,
        own**2,
        np.log(precision),
        gate_error,
        np.log(y[0] ** 2),
    ]


@pytest.mark.parametrize("experts", [3, "auto"])
def test_the_whole_kernel_keeps_the_joint_distribution(experts):
    # The gate has a column of its own, which is redrawn with y.
    problem = make_problem("linear", 5, experts=experts, learn_noise=True, weight_spread=0.6, concentration=2.0)
    X = np.c_[problem.X, np.linspace(-1, 1, 5)]
    settings = replace(problem.settings, gate_columns=(2,))
    problem = Problem(problem.model.for_inputs(X, settings), X, problem.y, problem.groups)
    rng, forward, chained = np.random.default_rng(0), [], []
    with seeded(0):
        sites = simulate(problem, {})
        for _ in range(ROUNDS):
            now = Problem(problem.model, np.c_[X[:, :2], sites.pop("x")], sites.pop("y").numpy(), problem.groups)
            start = Start(
                now, rng, reached=({k: v.numpy() for k, v in sites.items()}, now.weigh(from_sites(now.model, sites)))
            )
            kernel = GibbsEM(now.model, start=start)
            kernel.setup(0)
            sites = simulate(problem, kernel.sample(kernel.initial_params))
            chained.append(features(sites))
        forward = [features(simulate(problem, {})) for _ in range(ROUNDS // 2)]
    means = np.reshape(chained, (BATCHES, -1, len(chained[0]))).mean(axis=1)
    error = np.sqrt(means.var(axis=0, ddof=1) / BATCHES + np.var(forward, axis=0) / len(forward))
    assert np.abs((means.mean(axis=0) - np.mean(forward, axis=0)) / error).max() < 3.7

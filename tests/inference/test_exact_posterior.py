"""On a problem small enough to list every assignment, each move must visit them as often as the Pyro model says."""

from functools import cache

import numpy as np
import pytest
from dense import KINDS, listed_posterior, make_problem, random_state
from pyro.infer import MCMC

from mgpvol import EngineSettings, GibbsEM
from mgpvol.backbone.device import seeded
from mgpvol.inference.moves import split_or_merge, swap_runs
from mgpvol.inference.sweep import sweep

DRAWS = 40_000
CASES = {"exact": ("exact", 6, {"experts": 2}), "sticky": ("linear", 5, {"stickiness": 0.8})}


@cache
def listed(case):
    kind, frames, changes = CASES[case]
    problem = make_problem(kind, frames, concentration=3.0, **changes)
    state = random_state(problem)
    return problem, state, listed_posterior(problem, state)


def distance(problem, draws, exact):
    """Total variation between the draws' frequencies and the exact posterior."""
    codes = np.ravel_multi_index(np.transpose(draws), (problem.settings.slots,) * len(problem.y))
    return np.abs(np.bincount(codes, minlength=len(exact)) / len(codes) - exact).sum() / 2


def gibbs(target, gates, z, rng):
    sweep(target, gates, z, rng.gumbel(size=target.residuals.shape))


def swaps(target, gates, z, rng):
    start, anchor, stop = np.sort(rng.integers(len(z), size=(3, 6)), axis=0)
    runs = np.column_stack([start, stop + 1, anchor, rng.integers(1, len(gates.size), 6)])
    swap_runs(target, gates, z, runs, -rng.standard_exponential(6))


def splits(target, gates, z, rng):
    for threshold in -rng.standard_exponential(3):
        split_or_merge(target, gates, z, rng.permutation(len(z)), rng.random(len(z)), threshold)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("move", [gibbs, swaps, splits])
def test_each_move_alone_has_the_exact_posterior(case, move):
    problem, state, exact = listed(case)
    target = problem.target(state)
    rng, z, draws = np.random.default_rng(0), state.assignment.copy(), []
    gates = problem.gates(z)
    for _ in range(DRAWS):
        move(target, gates, z, rng)
        draws.append(z.copy())
    assert distance(problem, draws, exact) < 0.05
    assert distance(problem, draws, np.full(len(exact), 1 / len(exact))) > 0.25  # The data do matter.


def test_the_kernel_under_pyros_mcmc_has_the_exact_posterior():
    problem = make_problem(KINDS[0], 6, experts=2, concentration=3.0)
    exact = listed_posterior(problem, problem.initial_state(np.zeros(6)))
    with seeded(0):
        mcmc = MCMC(GibbsEM(problem.model, EngineSettings(after_warmup="freeze")), 6000, 0, disable_progbar=True)
        mcmc.run(problem.X, problem.y, problem.groups)
    assert distance(problem, mcmc.get_samples()["assignment"].long().numpy(), exact) < 0.06

"""On a problem small enough to list every assignment, each move must visit them as often as the Pyro model says."""

from functools import cache

import numpy as np
import pytest
from dense import KINDS, listed_posterior, make_problem, random_state
from own_parts import SignGate
from pyro.infer import MCMC

from mgpvol import EngineSettings, GibbsEM, StudentTLikelihood
from mgpvol.backbone.device import seeded
from mgpvol.inference.gibbs.moves import split_or_merge, swap_runs
from mgpvol.inference.gibbs.sweep import sweep

DRAWS = 40_000
HEAVY = StudentTLikelihood()
CASES = {
    "exact": ("exact", 6, {"experts": 2, "concentration": 3.0}, {}),
    "sticky": ("linear", 5, {"stickiness": 0.8, "likelihood": HEAVY, "concentration": 3.0}, {}),
    "lone frames": ("linear", 5, {"position_kernels": (), "concentration": 3.0, "likelihood": HEAVY}, {}),
    "a user's gate": ("linear", 5, {"gate": SignGate()}, {"sides": np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]])}),
}


@cache
def listed(case):
    kind, frames, changes, gate_sites = CASES[case]
    problem = make_problem(kind, frames, **changes)
    state = random_state(problem)
    return problem, state, gate_sites, listed_posterior(problem, state, gate_sites)


def distance(problem, draws, exact):
    """Total variation between the draws' frequencies and the exact posterior."""
    codes = np.ravel_multi_index(np.transpose(draws), (problem.count,) * len(problem.data))
    return np.abs(np.bincount(codes, minlength=len(exact)) / len(codes) - exact).sum() / 2


def gibbs(experts, gate, z, rng):
    sweep(experts, gate, z, rng.gumbel(size=experts.residuals.shape))


def swaps(experts, gate, z, rng):
    start, anchor, stop = np.sort(rng.integers(len(z), size=(3, 6)), axis=0)
    runs = np.column_stack([start, stop + 1, anchor, rng.integers(1, len(experts.variances), 6)])
    swap_runs(experts, gate, z, runs, -rng.standard_exponential(6))


def splits(experts, gate, z, rng):
    for threshold in -rng.standard_exponential(3):
        split_or_merge(experts, gate, z, rng.permutation(len(z)), rng.random(len(z)), threshold)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("move", [gibbs, swaps, splits])
def test_each_move_alone_has_the_exact_posterior(case, move):
    problem, state, gate_sites, exact = listed(case)
    rng, z, draws = np.random.default_rng(0), state.assignment.copy(), []
    experts, gate = problem.expert_state(state), problem.gate.scorer(gate_sites, z)
    for _ in range(DRAWS):
        move(experts, gate, z, rng)
        draws.append(z.copy())
    assert distance(problem, draws, exact) < 0.05
    assert distance(problem, draws, np.full(len(exact), 1 / len(exact))) > 0.25  # The data do matter.


def test_the_kernel_under_pyros_mcmc_has_the_exact_posterior():
    problem = make_problem(KINDS[0], 6, experts=2, concentration=3.0)
    exact, data = listed_posterior(problem, problem.initial_state(np.zeros(6))), problem.data
    with seeded(0):
        mcmc = MCMC(GibbsEM(problem.model, EngineSettings(after_warmup="freeze")), 6000, 0, disable_progbar=True)
        mcmc.run(data.inputs.values, data.y, data.groups)
    assert distance(problem, mcmc.get_samples()["assignment"].long().numpy(), exact) < 0.06

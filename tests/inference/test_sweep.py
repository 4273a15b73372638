from dataclasses import replace

import numpy as np
import pytest
from dense import (
    KINDS,
    dense_covariance,
    dense_residuals,
    gpytorch_covariance,
    make_problem,
    pyro_log_joint,
    random_state,
)
from scipy.stats import multivariate_normal

from mgpvol.inference.gibbs.sweep import MOVED, sweep


def run(problem, state, gumbel):
    return sweep(problem.expert_state(state), problem.gate.scorer({}, state.assignment), state.assignment, gumbel)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("crowding", [0, 1000], ids=["scattered", "all into one expert"])
def test_statistics_match_dense_gpytorch_after_many_rank_one_updates(kind, crowding):
    problem = make_problem(kind, 360)
    state = random_state(problem)
    gumbel = 50 * np.random.default_rng(1).gumbel(size=(360, 3)) + [crowding, 0, 0]
    statistics, tally = run(problem, state, gumbel)
    assert tally[MOVED] > 200

    covariance = dense_covariance(problem, state)
    precision, residual = np.linalg.inv(covariance), dense_residuals(problem, state)
    solved = precision @ residual
    np.testing.assert_allclose(statistics.variance, 1 / precision.diagonal(), atol=1e-8)
    np.testing.assert_allclose(statistics.error, solved / precision.diagonal(), atol=1e-8)
    assert statistics.log_likelihood.sum() == pytest.approx(
        multivariate_normal(cov=covariance).logpdf(residual), abs=1e-7
    )
    for m, one in enumerate(np.eye(problem.model.experts.kernel_count)):
        gram = gpytorch_covariance(problem, one, *[problem.inputs.values] * 2) * (covariance != 0)
        assert statistics.trace[:, m].sum() == pytest.approx((precision * gram).sum(), rel=1e-7)
        assert statistics.fit[:, m].sum() == pytest.approx(solved @ gram @ solved, rel=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("changes", [{}, {"stickiness": 1.5}, {"experts": "auto"}], ids=str)
def test_lazy_draws_are_those_of_the_full_conditionals(kind, changes):
    problem = make_problem(kind, 5 if "experts" in changes else 14, **changes)
    state, slots = random_state(problem), problem.count
    gumbel = np.random.default_rng(2).gumbel(size=(len(problem.data), slots))
    expected = replace(state, assignment=state.assignment.copy())
    for t, noise in enumerate(gumbel):
        scores = []
        for r in range(slots):
            expected.assignment[t] = r
            scores.append(pyro_log_joint(problem, expected))
        expected.assignment[t] = np.argmax(scores + noise)
    statistics, tally = run(problem, state, gumbel)
    assert tally[MOVED] > 0
    np.testing.assert_array_equal(state.assignment, expected.assignment)
    assert problem.log_density(state, {}, statistics) == pytest.approx(pyro_log_joint(problem, state), abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_empty_and_one_frame_experts_are_ordinary(kind):
    problem = make_problem(kind, 12)
    state = random_state(problem)
    state.assignment[:] = [2] + [0] * 11
    assert problem.log_density(state, {}, problem.weigh(state)) == pytest.approx(
        pyro_log_joint(problem, state), abs=1e-6
    )

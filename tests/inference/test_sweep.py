from dataclasses import replace

import numpy as np
import pytest
from dense import KINDS, collapsed_log_joint, dense_covariance, gpytorch_covariance, make_problem, random_state
from scipy.stats import multivariate_normal

from mgpvol.inference.sweep import sweep


def run(problem, state, gumbel):
    return sweep(problem.target(state), problem.gates(state.assignment), state.assignment, gumbel)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("crowding", [0, 1000], ids=["scattered", "all into one expert"])
def test_evidence_matches_dense_gpytorch_after_many_rank_one_updates(kind, crowding):
    problem = make_problem(kind, 360)
    state = random_state(problem)
    gumbel = 50 * np.random.default_rng(1).gumbel(size=(360, 3)) + [crowding, 0, 0]
    evidence = run(problem, state, gumbel)
    assert evidence.tally[0] > 200

    covariance = dense_covariance(problem, state)
    precision, residual = np.linalg.inv(covariance), problem.residuals(state.coefficients)[range(360), state.assignment]
    solved = precision @ residual
    np.testing.assert_allclose(evidence.variance, 1 / precision.diagonal(), atol=1e-8)
    np.testing.assert_allclose(evidence.error, solved / precision.diagonal(), atol=1e-8)
    assert evidence.log_likelihood.sum() == pytest.approx(
        multivariate_normal(cov=covariance).logpdf(residual), abs=1e-7
    )
    for m, one in enumerate(np.eye(problem.settings.kernel_count)):
        gram = gpytorch_covariance(problem.settings, one, problem.X, problem.X) * (covariance != 0)
        assert evidence.trace[:, m].sum() == pytest.approx((precision * gram).sum(), rel=1e-7)
        assert evidence.fit[:, m].sum() == pytest.approx(solved @ gram @ solved, rel=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("changes", [{}, {"stickiness": 1.5}, {"experts": "auto"}], ids=str)
def test_lazy_draws_are_those_of_the_full_conditionals(kind, changes):
    problem = make_problem(kind, 5 if "experts" in changes else 14, **changes)
    state, slots = random_state(problem), problem.settings.slots
    gumbel = np.random.default_rng(2).gumbel(size=(len(problem.y), slots))
    expected = replace(state, assignment=state.assignment.copy())
    for t, noise in enumerate(gumbel):
        scores = []
        for r in range(slots):
            expected.assignment[t] = r
            scores.append(collapsed_log_joint(problem, expected))
        expected.assignment[t] = np.argmax(scores + noise)
    evidence = run(problem, state, gumbel)
    assert evidence.tally[0] > 0
    np.testing.assert_array_equal(state.assignment, expected.assignment)
    assert problem.log_joint(state, evidence) == pytest.approx(collapsed_log_joint(problem, state), abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_empty_and_one_frame_experts_are_ordinary(kind):
    problem = make_problem(kind, 12)
    state = random_state(problem)
    state.assignment[:] = [2] + [0] * 11
    assert problem.log_joint(state, problem.weigh(state)) == pytest.approx(
        collapsed_log_joint(problem, state), abs=1e-6
    )

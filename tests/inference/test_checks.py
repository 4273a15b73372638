"""The log likelihood that leave-one-out uses, against a sum over every assignment."""

from itertools import product

import numpy as np
import pytest
from dense import KINDS, dense_covariance, dense_residuals, make_problem, random_state
from own_parts import SignGate
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from mgpvol.inference.checks import Checks

SIDES = {"sides": np.array([[0.7, 0.3], [0.2, 0.8]])}


@pytest.mark.parametrize("kind", KINDS)
def test_its_harmonic_mean_is_a_groups_density_given_the_other_groups(kind):
    problem = make_problem(kind, 6, experts=2, gate=SignGate())  # Two groups of three.
    state, checks, groups = random_state(problem), Checks(problem.model, problem.data), problem.data.groups
    log_gate = np.log(problem.model.gate.probabilities(SIDES, problem.gate_features, problem.data.links))
    of_all, without, found = [], [], []
    for z in product(range(2), repeat=6):
        state.assignment[:] = z
        covariance, residuals = dense_covariance(problem, state), dense_residuals(problem, state)
        of_all.append(log_gate[range(6), z].sum() + multivariate_normal(cov=covariance).logpdf(residuals))
        without.append(
            [
                log_gate[range(6), z].sum() + multivariate_normal(cov=covariance[kept][:, kept]).logpdf(residuals[kept])
                for kept in (groups != 0, groups != 1)
            ]
        )
        found.append(checks.of(problem.sites(state) | SIDES, np.random.default_rng(0))[0])
    posterior = np.array(of_all)[:, None] - logsumexp(of_all)
    expected = logsumexp(of_all) - logsumexp(without, axis=0)
    np.testing.assert_allclose(-logsumexp(posterior - found, axis=0), expected, atol=1e-8)


def test_a_replicate_knows_the_other_groups_and_not_its_own():
    problem = make_problem("exact", 6, experts=1)
    state = random_state(problem)
    covariance, y = dense_covariance(problem, state), problem.data.y
    gate_sites = problem.gate.draw({}, state.assignment, np.random.default_rng(0))
    sites = problem.model.completed(problem.sites(state) | gate_sites)
    _, replicate = Checks(problem.model, problem.data).of(sites, np.random.default_rng(0))
    gain = covariance[:3, 3:] @ np.linalg.inv(covariance[3:, 3:])
    np.testing.assert_allclose(replicate.mean[:3], gain @ y[3:])
    np.testing.assert_allclose(replicate.std[:3] ** 2, np.diag(covariance[:3, :3] - gain @ covariance[3:, :3]))

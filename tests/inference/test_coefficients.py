import numpy as np
import pytest
from dense import dense_covariance, dense_features, make_problem, random_state

from mgpvol import Factor, Term
from mgpvol.inference.conjugate import coefficients
from mgpvol.mixture.kernels import rbf

LONE = {"position_kernels": (), "learn_noise": True}
TABLE = LONE | {"trend": (Term("level"), Term("shape", Factor(rbf(1.0), (0,), rank=3), variance=0.2))}


@pytest.mark.parametrize("batch", [1, coefficients.BATCH_ENTRIES])
@pytest.mark.parametrize("changes", [{}, LONE, TABLE], ids=["groups", "lone frames", "no contexts"])
def test_the_conditional_is_dense_generalised_least_squares(batch, changes, monkeypatch):
    monkeypatch.setattr(coefficients, "BATCH_ENTRIES", batch)
    problem = make_problem("linear", 100, **changes)
    state = random_state(problem)
    features = dense_features(problem.model, problem.inputs, state.assignment)
    weighted = np.linalg.solve(dense_covariance(problem, state), features).T
    covariance = np.linalg.inv(weighted @ features + np.eye(features.shape[1]))
    found = coefficients.conditional(problem, state)
    np.testing.assert_allclose(found.mean, covariance @ weighted @ problem.data.y, atol=1e-9)
    np.testing.assert_allclose(found.covariance(), covariance, atol=1e-9)
    rng = np.random.default_rng(0)
    np.testing.assert_allclose(np.cov([found.draw(rng) for _ in range(20_000)], rowvar=False), covariance, atol=0.03)

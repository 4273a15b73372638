import numpy as np
import pytest
from dense import KINDS, dense_covariance, dense_features, gpytorch_covariance, make_problem, random_state
from scipy.stats import multivariate_normal

from mgpvol.inference.posterior import Replay
from mgpvol.inference.sites import to_sites
from mgpvol.mixture.forecast import Forecast


@pytest.mark.parametrize("kind", KINDS)
def test_each_experts_prediction_matches_a_dense_gp(kind):
    problem, rng = make_problem(kind, 120, experts=4), np.random.default_rng(3)
    model, settings, state = problem.model, problem.settings, random_state(problem)
    state.assignment[state.assignment == 3] = 0  # One expert is empty.
    gate = problem.gate_posterior(state.assignment).draw(rng)
    draw = Replay(
        problem, {k: v.numpy() for k, v in to_sites(model, state, *gate).items()} | {"assignment": state.assignment}
    ).for_prediction()
    X = np.c_[rng.normal(size=24), np.repeat(rng.normal(size=6), 4)]
    forecast = Forecast(model, problem.X, X, np.zeros(24, bool), model.trend.design(X))
    weights, means, variances = forecast.components(draw)

    # Equation 14, with (T_r + α/R) / (T + α) for the printed 1/T_r.
    densities = [multivariate_normal(m, np.linalg.inv(p)).pdf(X) for m, p in zip(*gate, strict=True)]
    expected = np.transpose(densities) * (np.bincount(state.assignment, minlength=4) + 1 / 4)
    np.testing.assert_allclose(weights, expected / expected.sum(axis=1, keepdims=True), atol=1e-9)

    features = dense_features(model, problem.X, state.assignment)
    precision = np.linalg.inv(dense_covariance(problem, state) + features @ features.T)
    missed = forecast.trend.unexplained + forecast.own.unexplained
    for r in range(4):
        new, kernel_weights = dense_features(model, X, np.full(24, r)), state.variances[r, :-1]
        cross = new @ features.T
        cross += settings.exact * (state.assignment == r) * gpytorch_covariance(settings, kernel_weights, X, problem.X)
        prior = (new @ new.T + gpytorch_covariance(settings, kernel_weights, X, X)).diagonal() + missed
        variance = prior - (cross @ precision @ cross.T).diagonal() + state.variances[r, -1]
        asked = weights[:, r] > 1e-9
        np.testing.assert_allclose(means[asked, r], (cross @ precision @ problem.y)[asked], atol=1e-8)
        np.testing.assert_allclose(variances[asked, r], variance[asked], atol=1e-8)
    np.testing.assert_allclose(forecast.mean(draw), (weights * means).sum(axis=1))

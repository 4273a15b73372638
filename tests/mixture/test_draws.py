import numpy as np
import pytest
import torch
from dense import KINDS, dense_covariance, dense_features, gpytorch_covariance, is_exact, make_problem, random_state
from scipy.stats import multivariate_normal

from mgpvol import GPMixture
from mgpvol.inference import posterior
from mgpvol.inference.gibbs.joint import prediction_draw
from mgpvol.mixture.draws import Forecast
from mgpvol.mixture.inputs import Inputs


@pytest.mark.parametrize("kind", KINDS)
def test_each_experts_prediction_matches_a_dense_gp(kind):
    problem, rng = make_problem(kind, 120, experts=4), np.random.default_rng(3)
    model, state, training = problem.model, random_state(problem), problem.inputs
    state.assignment[state.assignment == 3] = 0  # One expert is empty.
    gate = problem.gate.draw({}, state.assignment, rng)
    draw = prediction_draw(problem, problem.sites(state) | gate)
    X = np.c_[rng.normal(size=24), np.repeat(rng.normal(size=6), 4)]
    found, inputs = draw.predict(X), Inputs.of(X)

    # Equation 14, with (T_r + α/R) / (T + α) for the printed 1/T_r.
    densities = [multivariate_normal(m, np.linalg.inv(p)).pdf(X) for m, p in zip(*gate.values(), strict=True)]
    expected = np.transpose(densities) * (np.bincount(state.assignment, minlength=4) + 1 / 4)
    np.testing.assert_allclose(found.weights, expected / expected.sum(axis=1, keepdims=True), atol=1e-9)

    features = dense_features(model, training, state.assignment)
    precision = np.linalg.inv(dense_covariance(problem, state) + features @ features.T)
    missed, absorbed = (sum(basis.design(at).unexplained for basis in model.experts.bases) for at in (inputs, training))
    missed = np.maximum(missed - np.quantile(absorbed, 0.9), 0)
    for r in range(4):
        new, weights = dense_features(model, inputs, np.full(24, r)), state.variances[r, :-1]
        cross = new @ features.T
        cross += is_exact(problem) * (state.assignment == r) * gpytorch_covariance(problem, weights, X, training.values)
        prior = (new @ new.T + gpytorch_covariance(problem, weights, X, X)).diagonal() + missed
        variance = prior - (cross @ precision @ cross.T).diagonal() + state.variances[r, -1]
        asked = found.weights[:, r] > 1e-9
        np.testing.assert_allclose(found.means[asked, r], (cross @ precision @ problem.data.y)[asked], atol=1e-8)
        np.testing.assert_allclose(found.scales[asked, r] ** 2, variance[asked], atol=1e-8)
    np.testing.assert_allclose(Forecast(model, training, inputs, np.zeros(24, bool)).mean(draw), found.mean)


@pytest.mark.parametrize("workspace", [1, posterior.MOST_WORKSPACE_BYTES], ids=["a draw at a time", "all at once"])
def test_a_prediction_in_chunks_factorises_each_exact_expert_once(workspace, monkeypatch):
    x, new = np.linspace(0, 5, 60), np.random.default_rng(0).uniform(0, 5, 100)
    model = GPMixture(2, sweeps=8, thinning=1, draws=3).fit(x, np.sin(x))
    whole, factorised, cholesky = model.predict(new), [], torch.linalg.cholesky

    def counted(matrix):
        factorised.extend([matrix] if matrix.dim() == 2 else [])  # The gate's come as a stack.
        return cholesky(matrix)

    monkeypatch.setattr(posterior, "CHUNK_ROWS", 10)
    monkeypatch.setattr(posterior, "MOST_WORKSPACE_BYTES", workspace)
    monkeypatch.setattr(torch.linalg, "cholesky", counted)
    np.testing.assert_allclose(model.predict(new).quantile(0.9), whole.quantile(0.9), atol=1e-8)
    draws = model.fitted.posterior.draws
    assert len(factorised) == sum(len(np.unique(draw.sites["assignment"])) for draw in draws)
    assert not any(draw.workspace for draw in draws)

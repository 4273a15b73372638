"""The latent function, joint draws and the prior, against one Gaussian process written out in full."""

import numpy as np
import pytest
from gpytorch.kernels import RBFKernel

from mgpvol import Factor, GPMixture, InputError, NormalLikelihood, Term, VariancePrior

X, NEW = np.linspace(-2, 2, 12), np.array([-1.1, -1.0, 0.1, 1.8, 1.9])
Y = 30 + 7 * np.sin(2 * X)
NOISE = 0.1


def kernel(a, b):
    return np.exp(-0.5 * ((a[:, None] - b) / np.log(2)) ** 2)


@pytest.fixture(scope="module", params=["exact", "basis"])
def model(request):
    term = Term("curve", Factor(RBFKernel(), (0,), tolerance=1e-8))
    experts = {"exact": True, "position_kernels": RBFKernel()} if request.param == "exact" else {"expert_terms": [term]}
    return GPMixture(1, preset=None, noise=NOISE, after_warmup="freeze", warmup=0, sweeps=2, **experts).fit(X, Y)


def test_the_latent_function_and_joint_draws_are_those_of_the_gp(model):
    weights = np.linalg.solve(kernel(X, X) + NOISE * np.eye(len(X)), kernel(X, NEW)).T
    mean, covariance = Y.mean() + weights @ (Y - Y.mean()), Y.var() * (kernel(NEW, NEW) - weights @ kernel(X, NEW))
    prediction = model.predict(NEW)
    np.testing.assert_allclose(prediction.latent.mean, mean, atol=1e-3)
    np.testing.assert_allclose(prediction.latent.std**2, covariance.diagonal(), atol=2e-3)
    for latent, expected in {True: covariance, False: covariance + Y.var() * NOISE * np.eye(len(NEW))}.items():
        draws = prediction.sample_jointly(600, seed=0, latent=latent)
        np.testing.assert_allclose(draws.mean(axis=0), mean, atol=0.3)
        np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.2 * expected.max())


def test_new_groups_each_get_a_level_of_their_own():
    rng, groups = np.random.default_rng(0), np.arange(120) // 4
    y = rng.normal(size=30)[groups] + 0.1 * rng.normal(size=120)
    model = GPMixture(1, sweeps=40, trend=(), expert_terms=()).fit(rng.normal(size=120), y, groups)
    correlation = np.corrcoef(model.predict([0, 0, 0], groups=[0, 0, 1]).sample_jointly(200, seed=0).T)
    np.testing.assert_allclose(correlation[0], [1, 1, 0], atol=0.2)


def test_the_prior_predictive_has_the_priors_spread_and_not_the_datas_shape(model):
    drawn = model.to_arviz().prior_predictive["y"].values[0]
    assert drawn.var(axis=0).mean() / Y.var() > 0.8
    assert np.abs(drawn.mean(axis=0) - Y.mean()).max() < 0.6 * Y.std()
    assert np.mean(np.diff(drawn) ** 2) < 0.5 * np.mean((drawn[:, 6:] - drawn[:, :-6]) ** 2)


def test_a_model_without_a_prior_says_so():
    trace = GPMixture(2, preset="paper", sweeps=4).fit(X, Y).to_arviz()
    assert "weight_spread" in trace.posterior.attrs["no_prior"]
    assert not hasattr(trace, "prior")
    assert trace.posterior["kernel"].values[1] == "RBF [1]"


def test_coefficients_are_labelled_by_their_terms():
    trace = GPMixture(exact=False, sweeps=4).fit(X, Y).to_arviz()
    for group in (trace.posterior, trace.prior):
        assert group["trend"].sel(trend_function="all columns [0]").ndim == 2
        assert group["gate_function"].values[0] == "level [0]"


@pytest.mark.parametrize("setting", [{"noise": 0.2}, {"learn_noise": False}])
def test_a_likelihoods_own_noise_prior_is_not_overruled_in_silence(setting):
    with pytest.raises(InputError, match="no effect, as you give the likelihood its own noise prior"):
        GPMixture(likelihood=NormalLikelihood(VariancePrior(0.3)), **setting).fit(X, Y)

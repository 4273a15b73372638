"""Noise that changes with the inputs, which the default gives a plain table."""

import numpy as np
import pytest
from gpytorch.kernels import RBFKernel
from scipy.stats import norm

import mgpvol
from mgpvol import Factor, GPMixture, InputError, Term


def table(rows, seed):
    """The noise grows twentyfold along the second column, and the third is junk."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, (rows, 3))
    truth = norm(np.sin(2 * X[:, 0]), 0.03 * np.exp(X[:, 1]))
    return X, truth.rvs(random_state=rng), truth


@pytest.fixture(scope="module")
def model():
    return GPMixture().fit(*table(400, 0)[:2])


def test_chains_agree_on_the_noise_that_made_the_data(model):
    X, y, truth = table(1000, 1)
    assert mgpvol.diagnose(model).predictions_agree
    assert model.score(X, y) == pytest.approx(truth.logpdf(y).mean(), abs=0.08)  # Even noise would lose 0.5.
    assert np.corrcoef(np.log(model.predict(X).std), np.log(truth.std()))[0, 1] > 0.95


def test_svi_finds_it_too(monkeypatch):
    monkeypatch.setattr("mgpvol.inference.svi.engine.MOST_DRAWS", 8)
    X, y, truth = table(1000, 1)
    variational = GPMixture(engine="svi", steps=150).fit(*table(400, 0)[:2])
    assert variational.score(X, y) == pytest.approx(truth.logpdf(y).mean(), abs=0.12)


def test_checks_joint_draws_and_a_saved_copy_have_that_noise(model, tmp_path):
    (X, y, truth), trace = table(400, 0), model.to_arviz()
    assert trace.log_likelihood["y"].mean() == pytest.approx(truth.logpdf(y).mean(), abs=0.1)
    for drawn in (trace.posterior_predictive["y"].values[0], model.predict(X).sample_jointly(40, seed=0)):
        assert np.corrcoef(np.log(drawn.std(axis=0)), np.log(truth.std()))[0, 1] > 0.9
    assert trace.prior["noise_coefficients"].dims[-1] == "noise_function"
    model.save(tmp_path / "m")
    np.testing.assert_allclose(mgpvol.load(tmp_path / "m").predict(X).std, model.predict(X).std, rtol=1e-4)


def test_even_noise_costs_little():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 3, (2300, 8))
    y = X[:, 0] + 0.2 * rng.normal(size=2300)
    default, one_gp = (GPMixture(n, sweeps=40).fit(X[:300], y[:300]).score(X[300:], y[300:]) for n in (None, 1))
    assert default > one_gp - 0.02


def test_gross_outliers_get_an_expert_that_is_wide_enough():
    rng = np.random.default_rng(0)
    X, is_gross = rng.normal(size=(1400, 2)), rng.random(1400) < 0.05
    y = np.sin(X[:, 0]) + np.where(is_gross, 5, 0.1) * rng.normal(size=1400)
    truth = np.log(0.95 * norm(np.sin(X[:, 0]), 0.1).pdf(y) + 0.05 * norm(np.sin(X[:, 0]), 5).pdf(y))
    score = GPMixture(sweeps=60).fit(X[:400], y[:400]).score(X[400:], y[400:])
    assert score == pytest.approx(truth[400:].mean(), abs=0.15)


def test_it_does_not_collapse_on_whole_numbers():
    X = np.random.default_rng(0).integers(4, size=(300, 2))
    assert GPMixture(sweeps=60).fit(X, X.sum(axis=1)).to_arviz().log_likelihood["y"].max() < 0


def test_what_cannot_have_it_is_refused():
    X, y, _ = table(20, 0)
    with pytest.raises(InputError, match="exact experts take no"):
        GPMixture(exact=True, noise_terms=[Term("noise", Factor(RBFKernel(), (1,)))]).fit(X, y)
    with pytest.raises(InputError, match="noise has 2 values; give one, or 3"):
        GPMixture(3, noise=(0.1, 1.0)).fit(X, y)

"""What a statistician does with a GPMixture, and whether its checks can be believed."""

import arviz
import numpy as np
import pandas
import pytest
from gpytorch.kernels import MaternKernel, RBFKernel
from pyro.infer import MCMC
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mgpvol
from mgpvol import GPMixture, InputError
from mgpvol.backbone.device import seeded

QUICK = {"sweeps": 60, "thinning": 1}


def wave(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, rows)
    return x, np.sin(3 * x) + 0.15 * rng.normal(size=rows)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("exact", [True, False])
def test_loo_does_not_know_which_of_two_modes_a_row_chose(exact):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 150)
    y = np.sin(x) + rng.choice([-1, 1], 150) + 0.1 * rng.normal(size=150)
    loo = arviz.loo(GPMixture(exact=exact, sweeps=120, thinning=2).fit(x, y).to_arviz())
    assert -0.1 < loo.elpd / 150 < 0.25  # The generator itself gets 0.19, and 0.88 if it is told the mode.


def test_the_order_of_columns_junk_and_one_more_row_do_not_matter():
    (x, y), (new, truth), rng = wave(401), wave(1000, 1), np.random.default_rng(2)
    junk = np.c_[rng.normal(size=1401), rng.integers(2, size=1401)]

    def score(rows, columns):
        X, X_new = np.c_[x, junk[:401]][:rows, columns], np.c_[new, junk[401:]][:, columns]
        return GPMixture(**QUICK).fit(X, y[:rows]).score(X_new, truth)

    scores = [score(400, [0]), score(401, [0]), score(400, [0, 1]), score(400, [1, 0]), score(400, [2, 0])]
    np.testing.assert_allclose(scores, 0.44, atol=0.04)  # The generator gets 0.48.


@pytest.mark.parametrize("offsets", [[-1, 1], [-2, 0, 2]])
def test_modes_of_y_are_found_among_many_rows_and_junk(offsets):
    rng = np.random.default_rng(11)
    X = rng.uniform(-3, 3, (1500, 2))
    y = np.sin(X[:, 1]) + rng.choice(offsets, 1500) + 0.1 * rng.normal(size=1500)
    score = GPMixture(**QUICK).fit(X[:500], y[:500]).score(X[500:], y[500:])
    assert score == pytest.approx(0.88 - np.log(len(offsets)), abs=0.2)  # One mode would get under −1.4.


def test_experts_get_means_of_their_own_only_where_y_has_several():
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(0, 3, (300, 2)), 0.1 * rng.normal(size=300)
    one_mean, counts = X[:, 0] + X[:, 1] * noise, rng.poisson(X[:, 0])
    two_means, censored = X[:, 0] * rng.choice([-1, 1], 300) + noise, np.maximum(X[:, 0] + noise, 1)
    for y, has_own in ((one_mean, False), (counts, False), (two_means, True), (censored, True)):
        assert ("expert_coefficients" in GPMixture(sweeps=4).fit(X, y).fitted.posterior.sites) == has_own


def test_noise_does_not_collapse_on_tied_values():
    rng = np.random.default_rng(0)
    x = rng.choice([2.0, 3.0, 4.0], 200)
    y = np.round(2 * x + 1.5 * rng.normal(size=200))
    trace = GPMixture(sweeps=150).fit(x, y).to_arviz()
    assert trace.posterior["noise"].min() * y.var() > 1 / (2 * np.pi)
    assert trace.log_likelihood["y"].max() < 0  # No whole number has a probability above 1.


def test_a_users_term_is_kept_though_it_explains_nothing():
    (x, y), junk = wave(200), np.random.default_rng(1).normal(size=200)
    terms = [mgpvol.Term(str(k), mgpvol.Factor(RBFKernel(), (k,)), variance=10.0 ** -(6 * k)) for k in (0, 1)]
    model = GPMixture(trend=terms, sweeps=4).fit(np.c_[x, junk], y)
    assert [term.name for term in model.fitted.model.experts.trend.terms] == ["0", "1"]


def test_categorical_columns():
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame({"x": rng.normal(size=90), "voice": rng.choice(["alto", "bass", "tenor"], 90)})
    y = frame["x"] + frame["voice"].map({"alto": 0, "bass": -3, "tenor": 2}) + 0.1 * rng.normal(size=90)
    model = GPMixture(**QUICK).fit(frame, y)
    asked = pandas.DataFrame({"voice": pandas.Categorical(["tenor", "bass"]), "x": [0, 1]}, index=[7, 3])
    np.testing.assert_allclose(model.predict(asked).mean, [2, -2], atol=0.2)
    with pytest.raises(InputError, match="voice=treble, which was not in training"):
        model.predict(pandas.DataFrame({"x": [0], "voice": ["treble"]}))


def test_chains_go_on_until_they_agree_or_say_that_they_do_not(caplog):
    x, y = wave(100)
    agreed = GPMixture(1, exact=False, sweeps=12, thinning=1, most_sweeps=2000).fit(x, y)
    assert 9 < agreed.fitted.kept < 1900
    assert mgpvol.diagnose(agreed).predictions_agree
    assert not caplog.text
    GPMixture(exact=False, sweeps=8, thinning=1, most_sweeps=12).fit(x, y)
    assert "After 12 sweeps the chains do not agree" in caplog.text


def test_a_saved_fit_can_be_extended(tmp_path):
    (first := GPMixture(sweeps=8, thinning=1).fit(*wave(50))).save(tmp_path / "m")
    before, after = (one.to_arviz().sample_stats["lp"].values for one in (first, mgpvol.load(tmp_path / "m").extend(5)))
    np.testing.assert_array_equal(after[:, :6], before)
    assert after.shape == (2, 11)
    assert len(np.unique(after)) == 22


def test_a_chain_run_by_hand_predicts_and_is_diagnosed():
    (x, y), (new, truth) = wave(100), wave(200, 1)
    settings = mgpvol.ModelSettings(experts=2, exact=True, position_kernels=MaternKernel(), learn_noise=True)
    with seeded(0):
        kernel = mgpvol.GibbsEM(mgpvol.MixtureModel.for_inputs(x, settings))
        (mcmc := MCMC(kernel, 20, 20, disable_progbar=True)).run(x, y)
    model = GPMixture.from_mcmc(mcmc, x, y)
    assert model.score(new, truth) > 0.1
    np.testing.assert_allclose(model.to_arviz().sample_stats["lp"][0], [row["lp"] for row in kernel.statistics[20:]])
    assert "One chain" in repr(mgpvol.diagnose(model))
    assert repr(model) == "<GPMixture: 2 ExactExperts, NormalWishartGate, NormalLikelihood; 100 rows, by gibbs>"


def test_scikit_learns_tools():
    x, y = wave(120)
    X, model = x[:, None], GPMixture(2, sweeps=10, thinning=1, position_kernels=(MaternKernel(),))
    assert clone(model).get_params()["experts"] == 2
    pipeline = make_pipeline(StandardScaler(), GPMixture(sweeps=10, thinning=1))
    assert cross_val_score(pipeline, X, y, cv=2, scoring="r2").min() > 0.7
    search = GridSearchCV(model, {"noise": [5.0, 0.05], "learn_noise": [False]}, cv=2).fit(X, y)
    assert search.best_params_["noise"] == 0.05
    assert search.predict(X).quantile([0.1, 0.9]).shape == (2, 120)


def test_thousands_of_chains_are_refused_with_their_cost(tmp_path):
    for fit in (lambda: GPMixture(chains=3000).fit(*wave(9)), lambda: mgpvol.fit(tmp_path, chains=3000)):
        with pytest.raises(InputError, match=r"about \d+ times as long as one chain here; give at most 64"):
            fit()

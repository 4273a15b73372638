import gpytorch
import matplotlib
import numpy as np
import pandas
import pyro
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import mgpvol
from mgpvol import GPMixture, InputError
from mgpvol.inference.svi import engine as svi

QUICK = {"sweeps": 40, "thinning": 1}
PRIOR_KERNEL = gpytorch.kernels.RBFKernel(lengthscale_prior=gpytorch.priors.GammaPrior(3, 6))


def regimes(rows, seed=0):
    """Three overlapping regimes: flat and quiet, a fast wave, and pure noise."""
    rng = np.random.default_rng(seed)
    regime = rng.integers(3, size=rows)
    x, noise = rng.normal(4 * regime, 0.9), rng.normal(size=rows)
    return x, np.choose(regime, [3 + 0.05 * noise, np.sin(3 * x) + 0.1 * noise, -3 + noise]), regime


@pytest.mark.parametrize(
    "settings", [{"preset": "paper", "experts": 3}, {"experts": 3}, {"experts": "auto", "concentration": 0.3}], ids=str
)
def test_planted_experts_are_recovered(settings):
    x, y, regime = regimes(240)
    model = GPMixture(**settings, sweeps=150, thinning=1, chains=1).fit(x, y)
    assert adjusted_rand_score(regime, model.fitted.posterior.draws[-1].sites["assignment"]) > 0.9


@pytest.mark.parametrize("rows", [200, 900], ids=["exact", "linear"])
def test_the_mixture_beats_one_expert_and_its_bands_hold(rows):
    (x, y, _), (new, truth, _) = regimes(rows), regimes(1000, seed=1)
    mixture, single = (GPMixture(experts, **QUICK).fit(x, y).predict(new) for experts in (None, 1))
    assert mixture.log_prob(truth).mean() > single.log_prob(truth).mean() + 0.7
    low, high = mixture.quantile([0.05, 0.95])
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("exact", [True, False])
def test_the_units_of_x_and_y_do_not_matter(exact):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (150, 3))
    y = X[:, 0] * X[:, 1] + 0.1 * rng.normal(size=150)
    moved = X * [1e-3, 1e4, 1] + [0, 1e7, 5]
    for inputs, scale in ((X, 1), (moved, 1e5)):
        mean = GPMixture(exact=exact, **QUICK).fit(inputs[:120], scale * (y[:120] + 9)).predict(inputs[120:]).mean
        assert np.sqrt(np.mean((mean / scale - 9 - y[120:]) ** 2)) < 0.4


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones(20), np.arange(20.0)),
        (np.arange(20.0), np.full(20, 0.1)),
        (np.tile(np.arange(20.0)[:, None], 2), np.arange(20.0)),
        (np.c_[np.arange(20.0) % 2, np.full(20, 0.1)], np.arange(20.0) % 2),
        ([0, 1], [3, 4]),
    ],
    ids=["one input", "one output", "equal columns", "duplicates", "two rows"],
)
def test_degenerate_data_are_ordinary(X, y, exact):
    low, high = GPMixture(exact=exact, **QUICK).fit(X, y).predict(X).quantile([0.001, 0.999])
    assert ((low <= y) & (y <= high)).all()


@pytest.mark.parametrize(
    ("settings", "data", "words"),
    [
        ({"experts": 9}, (np.arange(5), np.arange(5)), "9 experts are more than the 5 frames"),
        ({}, (np.arange(5), np.arange(4)), "one number for each row"),
        ({}, ([0, np.nan, 2], [0, 1, 2]), "NaN in row 1"),
        ({}, ([0, 1, 2], [0, np.inf, 2]), "finite"),
        ({}, (["a", "b"], [0, 1]), "not a table of numbers"),
        ({}, ([0, 1, 2], [0, 1, 2], [0, 1]), "groups"),
        ({"sweep": 3}, ([0, 1], [0, 1]), "did you mean sweeps"),
        ({"chains": 0}, ([0, 1], [0, 1]), "chains=0"),
        ({"update": "fast"}, ([0, 1], [0, 1]), "em, multiplicative"),
        ({"device": "cuda"}, ([0, 1], [0, 1]), 'on the CPU.*engine="svi"'),
        ({"position_kernels": PRIOR_KERNEL}, ([0, 1], [0, 1]), "lengthscale_prior would have no effect"),
        ({"preset": "best"}, ([0, 1], [0, 1]), "default, paper"),
        ({"position": 1}, ([0, 1], [0, 1]), "position=1"),
        ({"gate_columns": (4,)}, ([0, 1], [0, 1]), "no column 4; choose from 0"),
        ({"preset": "paper"}, (np.arange(70_000) % 50, np.arange(70_000)), 'hours.*preset="default"'),
        ({"preset": "paper"}, (np.arange(6000), np.arange(6000)), 'GB.*preset="default"'),
    ],
)
def test_mistakes_are_named(settings, data, words):
    with pytest.raises(InputError, match=words):
        GPMixture(**settings).fit(*data)


def test_predicting_needs_a_fit_and_the_same_columns():
    with pytest.raises(InputError, match="not been fitted"):
        GPMixture().predict([1.0])
    with pytest.raises(InputError, match="give the 1 that"):
        GPMixture(**QUICK).fit([0, 1], [0, 1]).predict(np.ones((3, 2)))


def test_the_pointwise_log_likelihood_is_leave_one_out_in_the_units_of_y():
    x, y, _ = regimes(30)
    kernel = gpytorch.kernels.RBFKernel()
    model = GPMixture(
        1, preset=None, exact=True, position_kernels=(kernel,), after_warmup="freeze", warmup=0, sweeps=2
    ).fit(x, y)
    covariance = y.var() * (np.exp(-0.5 * ((x[:, None] - x) / np.log(2)) ** 2) + 0.1 * np.eye(30))
    weights = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    variance, error = covariance[0, 0] - weights @ covariance[0, 1:], y[0] - y.mean() - weights @ (y[1:] - y.mean())
    expected = -0.5 * (error**2 / variance + np.log(2 * np.pi * variance))
    assert model.to_arviz().log_likelihood["y"][0, 0, 0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("engine", ["gibbs", "svi"])
def test_the_callers_global_state_is_left_alone(takes_folder, engine, monkeypatch):
    monkeypatch.setattr(svi, "MOST_DRAWS", 1)

    def state():
        torch_state = torch.get_default_dtype(), torch.get_num_threads(), torch.random.get_rng_state().tolist()
        pyro_state = list(pyro.get_param_store()), pyro.distributions.is_validation_enabled()
        numpy_state = np.random.get_state()[1].tolist()  # noqa: NPY002
        return torch_state, pyro_state, numpy_state, matplotlib.get_backend(auto_select=False)

    before = state()
    singer = mgpvol.fit(takes_folder, engine=engine, sweeps=6, steps=3, draws=1)
    singer.predict(takes_folder / "tune0.csv").sample()
    assert state() == before


def test_a_given_kernel_is_used_at_any_size_or_refused():
    x, periodic = np.random.default_rng(0).uniform(0, 60, 450), gpytorch.kernels.PeriodicKernel()
    periodic.period_length = np.pi / 3
    model = GPMixture(1, position_kernels=periodic, sweeps=8, thinning=1).fit(x, np.sin(6 * x))
    np.testing.assert_allclose(model.predict(x + 0.2).mean, np.sin(6 * (x + 0.2)), atol=0.1)
    with pytest.raises(InputError, match="give groups"):
        GPMixture(position_kernels=periodic, exact=False).fit(x, x)
    with pytest.raises(InputError, match="only exact experts"):
        GPMixture(context_kernels=periodic).fit(x, x, np.arange(450) // 5)


def test_bands_stay_tight_with_many_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 10))
    y = 2 * X[:, 0] + X[:, 2] + 0.1 * rng.normal(size=900)
    prediction = GPMixture(**QUICK).fit(X[:600], y[:600]).predict(X[600:])
    assert np.median(prediction.std) < 1.5 * np.sqrt(np.mean((prediction.mean - y[600:]) ** 2)) < 0.4


def test_a_data_frames_columns_are_known_by_name_through_to_the_trace():
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame(rng.normal(size=(80, 2)), columns=["junk", "pitch"])

    def fitted(X, column):
        term = mgpvol.Term("slope", mgpvol.Factor(gpytorch.kernels.RBFKernel(), (column,)))
        return GPMixture(2, trend=(term,), gate_columns=(column, -1), **QUICK).fit(X, frame["pitch"])

    named, numbered = fitted(frame, "pitch"), fitted(frame.to_numpy(), 1)
    np.testing.assert_array_equal(named.predict(frame[["pitch", "junk"]]).mean, numbered.predict(frame.to_numpy()).mean)
    trace = named.to_arviz()
    np.testing.assert_array_equal(trace.constant_data["X"].sel(column="pitch"), frame["pitch"])
    assert trace.posterior["gate_input"].values.tolist() == ["pitch", "trend_spread"]
    with pytest.raises(InputError, match="no column 'pitch'; give junk, pitch"):
        named.predict(frame[["junk"]])

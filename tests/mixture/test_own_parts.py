"""A user's gate, likelihood or experts are fitted, checked, saved and predicted with, or else refused."""

import numpy as np
import pandas
import pyro
import pyro.distributions as dist
import pytest
import scipy.stats
from gpytorch.kernels import MaternKernel, RBFKernel
from own_parts import HeavyTails, SignGate, SoftmaxGate
from pyro.infer import Predictive as PyroPredictive

import mgpvol
from mgpvol import BasisExperts, ExactExperts, Factor, GPMixture, InputError, MixtureModel, Term
from mgpvol.mixture.kernels import linear
from mgpvol.mixture.likelihoods.approximation import approximate
from mgpvol.mixture.predictive import Predictive

SVI = {"engine": "svi", "steps": 150}


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr("mgpvol.inference.svi.engine.MOST_DRAWS", 8)


def calm_then_noisy(seed):
    """The noise depends on the sign of one column, and the mean on the other."""
    rng = np.random.default_rng(seed)
    X = pandas.DataFrame(rng.uniform(-2, 2, (400, 2)), columns=["time", "side"])
    return X, np.sin(2 * X["time"]) + np.where(X["side"] > 0, 1, 0.1) * rng.normal(size=400)


@pytest.mark.parametrize(
    ("gate", "settings"),
    [(SoftmaxGate, SVI), (SignGate, SVI), (SignGate, {"sweeps": 60, "thinning": 1, "exact": False})],
    ids=["Pyro side only", "under enumeration", "under Gibbs"],
)
def test_a_users_gate_decides_the_predictions(gate, settings):
    model = GPMixture(2, gate=gate(columns=["side"]), **settings).fit(*calm_then_noisy(0))
    X, y = calm_then_noisy(1)
    prediction = model.predict(X)
    low, high = prediction.quantile(scipy.stats.norm.cdf([-0.5, 0.5]))  # One standard deviation apart.
    assert np.median((high - low)[X["side"] < -0.5]) < 0.2
    assert np.median(prediction.std[X["side"] > 0.5]) == pytest.approx(1, abs=0.2)
    assert prediction.log_prob(y).mean() > -0.6  # The truth gets −0.27, and one level of noise −1.08.
    assert {"slope", "sides"} & set(model.to_arviz().posterior)


def test_a_users_likelihood_is_learned_and_predicted_with(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 2400)
    y = np.sin(x) + 0.1 * rng.standard_t(1.5, 2400).clip(-60, 60)
    heavy, normal = (GPMixture(1, likelihood=one, **SVI).fit(x[:400], y[:400]) for one in (HeavyTails(), None))
    truth = scipy.stats.t(1.5, np.sin(x[400:]), 0.1).logpdf(y[400:]).mean()
    assert normal.predict(x[400:]).log_prob(y[400:]).mean() < truth - 0.4
    assert heavy.predict(x[400:]).log_prob(y[400:]).mean() == pytest.approx(truth, abs=0.1)
    trace = heavy.to_arviz()
    assert 1 < trace.posterior["freedom"].mean() < 2.5
    assert trace.log_likelihood["y"].mean() == pytest.approx(truth, abs=0.2)
    heavy.save(tmp_path / "m")
    np.testing.assert_array_equal(mgpvol.load(tmp_path / "m").predict(x[:9]).std, heavy.predict(x[:9]).std)


@pytest.mark.parametrize(
    ("family", "reference"),
    [
        (dist.Laplace, scipy.stats.laplace),
        (dist.Logistic, scipy.stats.logistic),
        (lambda latent, scale: dist.StudentT(3.0, latent, scale), scipy.stats.t(3)),
        (lambda latent, scale: dist.AsymmetricLaplace(latent, scale, 1.5), scipy.stats.laplace_asymmetric(1.5)),
    ],
)
def test_noise_of_any_shape_is_matched_by_normals(family, reference):
    values = np.linspace(-12, 12, 201)
    mixture = Predictive(*(np.tile(part, (201, 1)) for part in approximate(family)))
    np.testing.assert_allclose(mixture.cdf(values), reference.cdf(values), atol=0.005)


class Counts(mgpvol.Likelihood):
    def distribution(self, sites, latent, scale):
        return dist.Poisson(latent.exp())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"gate": SoftmaxGate()}, 'SoftmaxGate has no update.*engine="svi"'),
        ({"likelihood": HeavyTails()}, 'HeavyTails.*engine="svi"'),
        ({"likelihood": Counts(), **SVI}, r"y = latent \+ scale"),
        ({"gate": SoftmaxGate(), "stickiness": 1.0}, "stickiness would have no effect"),
        ({"experts": BasisExperts(count=2), "trend": ()}, "trend would have no effect"),
        ({"gate": SoftmaxGate}, "an instance of a subclass of Gate"),
    ],
)
def test_what_cannot_be_honoured_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        GPMixture(**settings).fit(*calm_then_noisy(0))


def test_a_part_that_is_not_marked_for_files_is_refused_by_name(tmp_path):
    model = GPMixture(2, gate=SignGate(), sweeps=4, thinning=1).fit(np.arange(-9, 9), np.arange(18))
    with pytest.raises(InputError, match=r"cannot hold a SignGate.*@mgpvol\.stored"):
        model.save(tmp_path / "m")


def test_parts_give_the_same_model_as_the_settings_that_describe_them():
    X, y = calm_then_noisy(0)
    quick = {"sweeps": 10, "thinning": 1, "preset": None}
    described = GPMixture(3, exact=True, position="time", position_kernels=MaternKernel(), concentration=2, **quick)
    experts = ExactExperts(count=3, position="time", position_kernels=MaternKernel())
    given = GPMixture(experts, gate=mgpvol.NormalWishartGate(concentration=2), **quick)
    np.testing.assert_array_equal(*(model.fit(X[:80], y[:80]).predict(X).mean for model in (described, given)))


class Stepped(BasisExperts):
    def sample(self, device=None):
        return super().sample(device) | {"step": pyro.sample("step", dist.Normal(0.0, 3.0))}

    def means(self, sites, features):
        return super().means(sites, features) + sites["step"] * (2.0 * (features.own[..., :1] > 0) - 1)


def test_a_users_experts_run_under_enumeration_and_gibbs_refuses_them():
    x = np.linspace(-2, 2, 200)
    experts = Stepped(count=1, own=[Term("slope", Factor(linear(), (0,)), variance=1e-6)])
    step = np.where(x > 0, 1.0, -1.0)
    model = GPMixture(experts, **SVI).fit(x, step)
    np.testing.assert_allclose(model.predict(x).mean, step, atol=0.2)
    with pytest.raises(InputError, match="it has the site 'step'"):
        GPMixture(experts).fit(x, x)


def test_a_model_of_a_users_parts_draws_from_its_prior():
    X = pandas.DataFrame({"time": np.linspace(0, 1, 6), "side": [-1, 1] * 3})
    experts = BasisExperts(count=2, trend=[Term("wave", Factor(RBFKernel(), "time"))], position_kernels=RBFKernel())
    model = MixtureModel(SoftmaxGate(["side"]), experts, HeavyTails()).covering(X)
    draws = PyroPredictive(model, num_samples=4)(X, groups=[0, 0, 0, 1, 1, 1])
    assert {"slope", "freedom", "trend", "latent"} <= draws.keys()
    assert draws["y"].squeeze().shape == (4, 6)
    assert draws["y"].isfinite().all()

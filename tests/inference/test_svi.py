from itertools import product

import numpy as np
import pyro
import pytest
import torch
from dense import dense_covariance, make_problem, random_state
from pyro import poutine
from pyro.infer import TraceEnum_ELBO
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm

import mgpvol
from mgpvol.backbone.device import seeded
from mgpvol.mixture.enumerable import EnumerableMixture
from mgpvol.mixture.guide import MixtureGuide, RoughPosterior


def enumerable_of(problem):
    return EnumerableMixture(problem.model, problem.data, torch.device("cpu"))


def test_the_enumerated_marginal_is_the_sum_over_all_assignments():
    problem = make_problem("linear", 5, concentration=9.0)  # Spans of three and two frames, so one is padded.
    enumerable = enumerable_of(problem)
    batch = enumerable.batch(np.arange(2))
    with seeded(0):
        trace = poutine.trace(enumerable).get_trace(batch)
    names = ("shares", "gate_mean", "gate_precision", "weights", "trend", "expert_coefficients", "residual")
    sites = {name: trace.nodes[name]["value"] for name in names}
    found = -TraceEnum_ELBO(max_plate_nesting=2).loss(poutine.condition(enumerable, sites), lambda batch: None, batch)

    shares, mean, precision, weights, trend, own, take = sites.values()
    takes = (enumerable.loadings(batch, weights) @ take[:, 0, :, :, None])[..., 0].mT[batch.mask].numpy()
    state = problem.initial_state(np.zeros(5))
    state.coefficients = np.r_[trend, own.ravel()]
    residuals = problem.expert_state(state).residuals - takes
    gates = [
        multivariate_normal(m, np.linalg.inv(p)).logpdf(problem.inputs.values)
        for m, p in zip(mean, precision, strict=True)
    ]
    scores = np.log(shares.numpy()) + np.transpose(gates) + norm(0, np.sqrt(0.3)).logpdf(residuals)
    summed = logsumexp([scores[range(5), z].sum() for z in product(range(3), repeat=5)])
    priors = sum(float(trace.nodes[name]["fn"].log_prob(value).sum()) for name, value in sites.items())
    assert found == pytest.approx(summed + priors, abs=1e-6)


def test_the_residual_basis_has_the_covariance_that_gibbs_uses():
    problem = make_problem("linear", 60, experts=1)
    state, enumerable = random_state(problem), enumerable_of(problem)
    loadings = enumerable.loadings(enumerable.batch(np.array([1])), torch.tensor(state.variances[:, :-1]))[0, 0]
    np.testing.assert_allclose(
        loadings @ loadings.T + 0.3 * torch.eye(10), dense_covariance(problem, state)[10:20, 10:20], atol=2e-3
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_svi_predicts_as_well_as_gibbs_and_reports_no_r_hat(grouped):
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(-3, 3, 400))
    y = np.sin(2 * x) + np.where(x > 0, 0.8, 0.15) * rng.normal(size=400)
    groups, stored = np.arange(200) // 5 if grouped else None, set(pyro.get_param_store())
    gibbs, svi = (
        mgpvol.GPMixture(3, engine=e, sweeps=60, steps=120).fit(x[::2], y[::2], groups) for e in ("gibbs", "svi")
    )
    scores = [model.predict(x[1::2]).log_prob(y[1::2]).mean() for model in (gibbs, svi)]
    assert scores[1] > scores[0] - 0.08
    assert set(pyro.get_param_store()) == stored
    trace = svi.to_arviz()
    assert trace.posterior["assignment"].shape == (1, 100, 200)
    assert "ELBO" in (report := str(mgpvol.diagnose(trace)))
    assert "R-hat" not in report


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"experts": "auto"}, {"stickiness": 1.0}], ids=str)
def test_what_cannot_be_enumerated_is_refused(settings):
    with pytest.raises(mgpvol.InputError, match='engine="gibbs"'):
        mgpvol.GPMixture(engine="svi", **settings).fit(np.arange(60.0), np.sin(np.arange(60.0)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_svi_on_cuda():
    x = np.linspace(-3, 3, 100)
    model = mgpvol.GPMixture(2, engine="svi", device="cuda", steps=50).fit(x, np.sin(x), np.arange(100) // 5)
    np.testing.assert_allclose(model.predict(x).mean, np.sin(x), atol=0.2)


@pytest.mark.parametrize("experts", [1, 2])
def test_one_expert_and_a_last_batch_of_one_span(experts, monkeypatch):
    monkeypatch.setattr("mgpvol.inference.svi.ascent.BATCH_FRAMES", 5)
    monkeypatch.setattr("mgpvol.inference.svi.engine.MOST_DRAWS", 1)
    x = np.arange(25.0)
    model = mgpvol.GPMixture(experts, engine="svi", steps=2, draws=1).fit(x, x, x // 5)
    assert model.fitted.posterior.sites["assignment"].shape == (1, 1, 25)


def test_predictions_come_from_the_guide_as_it_learns():
    """The guide starts from a k-means partition, which misses this step."""
    x = np.linspace(-3, 3, 200)
    y = 0.05 * np.random.default_rng(0).normal(size=200) + (x > 2)
    level = {"preset": None, "expert_terms": (mgpvol.Term("level", variance=4.0),), "learn_noise": True, "draws": 4}
    early, late = (mgpvol.GPMixture(2, engine="svi", steps=steps, **level).fit(x, y) for steps in (1, 300))
    assert early.predict([2.8]).quantile(0.5)[0] < 0.5
    assert late.predict([2.8]).quantile(0.5)[0] == pytest.approx(1, abs=0.1)


def test_pyros_own_svi_trains_the_guide():
    problem = make_problem("linear", 60)
    enumerable, rng = enumerable_of(problem), np.random.default_rng(0)
    batch = enumerable.batch(np.arange(len(enumerable.rows)))
    with seeded(0), pyro.get_param_store().scope():
        state = problem.initial_state(rng.integers(3, size=60))
        guide = MixtureGuide(enumerable, RoughPosterior(problem.sites(state), np.eye(len(state.coefficients))))
        svi = pyro.infer.SVI(enumerable, guide, pyro.optim.Adam({"lr": 0.05}), TraceEnum_ELBO(max_plate_nesting=2))
        losses = [svi.step(batch) for _ in range(80)]
    assert np.mean(losses[-20:]) < np.mean(losses[:20]) - 10

"""Whether ArviZ's checks tell a good singer from a bad one."""

from itertools import product

import arviz
import numpy as np
import pytest
from pyro import poutine
from scipy.special import logsumexp
from sklearn.linear_model import LinearRegression

import mgpvol
from mgpvol.mixture.sites import as_tensors

pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter")


@pytest.fixture(scope="module")
def traces(singer, takes_folder):
    return {
        "default": singer.to_arviz(),
        "no trend": mgpvol.fit(takes_folder, target="volume", trend=(), sweeps=30).to_arviz(),
    }


def test_a_singer_without_a_trend_fails_a_predictive_check(traces):
    def surprise(trace):
        """The share of y that the contexts explain linearly, in standard deviations of its replicates."""
        X = np.nan_to_num(trace.constant_data["X"].values)
        y = np.vstack([trace.observed_data["y"], *trace.posterior_predictive["y"].values]).T
        shares = LinearRegression().fit(X, y).predict(X).var(axis=0) / y.var(axis=0)
        return (shares[0] - shares[1:].mean()) / shares[1:].std()

    assert abs(surprise(traces["default"])) < 3
    assert surprise(traces["no trend"]) > 10


def test_it_loses_a_comparison_by_whole_notes(traces, takes):
    assert traces["default"].log_likelihood["y"].sizes["note"] == sum(len(take.score) for take in takes)
    table = arviz.compare(traces)
    assert table.index[0] == "default"
    assert table["elpd_diff"].iloc[1] < -3 * table["dse"].iloc[1]


def test_a_notes_likelihood_is_the_pyro_models_with_the_states_summed_out(singer, traces):
    fitted = singer.fitted
    data, sites = fitted.posterior.data, fitted.model.parted(fitted.posterior.parameters[0])
    note = np.bincount(data.groups).argmin()
    steps, scores = data.rows(data.groups == note), []
    for path in product(range(fitted.model.expert_count), repeat=len(steps)):
        given = poutine.condition(fitted.model, as_tensors(sites | {"assignment": np.array(path)}))
        nodes = poutine.trace(given).get_trace(steps.inputs, steps.y).nodes
        scores.append(sum(float(nodes[name]["fn"].log_prob(nodes[name]["value"])) for name in ("assignment", "y")))
    expected = logsumexp(scores) - len(steps) * np.log(fitted.scale)
    assert traces["default"].log_likelihood["y"].values[0, 0, note] == pytest.approx(expected, abs=1e-3)


def test_experts_that_are_not_states_are_compared_by_whole_notes_too(takes_folder, paper_singer):
    without = {"trend": (), "gate_columns": ("pitch",)}
    singers = {
        name: mgpvol.fit(takes_folder, target="volume", experts=2, noise=0.12, sweeps=24, **settings)
        for name, settings in {"trend": {}, "no trend": without}.items()
    }
    traces = {name: singer.to_arviz() for name, singer in singers.items()}
    table = arviz.compare(traces)
    assert table.index[0] == "trend"
    assert table["elpd_diff"].iloc[1] < -3 * table["dse"].iloc[1]
    # Replicates that knew their neighbours would follow the consonants even without a trend.
    for name, (least, most) in {"trend": (0.7, 1), "no trend": (-0.2, 0.4)}.items():
        replicate, sung = traces[name].posterior_predictive["y"][0, -1], traces[name].observed_data["y"]
        assert least < np.corrcoef(replicate, sung)[0, 1] < most
    assert paper_singer.to_arviz().log_likelihood["y"].shape[2] == traces["trend"].log_likelihood["y"].shape[2]


def test_markov_assignments_give_no_likelihood(caplog):
    x = np.arange(12.0)
    trace = mgpvol.GPMixture(2, stickiness=1, sweeps=4).fit(x, np.sin(x), groups=x // 4).to_arviz()
    assert not hasattr(trace, "log_likelihood")
    assert trace.posterior.attrs["no_log_likelihood"] in caplog.text


def test_the_prior_is_wider_than_the_posterior(traces):
    trace = traces["default"]
    assert trace.prior["trend"].dims == trace.posterior["trend"].dims
    spreads = [
        group["y"].std(("chain", "draw")).mean() for group in (trace.prior_predictive, trace.posterior_predictive)
    ]
    assert spreads[0] > 1.2 * spreads[1]

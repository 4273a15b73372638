import arviz
import matplotlib
import numpy as np
import pytest

from mgpvol.diagnostics.convergence import diagnose, worst_rhat
from mgpvol.diagnostics.trace import TraceArrays, to_arviz, write_trace


def trace_with(chains=4, draws=400, probe_gap=0.0, lp_gap=0.0, **attributes):
    rng, apart = np.random.default_rng(0), np.arange(chains)[:, None]
    y, probe = rng.normal(size=30), rng.normal(size=(chains, draws, 5))
    probe[..., 3] += probe_gap * apart
    posterior = {
        "probe": probe,
        "assignment": rng.integers(3, size=(chains, draws, 30)),
        "occupied": np.full((chains, draws), 3),
        "share": rng.dirichlet([1, 1, 1], (chains, draws)),
    }
    groups = {
        "posterior": posterior,
        "sample_stats": {"lp": rng.normal(size=(chains, draws)) + lp_gap * apart},
        "log_likelihood": {"y": -0.5 * (y - 0.1 * probe[..., :1]) ** 2},
        "posterior_predictive": {"y": rng.normal(size=(chains, draws, 30))},
        "observed_data": {"y": y},
        "constant_data": {"X": np.ones((30, 2)), "take": np.array(["=a", "歌"] * 15)},
    }
    return to_arviz(
        TraceArrays(groups, {"engine": "gibbs", "after_warmup": "sample"} | attributes, {"column": ["a", "b"]})
    )


def test_dimensions_are_named_and_survive_netcdf(tmp_path):
    write_trace(tmp_path / "trace.nc", trace := trace_with())
    for found in (trace, arviz.from_netcdf(tmp_path / "trace.nc")):
        assert found.posterior["assignment"].dims == ("chain", "draw", "frame")
        assert found.observed_data["y"].dims == ("frame",)
        assert list(found.constant_data["column"].values) == ["a", "b"]
        assert found.constant_data["take"].values[1] == "歌"
        assert diagnose(found).predictions_agree


def test_summary_and_loo():
    trace = trace_with()
    assert len(arviz.summary(trace, var_names=["probe"])) == 5
    elpd = arviz.loo(trace).elpd
    assert elpd == pytest.approx(-np.log(np.exp(-trace.log_likelihood["y"].values).mean(axis=(0, 1))).sum(), abs=0.05)


def test_arviz_draws_each_chain_of_each_probe_as_a_line_of_its_own():
    matplotlib.use("agg")
    from matplotlib import pyplot

    trace = trace_with(2, 40, probe_gap=50.0)
    arviz.plot_trace(trace, var_names=["probe"])
    lines = [line.get_ydata() for ax in pyplot.gcf().axes for line in ax.lines if len(line.get_ydata()) == 40]
    pyplot.close("all")
    assert len(lines) == 2 * 5
    (stray,) = (line for line in lines if np.mean(line) > 25)
    np.testing.assert_array_equal(stray, trace.posterior["probe"].values[1, :, 3])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "The chains agree: every"),
        ({"probe_gap": 1.0}, "The chains do not agree"),
        ({"lp_gap": 3.0}, "agree on predictions, but do not agree on: log joint."),
        ({"chains": 1}, "One chain cannot show"),
        ({"draws": 3}, "too few to judge"),
        ({"after_warmup": "optimise"}, "stochastic EM"),
    ],
)
def test_the_verdict(options, words):
    assert words in str(diagnose(trace_with(**options)))


@pytest.mark.parametrize("draws", [4, 31, 200])
def test_the_rhat_by_which_fits_stop_is_arvizs(draws):
    rng = np.random.default_rng(0)
    for series in (rng.normal([[0], [0.5]], 1, (2, draws)), rng.normal(0, [[1], [3], [1]], (3, draws)).round(1)):
        assert worst_rhat(series) == pytest.approx(float(arviz.rhat(series)))

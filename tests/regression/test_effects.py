"""Each term's effect, against the curves that made the data."""

import numpy as np
import pandas
import pytest
from gpytorch.kernels import RBFKernel

import mgpvol
from mgpvol import Factor, GPMixture, InputError, Term
from mgpvol.effect_plots import plot_effect, plot_effects
from mgpvol.mixture.states.design import StateDesign


@pytest.fixture(scope="module")
def effects():
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame(rng.uniform(-2, 2, (300, 3)), columns=["junk", "slope", "wave"])
    y = 500 + 40 * np.sin(2 * frame["wave"]) + 10 * frame["slope"] + 5 * rng.normal(size=300)
    trend = [Term(name, Factor(RBFKernel(), (name,), tolerance=1e-4)) for name in frame]
    return GPMixture(1, trend=trend, expert_terms=(), sweeps=60).fit(frame, y).effects()


def test_planted_terms_come_back_in_the_unit_of_y(effects):
    assert list(effects) == ["wave", "slope", "junk"]
    truth = 40 * np.sin(2 * effects["wave"].inputs.select(["wave"])[:, 0])
    low, high = effects["wave"].band
    assert np.mean((low < truth - truth.mean()) & (truth - truth.mean() < high)) > 0.7
    assert np.median(high - low) < 4
    np.testing.assert_allclose(effects.table()["size"], [truth.std(), 40 / 12**0.5, 0], atol=1.2)


def test_the_plot_draws_each_term_along_its_column(effects):
    sizes, wave, *_ = plot_effects(effects)
    assert [label.get_text() for label in sizes.get_yticklabels()] == list(effects)
    x, drawn = wave.lines[0].get_data()
    np.testing.assert_allclose(drawn - drawn.mean(), 40 * (np.sin(2 * x) - np.sin(2 * x).mean()), atol=4)
    with pytest.raises(InputError, match="choose from wave"):
        plot_effect(effects, "waves")


def test_a_singers_effects_add_up_to_the_mean_of_its_usual_state(singer):
    effects, fitted = singer.effects("volume"), singer.fitted
    inputs, model = next(iter(effects.values())).inputs, fitted.model
    chain = StateDesign(model, inputs, np.zeros(len(inputs), bool)).chain(fitted.posterior.parameters[-1])
    usual = fitted.scale * chain.means[:, -1]
    np.testing.assert_allclose(sum(effect.draws[-1] for effect in effects.values()), usual - usual.mean(), atol=0.01)
    assert "in dB" in repr(effects)
    assert len(plot_effects(effects)) == 5


def test_exact_experts_have_no_terms():
    with pytest.raises(InputError, match="exact=False"):
        mgpvol.GPMixture(2, sweeps=4).fit(np.arange(9), np.arange(9)).effects()

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import trapezoid
from scipy.stats import kstest, norm

from mgpvol import InputError
from mgpvol.mixture.predictive import Predictive


def mixture(seed, components=6, apart=3.0, frames=20):
    rng, shape = np.random.default_rng(seed), (frames, components)
    return Predictive(
        rng.dirichlet([0.3] * components, frames), apart * rng.normal(size=shape), rng.lognormal(0, 1, shape)
    )


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.integers(0, 10**6),
    st.integers(1, 40),
    st.sampled_from([0, 1, 10, 1000]),
    st.lists(st.floats(1e-6, 1 - 1e-6), min_size=1, max_size=8),
)
def test_quantiles_invert_the_cdf(seed, components, apart, levels):
    predictive = mixture(seed, components, apart)
    quantiles = predictive.quantile(levels)
    reached = (predictive.weights * norm.cdf(quantiles[..., None], predictive.means, predictive.scales)).sum(-1)
    np.testing.assert_allclose(reached, np.broadcast_to(np.array(levels)[:, None], reached.shape), atol=2e-8)


def test_the_moments_are_those_of_the_density_as_the_corrected_equation_16_says():
    one, grid = mixture(0, frames=1), np.linspace(-80, 80, 40_001)
    density = np.exp(one[np.zeros(len(grid), int)].log_prob(grid))
    assert trapezoid(density, grid) == pytest.approx(1)
    assert trapezoid(density * grid, grid) == pytest.approx(one.mean[0])
    assert trapezoid(density * (grid - one.mean[0]) ** 2, grid) == pytest.approx(one.std[0] ** 2)


def test_too_many_samples_are_refused_at_once():
    with pytest.raises(InputError, match="ask for up to 2500000"):
        mixture(0).sample(10**9)


def test_one_draw_follows_the_distribution():
    predictive = mixture(1, frames=4000)
    assert kstest(predictive.cdf(predictive.draw(np.random.default_rng(0))), "uniform").pvalue > 0.01


def test_samples_follow_the_distribution_and_the_seed():
    predictive = mixture(1, frames=500)
    samples = predictive.sample(8, seed=0)
    assert kstest(np.concatenate([predictive.cdf(row) for row in samples]), "uniform").pvalue > 0.01
    np.testing.assert_array_equal(samples, predictive.sample(8, seed=0))


@pytest.mark.parametrize("levels", [[5, 95], 0, np.nan])
def test_levels_outside_0_and_1_are_refused(levels):
    with pytest.raises(InputError, match="between 0 and 1"):
        mixture(0).quantile(levels)

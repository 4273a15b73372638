import numpy as np
import pytest
from dense import KINDS, dense_covariance, dense_residuals, make_problem, random_state
from pyro import poutine
from pyro.infer import Predictive

from mgpvol import InputError, ModelSettings
from mgpvol.backbone.device import seeded
from mgpvol.mixture.sites import as_tensors


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_prior_predictive_draws(kind):
    problem = make_problem(kind, 12)
    with seeded(0):
        draws = Predictive(problem.model, num_samples=5)(
            problem.inputs.values, groups=problem.data.groups, draw_inputs=True
        )
    assert draws["y"].squeeze().shape == (5, 12)
    assert draws["x"].shape == (5, 12, 2)
    assert all(values.isfinite().all() and values.double().std() > 0 for values in draws.values())


@pytest.mark.parametrize("kind", KINDS)
def test_y_is_drawn_with_the_experts_means_and_covariance(kind):
    problem = make_problem(kind, 12)
    state = random_state(problem)
    conditioned = poutine.condition(problem.model, as_tensors(problem.sites(state)))
    with seeded(0):
        trace = poutine.trace(conditioned).get_trace(problem.inputs.values, groups=problem.data.groups)
        draws = trace.nodes["y"]["fn"].sample([100_000]).numpy()
    means = problem.data.y - dense_residuals(problem, state)
    np.testing.assert_allclose(draws.mean(axis=0), means, atol=0.03)
    whitened = np.linalg.solve(np.linalg.cholesky(dense_covariance(problem, state)), draws.T)
    np.testing.assert_allclose(np.cov(whitened), np.eye(12), atol=0.02)


@pytest.mark.parametrize(
    "values",
    [{"experts": 0}, {"experts": 2.5}, {"noise": 0}, {"concentration": np.nan}, {"stickiness": -1}, {"exact": True}],
)
def test_bad_settings_are_named(values):
    with pytest.raises(InputError, match=next(iter(values))):
        ModelSettings(**values)

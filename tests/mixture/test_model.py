import numpy as np
import pytest
from dense import KINDS, dense_covariance, dense_residuals, make_problem, random_state
from pyro import poutine
from pyro.infer import MCMC, Predictive

from mgpvol import GibbsEM, InputError, ModelSettings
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
        trace = poutine.trace(conditioned).get_trace(problem.inputs.values, problem.data.y, groups=problem.data.groups)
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


def test_a_chains_samples_give_a_posterior_predictive_or_a_refusal():
    problem = make_problem("linear", 60)
    X, y, groups = problem.inputs.values, problem.data.y, problem.data.groups
    with seeded(0):
        mcmc = MCMC(GibbsEM(problem.model), 30, 20, disable_progbar=True)
        mcmc.run(X, y, groups)
        replicated = Predictive(problem.model, mcmc.get_samples())(X, groups=groups)["y"].squeeze().mean(0)
    assert np.corrcoef(replicated, y)[0, 1] > 0.4
    with pytest.raises(InputError, match="from_mcmc"):
        Predictive(make_problem("exact", 60).model, {"assignment": mcmc.get_samples()["assignment"]})(X)

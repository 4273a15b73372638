import numpy as np
import pytest
from dense import KINDS, dense_covariance, gpytorch_covariance, make_problem, random_state
from scipy.stats import norm

from mgpvol.inference.conjugate import variances
from mgpvol.mixture.kernels import rbf


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("learn_noise", [False, True])
def test_neither_update_ever_lowers_the_likelihood_and_the_multiplicative_one_goes_further(kind, learn_noise):
    problem, reached = make_problem(kind, 90, learn_noise=learn_noise, weight_spread=None), {}
    for update in variances.STEPS:
        state, history = random_state(problem), []
        for _ in range(30):
            history.append((evidence := problem.weigh(state)).log_likelihood)
            state.variances = variances.maximise(problem, state, evidence, update)
        assert np.diff(history, axis=0).min() > -1e-9
        assert (state.variances[:, -1] != 0.3).all() == learn_noise
        reached[update] = history[5].sum() - history[0].sum()
    assert reached["multiplicative"] > reached["em"] > 0


def test_the_em_step_is_equations_23_to_26_where_the_kernels_can_be_inverted():
    kernels = {"position_kernels": (rbf(0.02), rbf(0.05)), "context_kernels": (rbf(0.5),)}
    problem = make_problem("exact", 9, experts=1, learn_noise=True, weight_spread=None, **kernels)
    problem = type(problem)(problem.model, problem.data.rows(slice(1, None)))  # Without the duplicate row.
    state, X = random_state(problem), problem.inputs.values
    precision = np.linalg.inv(dense_covariance(problem, state))
    grams = [*(gpytorch_covariance(problem, one, X, X) for one in np.eye(2)), np.eye(8)]
    expected = []
    for weight, gram in zip(state.variances[0], grams, strict=True):
        prior = weight * gram
        mean = prior @ precision @ problem.data.y
        second_moment = prior - prior @ precision @ prior + np.outer(mean, mean)
        expected.append(np.trace(np.linalg.solve(gram, second_moment)) / 8)
    np.testing.assert_allclose(variances.maximise(problem, state, problem.weigh(state), "em")[0], expected, rtol=1e-7)


def test_resampling_has_the_posterior_that_a_grid_gives():
    problem = make_problem("linear", 18, experts=1, position_kernels=(rbf(0.5),), learn_noise=True)
    state, rng = random_state(problem), np.random.default_rng(0)
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 33)] * 2), axis=-1).reshape(-1, 2)
    scores = []
    for point in grid:
        state.variances[0] = problem.medians[0] * np.exp(point)
        scores.append(problem.weigh(state).log_likelihood[0] + norm.logpdf(point).sum())
    posterior, draws = np.exp(scores - np.max(scores)), []
    state.variances[0] = problem.medians[0]
    for _ in range(12_000):
        state.variances, _ = variances.resample(problem, state, problem.weigh(state), rng)
        draws.append(np.log(state.variances[0] / problem.medians[0]))
    mean = np.average(grid, axis=0, weights=posterior)
    np.testing.assert_allclose(np.mean(draws, axis=0), mean, atol=0.06)
    np.testing.assert_allclose(
        np.var(draws, axis=0), np.average((grid - mean) ** 2, axis=0, weights=posterior), rtol=0.15
    )

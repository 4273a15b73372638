import subprocess
import sys

import numpy as np
import pyro.distributions as dist
import pytest
import scipy.stats
from dense import KINDS, dense_covariance, dense_residuals, make_problem, random_state

from mgpvol import GPMixture, InputError, StudentTLikelihood
from mgpvol.inference.conjugate.noise import draw_noise


@pytest.mark.parametrize("kind", KINDS)
def test_the_noise_is_drawn_from_its_dense_conditional(kind):
    problem = make_problem(kind, 12, likelihood=StudentTLikelihood())
    state = random_state(problem)
    own = np.diag(state.variances[state.assignment, -1])
    D = own * state.noise_factors
    gain = D @ np.linalg.inv(dense_covariance(problem, state) - own + D)
    mean, *shifted = (draw_noise(problem.expert_state(state), state.assignment, row) for row in np.eye(13, 12, -1))
    root = np.transpose(shifted - mean)
    np.testing.assert_allclose(mean, gain @ dense_residuals(problem, state), atol=1e-8)
    np.testing.assert_allclose(root @ root.T, D - gain @ D, atol=1e-8)


@pytest.mark.parametrize(
    "settings",
    [{"exact": True, "sweeps": 60}, {"exact": False, "sweeps": 60}, {"engine": "svi", "steps": 200}],
    ids=["exact", "on a basis", "SVI"],
)
def test_outliers_do_not_pull_the_fit(settings, monkeypatch):
    monkeypatch.setattr("mgpvol.inference.svi.engine.MOST_DRAWS", 8)
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 2200)
    y = np.sin(x) + 0.1 * rng.standard_t(2, 2200)
    model = GPMixture(1, likelihood=StudentTLikelihood(freedom=2), thinning=1, **settings).fit(x[:200], y[:200])
    truth = scipy.stats.t(2, np.sin(x), 0.1).logpdf(y)
    assert model.score(x[200:], y[200:]) == pytest.approx(truth[200:].mean(), abs=0.08)
    assert model.to_arviz().log_likelihood["y"].mean() == pytest.approx(truth[:200].mean(), abs=0.1)


@pytest.mark.parametrize("freedom", [0.2, 1, 4, 1e6])
def test_its_factors_give_its_distribution(freedom):
    assert StudentTLikelihood(freedom=freedom).check() is None


def test_a_distribution_that_the_factors_do_not_give_is_refused():
    class HalfChanged(StudentTLikelihood):
        def distribution(self, sites, latent, scale):
            return dist.Laplace(latent, scale)

    with pytest.raises(InputError, match=r"HalfChanged's distribution .* factor_prior"):
        GPMixture(1, likelihood=HalfChanged(), sweeps=2).fit(np.arange(9.0), np.arange(9.0))


def test_a_saved_model_opens_in_a_fresh_process(tmp_path):
    model = GPMixture(2, likelihood=StudentTLikelihood(), exact=False, sweeps=4).fit(np.arange(9.0), np.arange(9.0))
    model.save(tmp_path / "m")
    code = "import sys, mgpvol; print(mgpvol.load(sys.argv[1]).predict([2.5]).std[0])"
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "m"], capture_output=True, text=True, check=True)
    assert float(printed.stdout) == pytest.approx(model.predict([2.5]).std[0])

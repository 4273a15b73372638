"""Both engines on a state model, against its exact posterior and its prior."""

from dataclasses import dataclass, replace

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
from pyro.infer import MCMC
from scipy.special import softmax
from states import GROUPS, Y, small_data, small_model

from mgpvol import EngineSettings, GibbsEM, GPMixture, InputError, StateModel, diagnose
from mgpvol.backbone.device import seeded
from mgpvol.inference.gibbs import checkpoint
from mgpvol.inference.gibbs.chains import run_gibbs
from mgpvol.inference.gibbs.hamiltonian import Hamiltonian
from mgpvol.inference.gibbs.states import StateJoint
from mgpvol.inference.states.density import StateDensity
from mgpvol.inference.states.information import information
from mgpvol.inference.svi.states import run_state_svi
from mgpvol.mixture.states.chain import forward, replicate


@pytest.fixture(scope="module")
def joint():
    return StateJoint.checked(small_model(), small_data())


@pytest.fixture(scope="module")
def exact(joint):
    """The posterior's means and standard deviations, by weighing draws from the prior."""
    drawn = np.random.default_rng(0).standard_normal((40_000, joint.model.size))
    weights = softmax([forward(joint.design.chain(row), Y).log_density.sum() for row in drawn])
    mean = weights @ drawn
    assert np.abs(mean).max() > 0.4  # The data tell something.
    return mean, np.sqrt(weights @ (drawn - mean) ** 2)


def test_the_kernel_finds_the_exact_posterior(joint, exact):
    found = run_gibbs(joint, EngineSettings(sweeps=1300, warmup=0.05, chains=1), show=False).parameters
    np.testing.assert_allclose([found.mean(axis=0), found.std(axis=0)], exact, atol=0.12)


def test_the_guide_comes_near_it(joint, exact):
    found = run_state_svi(joint.model, joint.data, EngineSettings("svi", steps=200, draws=600), show=False).parameters
    np.testing.assert_allclose([found.mean(axis=0), found.std(axis=0)], exact, atol=0.4)


def test_a_sweep_keeps_the_joint_distribution(joint):
    """Geweke's test: with fresh data after each sweep, the parameters and states must have their prior."""
    model, rng, rounds, batches = joint.model, np.random.default_rng(0), 3000, 30

    def features(parameters, density):
        z = density.draw_states(parameters, rng)
        return [*parameters, *parameters**2, z[0] == 0, z[1] == z[2], density.data.y[2] * parameters[0]]

    def given_fresh_data(parameters):
        return StateDensity(model, replace(joint.data, y=replicate(joint.design.chain(parameters), rng)))

    parameters, chained = rng.standard_normal(model.size), []
    for _ in range(rounds):
        density = given_fresh_data(parameters)
        chain = Hamiltonian(density, joint.approximation, joint.approximation.whitened(parameters), step=0.5)
        chain.move(rng, adapting=False)
        chained.append(features(parameters := chain.parameters, density))
    prior = [features(row, given_fresh_data(row)) for row in rng.standard_normal((rounds, model.size))]
    means = np.reshape(chained, (batches, -1, len(chained[0]))).mean(axis=1)
    error = np.sqrt(means.var(axis=0, ddof=1) / batches + np.var(prior, axis=0) / rounds)
    assert np.abs((means.mean(axis=0) - np.mean(prior, axis=0)) / error).max() < 4


def test_the_information_is_the_variance_of_the_gradient(joint):
    rng, point = np.random.default_rng(0), np.full(joint.model.size, 0.2)
    chain = joint.design.chain(point)
    densities = (StateDensity(joint.model, replace(joint.data, y=replicate(chain, rng))) for _ in range(3000))
    expected, covered = np.cov(np.transpose([density(point)[1] for density in densities])), []
    for places, block in information(joint.design, [point] * 3000, rng):
        wanted = expected[np.ix_(places, places)]
        np.testing.assert_allclose(np.tril(block), np.tril(wanted), atol=0.12 * wanted.max())
        covered += list(places)
    assert sorted(covered) == list(range(joint.model.size))


def test_an_interrupted_chain_resumes_to_the_same_result(joint, monkeypatch, tmp_path):
    settings, sample, calls = EngineSettings(sweeps=12, chains=1), GibbsEM.sample, iter(range(99))
    whole = run_gibbs(joint, settings, show=False)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", -1)
    monkeypatch.setattr(GibbsEM, "sample", lambda self, at: sample(self, at) if next(calls) != 7 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_gibbs(joint, settings, False, tmp_path / "fit")
    np.testing.assert_array_equal(run_gibbs(joint, settings, False, tmp_path / "fit").parameters, whole.parameters)
    assert next(calls) == 13


def test_a_chain_run_by_hand_has_every_site_and_predicts(joint):
    X = joint.data.inputs.values
    with seeded(0):
        (mcmc := MCMC(GibbsEM(joint.model), num_samples=20, warmup_steps=5, disable_progbar=True)).run(X, Y, GROUPS)
    assert set(mcmc.get_samples()) == {*joint.model.places, "assignment"}
    by_hand = GPMixture.from_mcmc(mcmc, X, Y, GROUPS)
    assert np.corrcoef(by_hand.predict(X, GROUPS).mean, Y)[0, 1] > 0.5
    assert "One chain" in str(diagnose(by_hand.extend(4)))


def test_the_kernel_refuses_a_change_that_it_cannot_sample():
    @dataclass(frozen=True, eq=False)
    class Extended(StateModel):
        def sample_parameters(self, device=None):
            return super().sample_parameters(device) | {"extra": pyro.sample("extra", dist.Normal(0.0, 1))}

    model = small_model()
    with pytest.raises(InputError, match="it has the site 'extra'"):
        StateJoint.checked(Extended(model.states, model.terms, model.trend, columns=model.columns), small_data())

from dataclasses import replace

import joblib
import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from dense import KINDS, make_problem, make_settings
from pyro.infer import MCMC

from mgpvol import EngineSettings, GibbsEM, InputError, MixtureModel, NormalLikelihood, NormalWishartGate
from mgpvol.backbone.device import seeded
from mgpvol.inference.gibbs import chains, checkpoint


def run(model, problem, **settings):
    with seeded(0):
        mcmc = MCMC(GibbsEM(model, EngineSettings(**settings)), 4, 3, disable_progbar=True)
        mcmc.run(torch.tensor(problem.inputs.values), torch.tensor(problem.data.y), groups=problem.data.groups)
    return mcmc.get_samples()


@pytest.mark.parametrize(("after_warmup", "moving"), [("freeze", False), ("optimise", True), ("sample", True)])
def test_the_weights_after_the_warm_up(after_warmup, moving):
    problem = make_problem("exact", 30)
    weights = run(problem.model, problem, after_warmup=after_warmup)["weights"]
    assert weights.shape == (4, 3, 6)
    assert not np.allclose(weights[0], 1 / 6)
    assert torch.equal(weights[0], weights[-1]) != moving


class Disguised(NormalLikelihood):
    def observe(self, sites, means, blocks, noise, y):
        return pyro.sample("y", dist.StudentT(3, means).to_event(1), obs=y)


class ExtraSite(MixtureModel):
    def sample_experts_and_noise(self, device=None):
        return super().sample_experts_and_noise() | {"shift": pyro.sample("shift", dist.Normal(0, 1))}


class OtherGate(NormalWishartGate):
    def assign(self, inputs, links, experts, draw_inputs):
        return super().assign(inputs.replaced((0,), 2 * inputs.select((0,))), links, experts, draw_inputs)[0], inputs


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("model_class", "parts", "cause"),
    [
        (MixtureModel, {"likelihood": Disguised()}, "log joint"),
        (ExtraSite, {}, "shift"),
        (MixtureModel, {"gate": OtherGate()}, "log joint"),
    ],
)
def test_a_model_of_another_structure_is_refused(kind, model_class, parts, cause):
    problem = make_problem(kind, 30)
    with pytest.raises(InputError, match=f"cannot sample this model.*{cause}"):
        run(model_class.for_inputs(problem.inputs, make_settings(kind, **parts)), problem)


def test_a_plain_function_is_refused():
    with pytest.raises(InputError, match="only a MixtureModel"):
        GibbsEM(lambda X, y: None)


def test_a_changed_prior_is_honoured():
    problem = make_problem("linear", 30, experts="auto")
    occupied = []
    for concentration in (0.01, 1000.0):
        model = make_problem("linear", 30, experts="auto", concentration=concentration).model
        occupied.append(len(run(model, problem)["assignment"][-1].unique()))
    assert occupied[0] < 8 < occupied[1]


def assert_same(first, second):
    for ours, theirs in [(first.sites, second.sites), (first.statistics, second.statistics)]:
        assert ours.keys() == theirs.keys()
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], name)


@pytest.mark.parametrize("kind", KINDS)
def test_chains_differ_from_each_other_but_not_with_how_many_run_at_once(kind):
    problem, settings = make_problem(kind, 60), EngineSettings(sweeps=10, chains=3)
    together = chains.run_gibbs(problem, settings, show=False)
    with joblib.parallel_config("sequential"):
        assert_same(together, chains.run_gibbs(problem, settings, show=False))
    assert not np.array_equal(*together.sites["assignment"][:2])
    other_seed = chains.run_gibbs(problem, replace(settings, seed=1), show=False)
    assert not np.array_equal(together.sites["assignment"], other_seed.sites["assignment"])


@pytest.mark.parametrize("sweeps_done", [2, 7, 15])
def test_an_interrupted_run_resumes_to_the_same_result(sweeps_done, tmp_path, monkeypatch):
    problem, settings, done = make_problem("linear", 40), EngineSettings(sweeps=12, chains=2), []
    whole, sample = chains.run_gibbs(problem, settings, show=False), GibbsEM.sample

    def counted(kernel, params):
        done.append(1)
        if len(done) == sweeps_done + 1:
            raise KeyboardInterrupt
        return sample(kernel, params)

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(GibbsEM, "sample", counted)
    with joblib.parallel_config("sequential"):
        with pytest.raises(KeyboardInterrupt):
            chains.run_gibbs(problem, settings, False, tmp_path / "fit")
        assert_same(whole, chains.run_gibbs(problem, settings, False, tmp_path / "fit"))
    assert len(done) == 2 * 12 + 1
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_of_other_data_is_not_resumed(tmp_path):
    ours, theirs = (make_problem("linear", 40, seed).fingerprint for seed in (0, 1))
    checkpoint.Checkpoint(tmp_path / "fit", theirs).write({}, {"a": np.zeros(1)})
    assert checkpoint.Checkpoint(tmp_path / "fit", ours).read() is None
    assert checkpoint.Checkpoint(tmp_path / "fit", make_problem("linear", 40, 1).fingerprint).read()

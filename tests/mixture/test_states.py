import numpy as np
import pytest
import torch
from pyro import poutine
from pyro.infer import Predictive
from states import GROUPS, Y, path_densities, small_data, small_model

from mgpvol import InputError, State, StateModel
from mgpvol.backbone.device import seeded
from mgpvol.inference.states.density import StateDensity
from mgpvol.mixture.sites import as_tensors
from mgpvol.mixture.states.chain import forward, marginals, replicate
from mgpvol.mixture.states.enumerable import EnumerableStates


@pytest.fixture(scope="module", params=[1, 2, 3], ids="{} states".format)
def case(request):
    model = small_model(request.param)
    parameters = np.random.default_rng(0).standard_normal(model.size)
    return model, parameters, path_densities(model, model.parted(parameters))


def site_log_prob(program, sites, *arguments):
    trace = poutine.trace(poutine.condition(program, as_tensors(sites))).get_trace(*arguments)
    return float(trace.log_prob_sum(lambda name, _: name in ("y", "assignment")))


def test_the_forward_pass_and_pyros_enumeration_sum_over_every_path(case):
    model, parameters, paths = case
    exact, design = np.log(sum(paths.values())), StateDensity(model, small_data()).design
    assert forward(design.chain(parameters), Y).log_density.sum() == pytest.approx(exact, abs=1e-5)
    enumerable = EnumerableStates(model, small_data(), torch.device("cpu"))
    assert site_log_prob(enumerable, model.parted(parameters), np.arange(3)) == pytest.approx(exact)


def test_the_pyro_model_gives_each_path_its_density(case):
    model, parameters, paths = case
    for z in list(paths)[:: len(paths) // 7 + 1]:
        sites = model.parted(parameters) | {"assignment": np.array(z)}
        assert site_log_prob(model, sites, small_data().inputs, Y, GROUPS) == pytest.approx(np.log(paths[z]))


def test_the_gradient_is_the_one_that_torch_finds(case):
    model, parameters, _ = case
    point = torch.tensor(parameters, requires_grad=True)
    enumerable = poutine.condition(EnumerableStates(model, small_data(), torch.device("cpu")), model.parted(point))
    log_joint = poutine.trace(enumerable).get_trace(np.arange(3)).log_prob_sum()
    value, gradient = StateDensity(model, small_data())(parameters)
    assert value == pytest.approx(log_joint.item(), abs=1e-5)
    np.testing.assert_allclose(gradient, torch.autograd.grad(log_joint, point)[0], atol=1e-4)


def test_states_are_drawn_from_their_exact_posterior(case):
    model, parameters, paths = case
    density, rng, count = StateDensity(model, small_data()), np.random.default_rng(1), 4000
    drawn = np.array([density.draw_states(parameters, rng) for _ in range(count)])
    for z in sorted(paths, key=paths.get)[-6:]:
        chance = paths[z] / sum(paths.values())
        assert np.mean((drawn == z).all(axis=1)) == pytest.approx(chance, abs=4 * np.sqrt(chance / count))


def test_predicted_moments_are_those_of_replicates_and_of_the_pyro_models_draws():
    model, rng = small_model(), np.random.default_rng(2)
    parameters = rng.standard_normal(model.size)
    chain = StateDensity(model, small_data()).design.chain(parameters)
    weights, ours = marginals(chain), np.array([replicate(chain, rng) for _ in range(20_000)])
    np.testing.assert_allclose(ours.mean(axis=0), (weights * chain.means).sum(axis=1), atol=0.04)
    np.testing.assert_allclose((ours**2).mean(axis=0), (weights * (chain.means**2 + chain.scales**2)).sum(1), rtol=0.06)
    with seeded(0):
        given = poutine.condition(model, as_tensors(model.parted(parameters)))
        pyros = Predictive(given, num_samples=600)(small_data().inputs, None, GROUPS)["y"].numpy()
    np.testing.assert_allclose(np.corrcoef(pyros.T), np.corrcoef(ours.T), atol=0.15)
    assert np.corrcoef(ours.T)[0, 1] > 0.3


def test_an_outlier_and_tied_values_leave_the_density_finite():
    model = small_model()
    for y in (np.r_[Y[:3], 500, Y[4:]], np.zeros(7)):
        value, gradient = StateDensity(model, small_data(y))(np.full(model.size, -3.0))
        assert np.isfinite([value, *gradient]).all()


def test_mistakes_are_named():
    with pytest.raises(InputError, match="named 'same'"):
        StateModel((State("same"), State("same")))
    with pytest.raises(InputError, match="correlation=1"):
        State("stuck", correlation=1)
    with pytest.raises(InputError, match="covering"):
        StateModel((State("one"),))(np.zeros((3, 1)))

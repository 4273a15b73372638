"""Geweke's joint-distribution test: a sweep, alternated with fresh data from the model, must keep the prior."""

import numpy as np
import pyro
import pytest
from dense import make_data, make_settings
from pyro import poutine

from mgpvol import Factor, GibbsEM, GPGate, MixtureModel, NormalLikelihood, StudentTLikelihood, Term, VariancePrior
from mgpvol.backbone.device import seeded
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.inference.gibbs.kernel import Start
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.experts.base import Experts
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.kernels import rbf
from mgpvol.mixture.sites import as_arrays, as_tensors

ROUNDS, BATCHES = 1200, 24
FLOORED = NormalLikelihood(VariancePrior(0.3, 0.6, floor=0.2))
NOISE_TERMS = (Term("noise", Factor(rbf(1.0), (0,), rank=2), variance=1.5),)
GATES = {
    "Student-t noise": {
        "likelihood": StudentTLikelihood(freedom=5),
        "learn_noise": True,
        "noise_terms": NOISE_TERMS,
        "experts": 3,
        "gate_columns": (2,),
        "concentration": 2.0,
    },
    "Dirichlet process": {"learn_noise": True, "experts": "auto", "gate_columns": (2,), "concentration": 2.0},
    "GP gate": {"gate": GPGate(columns=(2,)), "likelihood": FLOORED, "position_kernels": ()},
    "two experts on a table": {
        "gate": GPGate(columns=(2,)),
        "experts": 2,
        "learn_noise": True,
        "noise": (0.1, 0.9),
        "noise_terms": NOISE_TERMS,
        "position_kernels": (),
        "trend": (Term("shape", Factor(rbf(1.0), (0,), rank=3)),),
    },
}


def features(sites):
    z = sites["assignment"].astype(int)
    weight, noise = np.log(sites.get("weights", sites["noise"][:, None])[z[0], -1]), np.log(sites["noise"][z[0]])
    trend, own = sites["trend"][0], sites["expert_coefficients"][z[0], -1]
    if "gate_coefficients" in sites:
        chosen = sites["gate_coefficients"][z[0]]
        gate = [chosen[0], chosen[-1], chosen[-1] ** 2, chosen[-2] * sites["gate_coefficients"][z[-1], -2]]
    else:
        precision = sites["gate_precision"][z[0], 0, 0]
        gate = [np.log(precision), (sites["x"][0, 0] - sites["gate_mean"][z[0], 0]) ** 2 * precision]
    factor = (
        [np.log(sites["noise_factor"][0]), np.log(sites["noise_factor"][2]) ** 2] if "noise_factor" in sites else []
    )
    if "noise_coefficients" in sites:
        smooth = sites["noise_coefficients"][-1]
        factor += [smooth, smooth**2, smooth * np.log(sites["y"][0] ** 2)]
    experts = [*factor, weight, weight**2, noise, noise**2, trend, trend**2, own**2]
    return [len(set(z)), z[0] == z[-1], *experts, *gate, np.log(sites["y"][0] ** 2)]


@pytest.fixture
def remembered(monkeypatch):
    """Bases and kernels see only inputs that never change, so each is evaluated once. It saves most of the time."""

    def once(method):
        found = {}

        def remembering(self, inputs, *others):
            key = id(self), inputs.values[:, :2].tobytes()
            if key not in found:
                found[key] = method(self, inputs, *others), self  # While it is held, nothing else takes its id.
            return found[key][0]

        return remembering

    monkeypatch.setattr(Basis, "design", once(Basis.design))
    monkeypatch.setattr(Experts, "tables", once(Experts.tables))


@pytest.mark.parametrize("gate", GATES)
def test_the_whole_kernel_keeps_the_joint_distribution(gate, remembered):
    # The gate has a column of its own, which is redrawn with y if the gate generates it.
    data = make_data(5)
    X, generative = np.c_[data.inputs.values, np.linspace(-1, 1, 5)], "gate" not in GATES[gate]
    model = MixtureModel.for_inputs(X, make_settings("linear", weight_spread=0.6, **GATES[gate]))
    engine = EngineSettings(large_moves=gate != "two experts on a table")

    def simulate(given):
        """All sites of the Pyro model, drawing those that are not given."""
        trace = poutine.trace(poutine.condition(model, as_tensors(given))).get_trace(X, None, data.groups, generative)
        return as_arrays({k: v["value"] for k, v in trace.nodes.items() if v["type"] == "sample" and k != "frame"})

    rng, chained = np.random.default_rng(0), []
    with seeded(0), pyro.validation_enabled(False):
        sites = simulate({})
        for _ in range(ROUNDS):
            now = Joint(model, Data.of(np.c_[X[:, :2], sites.pop("x", X[:, 2])], sites.pop("y"), data.groups))
            kernel = GibbsEM(model, engine, Start(now, rng, reached=(sites, {})))
            kernel.setup(0)
            sites = simulate(as_arrays(kernel.sample(kernel.initial_params)))
            chained.append(features(sites))
        forward = [features(simulate({})) for _ in range(ROUNDS // 2)]
    means = np.reshape(chained, (BATCHES, -1, len(chained[0]))).mean(axis=1)
    error = np.sqrt(means.var(axis=0, ddof=1) / BATCHES + np.var(forward, axis=0) / len(forward))
    assert np.abs((means.mean(axis=0) - np.mean(forward, axis=0)) / error).max() < 3.7

"""Draws from a model's prior at its training inputs, each with a y of its own."""

import numpy as np
import torch

from mgpvol.inference.posterior import stacked
from mgpvol.mixture.draws import with_noise
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import choose_components
from mgpvol.mixture.sites import SiteArrays, as_arrays, private_pyro
from mgpvol.mixture.states.chain import replicate
from mgpvol.mixture.states.design import StateDesign
from mgpvol.mixture.states.model import StateModel


def prior_obstacle(model: MixtureModel | StateModel) -> str | None:
    """Why the model's prior cannot be drawn from, if it cannot."""
    if isinstance(model, StateModel):
        return None
    if any(prior.learned and not prior.spread for prior in (model.experts.weights, model.likelihood.noise_prior)):
        return "the variances have no prior; set weight_spread"
    return None if model.gate.enumerable else 'stickiness and experts="auto" tie the assignments together'


def draw_prior(model: MixtureModel | StateModel, data: Data, count: int, rng: np.random.Generator) -> SiteArrays:
    """The parameters and "y", each as (count, ...)."""
    if isinstance(model, StateModel):
        design = StateDesign(model, data.inputs, data.links)
        parameters = rng.standard_normal((count, model.size))
        return model.parted(parameters) | {"y": np.array([replicate(design.chain(row), rng) for row in parameters])}

    experts, inputs, frames = model.experts, model.inputs(data.inputs), np.arange(len(data))
    x, features, variances = model.gate.features(inputs), experts.features(inputs), experts.prior_variances(inputs)
    noise_features = experts.noise_gp.features(inputs)
    with private_pyro(int(rng.integers(2**62))):
        draws = [
            as_arrays(model.gate.sample(experts.count, torch.from_numpy(x)) | model.sample_experts_and_noise())
            for _ in range(count)
        ]
    rows = []
    for sites in draws:
        z = choose_components(model.gate.probabilities(sites, x, data.links), rng)
        if experts.enumerable:  # As in a posterior replicate, the residual GP is drawn row by row.
            residual = rng.normal(0, np.sqrt(variances @ sites["weights"].T)[frames, z])
        else:
            residual = experts.draw_kernels(sites, inputs, data.groups, z, rng)
        latent = experts.means(sites, features)[frames, z] + residual
        noise = experts.noise_gp.noise(sites, noise_features)[frames, z]
        rows.append(model.inferred(sites) | {"y": with_noise(model, sites, latent, noise, rng)})
    return stacked(rows)

"""Fitting a StateModel's guide, and drawing from it."""

import numpy as np
import pyro
import torch
from pyro.infer import Trace_ELBO

from mgpvol.backbone.device import find_device
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.states.approximation import Approximation
from mgpvol.inference.states.density import StateDensity
from mgpvol.inference.states.posterior import StatePosterior
from mgpvol.inference.svi.ascent import ascend, batch_size_for, elbo_statistics
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.sites import private_pyro
from mgpvol.mixture.states.enumerable import EnumerableStates, StateGuide
from mgpvol.mixture.states.model import StateModel

DRAWS = 100


def run_state_svi(model: StateModel, data: Data, settings: EngineSettings, show: bool) -> StatePosterior:
    """Fit the guide, and return independent draws from it as one chain."""
    enumerable, density = EnumerableStates(model, data, find_device(settings.device)), StateDensity(model, data)
    rng, objective = np.random.default_rng(settings.seed), Trace_ELBO()
    start, batch_size = Approximation.near_mode(density, rng), batch_size_for(enumerable.group_count, len(data))

    def loss(step: int) -> torch.Tensor:
        groups = rng.choice(enumerable.group_count, batch_size, replace=False)
        return objective.differentiable_loss(enumerable, guide, groups) / len(data)

    with private_pyro(settings.seed), pyro.get_param_store().scope():
        guide = StateGuide(enumerable, start.centre, start.dense_root())
        elbos = ascend(guide, loss, settings.steps, show)
        with torch.no_grad():
            drawn = torch.stack([guide() for _ in range(max(settings.draws, DRAWS))]).cpu().numpy()
    return StatePosterior.of(density, model.parted(drawn[None]), elbo_statistics(elbos, len(drawn)), settings.draws)

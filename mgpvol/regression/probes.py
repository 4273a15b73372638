"""Predictions at a few training inputs, on which chains can be compared whatever they call their experts."""

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.inference.posterior import Posterior
from mgpvol.mixture.inputs import Inputs

PROBES = 50  # Enough to cover the inputs, and few enough that the worst R-hat is not mere chance.


def probe_inputs(posterior: Posterior) -> Inputs:
    """Evenly spaced training inputs."""
    rows = np.linspace(0, len(posterior.data) - 1, PROBES).round().astype(int)
    return posterior.filled(posterior.data.inputs.rows(rows))


def probe_means(posterior: Posterior) -> np.ndarray:
    """Each sample's predictive mean at the probes, standardised, as (chain, draw, probes)."""
    with one_thread():
        forecast = posterior.forecast(probe_inputs(posterior), np.zeros(PROBES, bool))
        means = [forecast.mean(draw) for draw in posterior.samples()]
    return np.reshape(means, (*posterior.sites["assignment"].shape[:2], PROBES))

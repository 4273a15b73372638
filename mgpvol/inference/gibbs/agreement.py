"""The check that the density which a compiled sampler uses is the Pyro model's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pyro import poutine

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.sites import SiteArrays, as_tensors, latent_names, private_pyro

CHECKED_STRETCHES, CHECKED_FRAMES = 3, 8  # Few enough to take no time, yet with joins between frames and groups.


def checked_part(data: Data) -> Data:
    """A few stretches from all through the data."""
    starts = np.linspace(0, max(len(data) - CHECKED_FRAMES, 0), CHECKED_STRETCHES).astype(int)
    return data.rows(np.unique(np.minimum(starts[:, None] + np.arange(CHECKED_FRAMES), len(data) - 1)))


def check_agrees(model: Callable[..., Any], data: Data, sites: SiteArrays, ours: float, tolerance: float) -> None:
    """Refuse a model that has other sites than these, or whose log joint at them is not `ours`."""
    conditioned = poutine.condition(model, as_tensors(sites))
    with private_pyro():
        trace = poutine.trace(conditioned).get_trace(data.inputs, data.y, data.groups)
    unknown, theirs = latent_names(trace), float(trace.log_prob_sum())
    if unknown or not np.isclose(ours, theirs, rtol=tolerance, atol=100 * tolerance):
        cause = f"it has the site {unknown[0]!r}" if unknown else f"its log joint is {theirs:.6g}, not {ours:.6g}"
        raise InputError(f'the Gibbs kernel cannot sample this model: {cause}; use engine="svi" for such a change')

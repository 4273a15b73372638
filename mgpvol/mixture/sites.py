"""The values of a model's random variables, which Pyro calls sites, and running Pyro code beside other threads."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from pyro import poutine
from pyro.poutine.trace_struct import Trace
from torch import Tensor

from mgpvol.backbone.device import seeded

Sites = dict[str, Tensor]
SiteArrays = dict[str, np.ndarray]

_PYRO_STACK = threading.RLock()


@contextmanager
def private_pyro(seed: int = 0) -> Iterator[None]:
    """Run Pyro code unseen by the caller's handlers and random state. Those are global, so threads take turns."""
    with _PYRO_STACK, seeded(seed), poutine.block():
        yield


def as_tensors(sites: Mapping[str, np.ndarray]) -> Sites:
    """Tensors that share the arrays' memory."""
    return {name: torch.as_tensor(value) for name, value in sites.items()}


def as_arrays(sites: Mapping[str, Tensor]) -> SiteArrays:
    """Arrays, from tensors on any device."""
    return {name: value.detach().cpu().numpy() for name, value in sites.items()}


def latent_names(trace: Trace) -> list[str]:
    """The sites that a run of a model drew, without the observed ones and the plates."""
    return [name for name in trace.stochastic_nodes if not poutine.util.site_is_subsample(trace.nodes[name])]

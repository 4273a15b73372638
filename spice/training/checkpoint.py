"""The state of a run in a file: the networks, their optimisers and the step."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.optim import Optimizer

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.modelfile import read_model, write_model

KIND, VERSION = "a spice checkpoint", 1
SEPARATOR = "/"  # An optimiser's arrays are named optimiser/parameter/name. No network's name holds it.

log = logging.getLogger(__name__)


def store(path: Path, networks: nn.Module, optimizers: Sequence[Optimizer], step: int) -> None:
    """Write the state after `step` batches, atomically."""
    tensors = networks.state_dict()
    for number, optimizer in enumerate(optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {SEPARATOR.join([str(number), str(parameter), name]): value for name, value in state.items()}
    write_model(path, KIND, VERSION, {"step": step}, {name: tensor.cpu().numpy() for name, tensor in tensors.items()})


def restore(path: Path, networks: nn.Module, optimizers: Sequence[Optimizer]) -> int:
    """Load the stored state and return its step. Without a whole checkpoint, change nothing and return 0."""
    if not path.exists():
        return 0
    try:
        settings, arrays = read_model(path, KIND, VERSION)
    except InputError:
        log.warning("%s: this checkpoint is damaged, so training starts from the beginning", path)
        return 0

    weights = {}
    states: list[dict[int, dict[str, torch.Tensor]]] = [defaultdict(dict) for _ in optimizers]
    for key, array in arrays.items():
        if SEPARATOR in key:
            number, parameter, name = key.split(SEPARATOR)
            states[int(number)][int(parameter)][name] = torch.tensor(array)
        else:
            weights[key] = torch.tensor(array)
    networks.load_state_dict(weights)
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    log.info("resuming from step %d, saved in %s", settings["step"], path)
    return settings["step"]

"""The training loop that both encoders share: rounds of a lesson, a learning-rate schedule and checkpoints."""

import logging
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mgpvol.backbone.modelfile import read_model, write_model
from mgpvol.backbone.progress import progress_bar
from spice.lesson import Lesson

CHECKPOINT_KIND, CHECKPOINT_VERSION = "a spice checkpoint", 1
WARM_UP = 0.03

log = logging.getLogger(__name__)


def teach(lesson: Lesson, steps: int, seed: int, checkpoint: Path | None = None, progress: bool = False) -> None:
    """Train the lesson's networks in place. A run resumed from its `checkpoint` ends as an unbroken one would."""
    optimizers = lesson.optimizers()
    step = _restore(checkpoint, lesson, optimizers) if checkpoint and checkpoint.exists() else 0
    groups = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
    lesson.networks.train()
    with progress_bar("Training", steps, progress) as advance, torch.enable_grad():
        advance(step)
        while step < steps:
            losses = []
            for loss in islice(
                lesson.losses(np.random.default_rng([seed, step])), min(lesson.round_steps, steps - step)
            ):
                lesson.networks.zero_grad()
                loss.backward()
                step += 1
                for group, highest in groups:
                    group["lr"] = highest * _schedule((step - 0.5) / steps)
                for optimizer in optimizers:
                    optimizer.step()
                losses.append(loss.item())
                advance(1)
            if checkpoint:
                _store(checkpoint, lesson, optimizers, step)
            log.info("step %d of %d, loss %.4g", step, steps, np.mean(losses))
    lesson.networks.eval()


def _schedule(done: float) -> float:
    """A short rise, then a straight fall to zero."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def _store(path: Path, lesson: Lesson, optimizers: list[torch.optim.Optimizer], step: int) -> None:
    tensors = lesson.networks.state_dict() | {
        f"{number}/{parameter}/{name}": value
        for number, optimizer in enumerate(optimizers)
        for parameter, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    write_model(path, CHECKPOINT_KIND, CHECKPOINT_VERSION, {"step": step}, arrays)


def _restore(path: Path, lesson: Lesson, optimizers: list[torch.optim.Optimizer]) -> int:
    settings, arrays = read_model(path, CHECKPOINT_KIND, CHECKPOINT_VERSION)
    lesson.networks.load_state_dict({name: torch.tensor(array) for name, array in arrays.items() if "/" not in name})
    states: list[dict[int, dict[str, Any]]] = [defaultdict(dict) for _ in optimizers]
    for number, parameter, name in (key.split("/") for key in arrays if "/" in key):
        states[int(number)][int(parameter)][name] = torch.tensor(arrays[f"{number}/{parameter}/{name}"])
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    log.info("resuming from step %d, saved in %s", settings["step"], path)
    return settings["step"]

"""The training loop that both encoders share: rounds of an objective, a learning-rate schedule and checkpoints."""

import logging
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from mgpvol.backbone.progress import progress_bar
from spice.training.checkpoint import restore, store
from spice.training.objective import Objective

WARM_UP = 0.03  # The share of the steps in which the optimisers' running means settle.

log = logging.getLogger(__name__)


def minimise(
    objective: Objective, steps: int, seed: int, checkpoint: Path | None = None, progress: bool = False
) -> None:
    """Train the objective's networks in place. A run resumed from its `checkpoint` ends as an unbroken one would."""
    networks, optimizers = objective.networks, objective.optimizers()
    step = restore(checkpoint, networks, optimizers) if checkpoint else 0
    highest_rates = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
    networks.train()
    with progress_bar("Training", steps, progress) as advance, torch.enable_grad():
        advance(step)
        while step < steps:
            rng = np.random.default_rng([seed, step])  # So that a round is the same however it was reached.
            losses = []
            for loss in islice(objective.losses(rng), min(objective.round_steps, steps - step)):
                networks.zero_grad()
                loss.backward()
                for group, highest in highest_rates:
                    group["lr"] = highest * _schedule((step + 0.5) / steps)
                for optimizer in optimizers:
                    optimizer.step()
                losses.append(loss.item())
                step += 1
                advance(1)
            if checkpoint:
                store(checkpoint, networks, optimizers, step)
            log.info("step %d of %d, loss %.4g", step, steps, np.mean(losses))
    networks.eval()


def _schedule(done: float) -> float:
    """The share of the highest rate when this share of the steps is done: a short rise, then a straight fall to 0."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))

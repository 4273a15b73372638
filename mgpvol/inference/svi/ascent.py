"""Gradient steps on a guide, whatever the model."""

from collections.abc import Callable

import numpy as np
import torch

from mgpvol.backbone.progress import progress_bar

BATCH_FRAMES = 1000  # About as many as a step can take before they cost more than Pyro's own overhead.
LEARNING_RATE, MOMENTA = 0.05, (0.8, 0.99)  # High and short, as the guide starts near its goal and gets few steps.


def batch_size_for(groups: int, frames: int) -> int:
    """How many of the groups one step takes."""
    return min(groups, int(np.ceil(BATCH_FRAMES * groups / frames)))


def ascend(guide: torch.nn.Module, loss: Callable[[int], torch.Tensor], steps: int, show: bool) -> list[float]:
    """Lower the `loss` at each step's number, which is minus the ELBO per frame. Return each step's ELBO."""
    optimiser, elbos = torch.optim.Adam(guide.parameters(), LEARNING_RATE, betas=MOMENTA), []
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    with progress_bar("Optimising", steps, show) as advance:
        for step in range(steps):
            value = loss(step)
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            schedule.step()
            elbos.append(-value.item())
            advance(1)
    return elbos


def elbo_statistics(elbos: list[float], draws: int) -> dict[str, np.ndarray]:
    """The ELBO over the last quarter of the steps, and its gain on the quarter before, as one chain's statistics."""
    quarter = max(len(elbos) // 4, 1)
    final, before = np.mean(elbos[-quarter:]), np.mean(elbos[-2 * quarter :][:quarter])
    return {"elbo": np.full((1, draws), final), "elbo_gain": np.full((1, draws), final - before)}

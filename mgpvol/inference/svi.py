"""Stochastic variational inference, with the assignments summed out by Pyro's enumeration."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pyro import poutine
from pyro.infer import TraceEnum_ELBO, infer_discrete

from mgpvol.backbone.device import find_device, seeded
from mgpvol.backbone.progress import progress_bar
from mgpvol.inference.chains import Samples, stacked
from mgpvol.inference.coefficients import conditional
from mgpvol.inference.kernel import kmeans_partition
from mgpvol.inference.problem import Problem
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.sites import PYRO_STACK
from mgpvol.inference.variances import maximise
from mgpvol.mixture.enumerable import EnumerableMixture
from mgpvol.mixture.guide import MixtureGuide, RoughPosterior

BATCH_FRAMES = 1000
LEARNING_RATE = 0.05
START_ROUNDS = 5
MOST_DRAWS, DRAWN_FRAMES = 100, 100_000  # Each draw assigns every frame, so large data get fewer.


def run_svi(problem: Problem, settings: EngineSettings, show: bool) -> Samples:
    """Fit the guide, and return independent draws from it as one chain."""
    enumerable = EnumerableMixture(problem.model, problem.X, problem.y, problem.groups, find_device(settings.device))
    rng, frames, spans = np.random.default_rng(settings.seed), len(problem.y), len(enumerable.rows)
    batch_size = min(spans, -(-BATCH_FRAMES * spans // frames))
    with (
        PYRO_STACK,
        seeded(settings.seed),
        poutine.block(),
        progress_bar("Optimising", settings.steps, show) as advance,
    ):
        guide = MixtureGuide(enumerable, _start(problem, rng))
        elbo, history = TraceEnum_ELBO(max_plate_nesting=2), []
        optimiser = torch.optim.Adam(guide.parameters(), LEARNING_RATE, betas=(0.8, 0.99))
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.steps)
        for _ in range(settings.steps):
            batch = enumerable.batch(rng.choice(spans, batch_size, replace=False))
            loss = elbo.differentiable_loss(enumerable, guide, batch) / frames
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            history.append(-loss.item())
            advance(1)
        count = max(settings.draws, min(MOST_DRAWS, DRAWN_FRAMES // frames))
        draws = [_draw(enumerable, guide, 4 * batch_size) for _ in range(count)]
    quarter = max(len(history) // 4, 1)
    final, before = np.mean(history[-quarter:]), np.mean(history[-2 * quarter :][:quarter])
    statistics = {"elbo": np.full((1, count), final), "elbo_gain": np.full((1, count), final - before)}
    return Samples(stacked([stacked(draws)]), statistics)


def _start(problem: Problem, rng: np.random.Generator) -> RoughPosterior:
    """The posterior given a k-means partition."""
    state = problem.initial_state(kmeans_partition(problem, rng))
    root = np.zeros((0, 0))
    for _ in range(START_ROUNDS):
        if len(state.coefficients):
            gaussian = conditional(problem, state)
            state, root = replace(state, coefficients=gaussian.mean), np.linalg.cholesky(gaussian.covariance())
        state.variances = maximise(problem, state, problem.weigh(state), "multiplicative")
    return RoughPosterior(
        state.assignment, state.variances, problem.gate_posterior(state.assignment), state.coefficients, root
    )


@torch.no_grad()
def _draw(enumerable: EnumerableMixture, guide: MixtureGuide, batch_size: int) -> dict[str, np.ndarray]:
    """One draw of the shared sites, and given them every frame's expert."""
    shared: dict[str, torch.Tensor] = {}
    assignments = []
    for start in range(0, len(enumerable.rows), batch_size):
        batch = enumerable.batch(np.arange(start, min(start + batch_size, len(enumerable.rows))))
        guided = poutine.trace(poutine.condition(guide, shared)).get_trace(batch)
        values: dict[str, Any] = {
            name: site["value"] for name, site in guided.nodes.items() if site["type"] == "sample"
        }
        shared = {name: value for name, value in values.items() if name not in ("span", "take")}
        posterior = infer_discrete(poutine.condition(enumerable, values), first_available_dim=-3)
        if enumerable.model.settings.slots > 1:
            z = poutine.trace(posterior).get_trace(batch).nodes["assignment"]["value"]
        else:  # Pyro has nothing to enumerate.
            z = torch.zeros_like(batch.mask)
        assignments.append(z.reshape(batch.mask.shape)[batch.mask])
    sites = {name: value for name, value in shared.items() if name not in ("shares", "coefficients")}
    sites["assignment"] = torch.cat(assignments).to(torch.uint8)
    return {name: value.cpu().numpy() for name, value in sites.items()}

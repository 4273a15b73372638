"""Fitting the guide, and drawing from it."""

from dataclasses import replace

import numpy as np
import pyro
import torch
from pyro import poutine
from pyro.infer import TraceEnum_ELBO, infer_discrete

from mgpvol.backbone.device import find_device
from mgpvol.inference.conjugate.coefficients import conditional
from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.inference.conjugate.variances import maximise
from mgpvol.inference.posterior import Posterior, stacked
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.start import first_assignment
from mgpvol.inference.svi.ascent import ascend, batch_size_for, elbo_statistics
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.enumerable import EnumerableMixture
from mgpvol.mixture.guide import MixtureGuide, RoughPosterior
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import SiteArrays, as_arrays, private_pyro

START_ROUNDS = 5  # Of the coefficients and the variances in turn.
RECENTRING_SHARES = (0.15, 0.3, 0.5, 0.7)  # Of the steps. After the last, the assignments hardly change.
MOST_DRAWS, DRAWN_FRAMES = 100, 100_000  # Each draw assigns every frame, so large data get fewer.
BATCHES_DRAWN_AT_ONCE = 4  # Without gradients there is memory for more.


def run_svi(model: MixtureModel, data: Data, settings: EngineSettings, show: bool) -> Posterior:
    """Fit the guide, and return independent draws from it as one chain."""
    model.likelihood.check()
    enumerable = EnumerableMixture(model, data, find_device(settings.device))
    problem = Problem(model, data)
    rng, span_count = np.random.default_rng(settings.seed), len(enumerable.rows)
    batch_size = batch_size_for(span_count, len(data))
    count = max(settings.draws, min(MOST_DRAWS, DRAWN_FRAMES // len(data)))
    with private_pyro(settings.seed), pyro.get_param_store().scope():
        guide = MixtureGuide(enumerable, _start(problem, rng))
        elbos = _optimise(guide, problem, settings.steps, batch_size, rng, show)
        rows = [_sample(guide, batch_size) for _ in range(count)]

    with torch.no_grad():
        means, covariance = guide.coefficients.moments()
    shared_covariance = covariance.cpu().numpy() if means else None
    draws = (Draw(model, data.inputs, row | as_arrays(means), shared_covariance) for row in rows[: settings.draws])
    statistics = elbo_statistics(elbos, count)
    return Posterior(model, data, stacked([stacked(list(map(model.inferred, rows)))]), statistics, tuple(draws))


def _start(problem: Problem, rng: np.random.Generator) -> RoughPosterior:
    """The posterior given the first assignments, and as if the noise were normal."""
    state = problem.initial_state(first_assignment(problem, rng))
    for _ in range(START_ROUNDS):
        state = State.of(_given(problem, state).sites)
        state.variances = maximise(problem, state, problem.weigh(state), "multiplicative")
    return _given(problem, state)


def _given(problem: Problem, state: State) -> RoughPosterior:
    """The state with the coefficients' Gaussian conditional in place of its own."""
    if not len(state.coefficients):
        return RoughPosterior(problem.sites(state), np.zeros((0, 0)))
    gaussian = conditional(problem, state)
    sites = problem.sites(replace(state, coefficients=gaussian.mean))
    return RoughPosterior(sites, np.linalg.cholesky(gaussian.covariance()))


def _optimise(
    guide: MixtureGuide, problem: Problem, steps: int, batch_size: int, rng: np.random.Generator, show: bool
) -> list[float]:
    """Take gradient steps, and return each one's ELBO per frame.

    As frames change expert, the coefficients' optimum moves by more than small steps can follow. So under normal noise
    their guide is now and then centred afresh on their conditional.
    """
    enumerable, objective = guide.enumerable, TraceEnum_ELBO(max_plate_nesting=2)
    recentring = {int(share * steps) for share in RECENTRING_SHARES} - {0}

    def loss(step: int) -> torch.Tensor:
        if step in recentring and problem.model.likelihood.is_normal:
            guide.recentre(_given(problem, State.of(_sample(guide, batch_size))))
        batch = enumerable.batch(rng.choice(len(enumerable.rows), batch_size, replace=False))
        return objective.differentiable_loss(enumerable, guide, batch) / len(enumerable.x)

    return ascend(guide, loss, steps, show)


@torch.no_grad()
def _sample(guide: MixtureGuide, batch_size: int) -> SiteArrays:
    """One draw of the shared sites, and given them every frame's expert."""
    enumerable, shared = guide.enumerable, guide.with_fixed(guide.sample_parameters())
    spans, assignments = np.arange(len(enumerable.rows)), []
    size = BATCHES_DRAWN_AT_ONCE * batch_size
    for start in spans[::size]:
        batch = enumerable.batch(spans[start : start + size])
        given = shared | guide.sample_residual(batch, shared)
        if enumerable.model.experts.count > 1:
            posterior = infer_discrete(poutine.condition(enumerable, given), first_available_dim=-3)
            z = poutine.trace(posterior).get_trace(batch).nodes["assignment"]["value"]
        else:  # Pyro has nothing to enumerate.
            z = torch.zeros_like(batch.mask)
        assignments.append(z.reshape(batch.mask.shape)[batch.mask])
    return as_arrays(shared | {"assignment": torch.cat(assignments).to(torch.uint8)})

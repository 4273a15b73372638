"""The Gibbs/EM hybrid as a Pyro MCMC kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from pyro.infer.mcmc.mcmc_kernel import MCMCKernel
from torch import Tensor

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.inference import coefficients, variances
from mgpvol.inference.gating import Gates
from mgpvol.inference.moves import split_or_merge, swap_runs
from mgpvol.inference.problem import Problem
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.sites import checked_problem, from_sites, to_sites
from mgpvol.inference.sweep import Evidence, Target, sweep
from mgpvol.mixture.kernels import distinct_rows
from mgpvol.mixture.model import MixtureModel

FRAMES_PER_SWAP = 64
SPLIT_FRAMES = 500  # A sweep deals about this many frames in splits and merges, which seldom succeed on more.
KMEANS_FRAMES = 5000


@dataclass
class Start:
    """A checked problem and a random stream for one chain, with the point that it has reached if it is resumed."""

    problem: Problem
    rng: np.random.Generator
    statistics: list[dict[str, float]] = field(default_factory=list)
    reached: tuple[Mapping[str, np.ndarray], Evidence] | None = None


class GibbsEM(MCMCKernel):
    """Samples a MixtureModel: `MCMC(GibbsEM(model), num_samples=50, warmup_steps=50).run(X, y, groups)`.

    Of `settings` it reads `update`, `after_warmup`, `large_moves` and `thinning`. Each chain takes its seed from torch.
    `statistics` gains a row of sampler statistics with each sweep. A `start` takes the place of the data and the seed.
    """

    def __init__(self, model: MixtureModel, settings: EngineSettings | None = None, start: Start | None = None) -> None:
        if not isinstance(model, MixtureModel):
            raise InputError("the Gibbs kernel samples only a MixtureModel; use another of Pyro's engines for this one")
        self.model, self.settings, self._start = model, settings or EngineSettings(), start
        if self.settings.after_warmup == "sample" and model.settings.weight_spread is None:
            raise InputError('sampling the weights needs a prior; set weight_spread, or after_warmup="freeze"')
        self.transforms: dict[str, Any] = {}
        self.statistics: list[dict[str, float]] = []
        self._latest: dict[str, Tensor] | None = None
        self._given_params: dict[str, Tensor] | None = None

    def setup(self, warmup_steps: int, *data: Any, **named_data: Any) -> None:
        """The data are the model's X, y and, if there are any, groups."""
        with one_thread():
            start = self._start or Start(
                checked_problem(self.model, *data, **named_data), np.random.default_rng(int(torch.randint(2**62, ())))
            )
            self._problem, self.rng, self.statistics = start.problem, start.rng, start.statistics
            self._warm_until = len(self.statistics) + warmup_steps
            if start.reached:
                sites, self.evidence = start.reached
                self._state = from_sites(self.model, sites)
                self._latest = {name: torch.tensor(value) for name, value in sites.items()}
            else:
                self._state = self._problem.initial_state(kmeans_partition(self._problem, self.rng))
                self._draw_coefficients()
                self.evidence, self._latest = self._problem.weigh(self._state), self._sites()

    @property
    def initial_params(self) -> dict[str, Tensor] | None:
        return self._given_params or self._latest

    @initial_params.setter
    def initial_params(self, params: dict[str, Tensor] | None) -> None:
        self._given_params = params

    def sample(self, params: dict[str, Tensor]) -> dict[str, Tensor]:
        if params is not self._latest:
            self._state = from_sites(self.model, params)
            self.evidence = self._problem.weigh(self._state)
        for _ in range(self.settings.thinning):
            row = self._sweep()
        self.statistics.append(row | {"lp": self._problem.log_joint(self._state, self.evidence)})
        self._latest = self._sites()
        return self._latest

    def _sweep(self) -> dict[str, float]:
        """Update the kernel weights, the coefficients and the assignments. Return the sampler's statistics."""
        problem, state = self._problem, self._state
        row = {"weight_acceptance": self._update_variances()}
        self._draw_coefficients()
        target, gates = problem.target(state), problem.gates(state.assignment)
        if self.settings.large_moves and problem.settings.slots > 1:
            row |= self._large_moves(target, gates)
        gumbel = -np.log(self.rng.standard_exponential(target.residuals.shape))
        self.evidence = sweep(target, gates, state.assignment, gumbel)
        moved, evaluations = self.evidence.tally / len(problem.y)
        return row | {"moved": moved, "evaluations": evaluations}

    def logging(self) -> dict[str, str]:
        return {"log joint": f"{self.statistics[-1]['lp']:.1f}"} if self.statistics else {}

    def _update_variances(self) -> float:
        """Return the share of experts whose variances changed."""
        warming_up, state = len(self.statistics) < self._warm_until, self._state
        if warming_up or self.settings.after_warmup == "optimise":
            state.variances = variances.maximise(self._problem, state, self.evidence, self.settings.update)
            return 1.0
        if self.settings.after_warmup == "freeze" or not self._problem.learned.any():
            return 0.0
        state.variances, accepted = variances.resample(self._problem, state, self.evidence, self.rng)
        return accepted

    def _draw_coefficients(self) -> None:
        if len(self._state.coefficients):
            self._state.coefficients = coefficients.conditional(self._problem, self._state).draw(self.rng)

    def _large_moves(self, target: Target, gates: Gates) -> dict[str, float]:
        rng, assignment, runs = self.rng, self._state.assignment, self._runs_to_swap()
        swapped = swap_runs(target, gates, assignment, runs, -rng.standard_exponential(len(runs)))
        offers = rng.poisson(min(SPLIT_FRAMES / len(assignment), 0.5))
        deals = (
            (rng.permutation(len(assignment)), rng.random(len(assignment)), -rng.exponential()) for _ in range(offers)
        )
        split = sum(split_or_merge(target, gates, assignment, *deal) for deal in deals)
        return {"swap_acceptance": swapped / len(runs), "splits_and_merges": split}

    def _runs_to_swap(self) -> np.ndarray:
        """Rows for `swap_runs`, chosen without looking at the state: a whole group or, more often, part of one."""
        problem, rng, T = self._problem, self.rng, len(self._problem.y)
        # An offer costs as much as factorising the spans that it touches.
        count = int(np.clip((170 / T) ** 3, 1, 4)) if problem.settings.exact else -(-T // FRAMES_PER_SWAP)
        anchor, bounds = rng.integers(T, size=count), np.r_[np.flatnonzero(~problem.prior.links), T]
        group = np.searchsorted(bounds, anchor, side="right")
        before, after = rng.geometric(rng.choice([0.3, 0.03], count), (2, count))
        start, stop = np.maximum(bounds[group - 1], anchor + 1 - before), np.minimum(bounds[group], anchor + after)
        return np.column_stack([start, stop, anchor, rng.integers(1, problem.settings.slots, count)])

    def _sites(self) -> dict[str, Tensor]:
        return to_sites(self.model, self._state, *self._problem.gate_posterior(self._state.assignment).draw(self.rng))


def kmeans_partition(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """A random k-means clustering of the gate's standardised inputs."""
    from sklearn.cluster import KMeans  # Slow to import, and not needed to predict.

    inputs = problem.settings.gate_inputs(problem.X)
    inputs = (inputs - problem.model.gate.mean) / np.sqrt(problem.model.gate.scatter.diagonal())
    some = inputs[rng.permutation(len(inputs))[:KMEANS_FRAMES]]
    wanted = problem.settings.slots // 3 if problem.settings.experts == "auto" else problem.settings.slots
    clusters = min(wanted, len(distinct_rows(some.round(6))[0]))
    return KMeans(clusters, n_init=1, max_iter=30, random_state=rng.integers(2**31)).fit(some).predict(inputs)

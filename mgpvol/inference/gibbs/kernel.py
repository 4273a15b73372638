"""The Gibbs/EM hybrid as a Pyro MCMC kernel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from pyro.infer.mcmc.mcmc_kernel import MCMCKernel

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.inference.conjugate import coefficients, variances
from mgpvol.inference.conjugate.noise import draw_noise
from mgpvol.inference.conjugate.statistics import ExpertState, SweepStatistics
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.inference.gibbs.moves import split_or_merge, swap_runs
from mgpvol.inference.gibbs.sweep import sweep
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.start import first_assignment
from mgpvol.mixture.gates.sampler import Scorer
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import SiteArrays, Sites, as_arrays

SPLIT_FRAMES = 500  # A sweep deals about this many frames in splits and merges, which seldom succeed on more,
MOST_SPLITS = 0.5  # and makes at most this many offers on average.
RUN_ENDINGS = (0.3, 0.03)  # The chance that a swapped run ends at each frame: a few frames, or most of a note.


@dataclass
class Start:
    """A checked joint distribution and a random stream for one chain, with the point reached if it is resumed."""

    joint: Joint
    rng: np.random.Generator
    statistics: list[dict[str, float]] = field(default_factory=list)
    reached: tuple[SiteArrays, SweepStatistics] | None = None


class GibbsEM(MCMCKernel):
    """Samples a MixtureModel: `MCMC(GibbsEM(model), num_samples=50, warmup_steps=50).run(X, y, groups)`.

    Of `settings` it reads `update`, `after_warmup`, `large_moves` and `thinning`. Each chain takes its seed from torch.
    `statistics` gains a row of sampler statistics with each sweep. A `start` takes the place of the data and the seed.
    """

    def __init__(self, model: MixtureModel, settings: EngineSettings | None = None, start: Start | None = None) -> None:
        if not isinstance(model, MixtureModel):
            raise InputError("the Gibbs kernel samples only a MixtureModel; use another of Pyro's engines for this one")
        self.model, self.settings, self._start = model, settings or EngineSettings(), start
        priors = model.experts.weights, model.likelihood.noise_prior
        if self.settings.after_warmup == "sample" and any(prior.learned and not prior.spread for prior in priors):
            raise InputError('sampling the weights needs a prior; set weight_spread, or after_warmup="freeze"')
        self.transforms: dict[str, Any] = {}
        self.statistics: list[dict[str, float]] = []
        self._gate_sites: SiteArrays = {}
        self._latest: Sites | None = None
        self._given_params: Sites | None = None

    def setup(self, warmup_steps: int, *data: Any, **named_data: Any) -> None:
        """Start a chain. The data are the model's X, y and, if there are any, groups."""
        with one_thread():
            start = self._start or self._start_on(*data, **named_data)
            self._joint, self.rng, self.statistics = start.joint, start.rng, start.statistics
            self._warm_until = len(self.statistics) + warmup_steps
            if start.reached:
                sites, self.sweep_statistics = start.reached
                self._state, self._gate_sites = self._joint.parted(sites)
            else:
                self._begin()
            self._latest = self._params()

    @property
    def initial_params(self) -> Sites | None:
        """Where Pyro starts the chain."""
        return self._given_params or self._latest

    @initial_params.setter
    def initial_params(self, params: Sites | None) -> None:
        self._given_params = params

    def sample(self, params: Sites) -> Sites:
        """The sites after one sweep from `params`."""
        if params is not self._latest:
            self._state, self._gate_sites = self._joint.parted(as_arrays(params))
            self.sweep_statistics = self._joint.weigh(self._state)
        for repeat in range(self.settings.thinning):
            row = self._sweep()
            # A collapsed gate's parameters affect no other update, so they are drawn only to be kept.
            if repeat == self.settings.thinning - 1 or not self._joint.gate.collapsed:
                self._draw_gate()
        row["lp"] = self._joint.log_density(self._state, self._gate_sites, self.sweep_statistics)
        self.statistics.append(row)
        self._latest = self._params()
        return self._latest

    def logging(self) -> dict[str, str]:
        """What Pyro's progress bar shows."""
        return {"log joint": f"{self.statistics[-1]['lp']:.1f}"} if self.statistics else {}

    def _sweep(self) -> dict[str, float]:
        """Update the kernel weights, the coefficients and the assignments. Return the sampler's statistics."""
        joint, state = self._joint, self._state
        row = {"weight_acceptance": self._update_variances()}
        self._draw_coefficients()
        self._draw_noise_factors()
        experts, gate = joint.expert_state(state), joint.gate.scorer(self._gate_sites, state.assignment)
        if self.settings.large_moves and joint.count > 1:
            row |= {"swap_acceptance": self._swap(experts, gate), "splits_and_merges": self._split(experts, gate)}
        gumbel = -np.log(self.rng.standard_exponential(experts.residuals.shape))
        self.sweep_statistics, tally = sweep(experts, gate, state.assignment, gumbel)
        moved, evaluations = tally / len(joint.data)
        return row | {"moved": moved, "evaluations": evaluations}

    def _update_variances(self) -> float:
        """Return the share of experts whose variances changed."""
        joint, state, warming_up = self._joint, self._state, len(self.statistics) < self._warm_until
        if warming_up or self.settings.after_warmup == "optimise":
            state.variances = variances.maximise(joint, state, self.sweep_statistics, self.settings.update)
            return 1.0
        if self.settings.after_warmup == "freeze" or not joint.learned.any():
            return 0.0
        state.variances, accepted = variances.resample(joint, state, self.sweep_statistics, self.rng)
        return accepted

    def _draw_coefficients(self) -> None:
        if len(self._state.coefficients):
            self._state.coefficients = coefficients.conditional(self._joint, self._state).draw(self.rng)

    def _draw_noise_factors(self) -> None:
        joint, state = self._joint, self._state
        if joint.scale_mixture:
            noise = draw_noise(joint.expert_state(state), state.assignment, self.rng.standard_normal(len(joint.data)))
            scales = np.sqrt(state.variances[state.assignment, -1])
            state.noise_factors = joint.scale_mixture.update(noise / scales, self.rng)

    def _draw_gate(self) -> None:
        self._gate_sites = self._joint.gate.draw(self._gate_sites, self._state.assignment, self.rng)

    def _swap(self, experts: ExpertState, gate: Scorer) -> float:
        """Offer swaps on runs within groups, chosen without looking at the state. Return the share accepted."""
        joint, rng, frames = self._joint, self.rng, len(self._joint.data)
        count = self.model.experts.swaps_per_sweep(frames)
        anchor = rng.integers(frames, size=count)
        before, after = rng.geometric(rng.choice(RUN_ENDINGS, count), (2, count))
        group_bounds = np.r_[np.flatnonzero(~joint.data.links), frames]
        group = np.searchsorted(group_bounds, anchor, side="right") - 1
        start = np.maximum(group_bounds[group], anchor + 1 - before)
        stop = np.minimum(group_bounds[group + 1], anchor + after)
        runs = np.column_stack([start, stop, anchor, rng.integers(1, joint.count, count)])
        return swap_runs(experts, gate, self._state.assignment, runs, -rng.standard_exponential(count)) / count

    def _split(self, experts: ExpertState, gate: Scorer) -> int:
        """Offer splits and merges. Return the number accepted."""
        rng, frames, accepted = self.rng, len(self._joint.data), 0
        for _ in range(rng.poisson(min(SPLIT_FRAMES / frames, MOST_SPLITS))):
            shuffled, uniform, threshold = rng.permutation(frames), rng.random(frames), -rng.exponential()
            accepted += split_or_merge(experts, gate, self._state.assignment, shuffled, uniform, threshold)
        return accepted

    def _start_on(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Start:
        joint = Joint.checked(self.model, Data.of(X, y, groups, self.model.columns))
        return Start(joint, np.random.default_rng(int(torch.randint(2**62, ()))))

    def _begin(self) -> None:
        joint = self._joint
        self._state = joint.initial_state(first_assignment(joint, self.rng))
        self._draw_coefficients()
        self._gate_sites = joint.gate.first_sites(self.rng)
        self._draw_gate()
        self.sweep_statistics = joint.weigh(self._state)

    def _params(self) -> Sites:
        sites = self.model.inferred(self._joint.sites(self._state) | self._gate_sites)
        return {name: torch.tensor(value, dtype=torch.float64) for name, value in sites.items()}

"""One chain's updates of a MixtureModel, whose residual GPs are integrated out."""

from collections.abc import Mapping

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.inference.conjugate import coefficients, variances
from mgpvol.inference.conjugate.expert_state import ExpertState
from mgpvol.inference.conjugate.noise import draw_noise
from mgpvol.inference.conjugate.statistics import SweepStatistics
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.inference.gibbs.moves import split_or_merge, swap_runs
from mgpvol.inference.gibbs.sweep import sweep
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.start import first_assignment
from mgpvol.mixture.gates.sampler import Scorer
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import SiteArrays

SPLIT_FRAMES = 500  # A sweep deals about this many frames in splits and merges, which seldom succeed on more,
MOST_SPLITS = 0.5  # and makes at most this many offers on average.
RUN_ENDINGS = np.array([0.3, 0.03])  # The chance that a swapped run ends at each frame: after a few, or most of a note.


def check_sampled(model: MixtureModel, settings: EngineSettings) -> None:
    """Refuse to sample variances that have no prior."""
    priors = model.experts.weights, model.likelihood.noise_prior
    if settings.after_warmup == "sample" and any(prior.learned and not prior.spread for prior in priors):
        raise InputError('sampling the weights needs a prior; set weight_spread, or after_warmup="freeze"')


class CollapsedUpdates:
    """The kernel weights, the coefficients, the assignments and the gate, in turn."""

    def __init__(self, joint: Joint, settings: EngineSettings, rng: np.random.Generator) -> None:
        self._joint, self.settings, self.rng = joint, settings, rng
        self._group_bounds = np.r_[np.flatnonzero(~joint.data.links), len(joint.data)]

    def begin(self) -> None:
        """Start from the first assignments."""
        joint = self._joint
        self._state = joint.initial_state(first_assignment(joint, self.rng))
        self._draw_coefficients()
        self._gate_sites = joint.gate.first_sites(self.rng)
        self._draw_gate()
        self.sweep_statistics = joint.weigh(self._state)

    def restore(self, sites: SiteArrays, carried: Mapping[str, np.ndarray]) -> None:
        """Go on from these sites. What `carried` lacks is computed again."""
        self._state, self._gate_sites = self._joint.parted(sites)
        if "log_likelihood" in carried:
            self.sweep_statistics = SweepStatistics(*(carried[name] for name in SweepStatistics._fields))
        else:
            self.sweep_statistics = self._joint.weigh(self._state)

    def sites(self) -> SiteArrays:
        """Where the chain is."""
        return self._joint.model.inferred(self._joint.sites(self._state) | self._gate_sites)

    def carried(self) -> dict[str, np.ndarray]:
        """What else one sweep hands to the next."""
        return self.sweep_statistics._asdict()

    def sweep(self, warming_up: bool) -> dict[str, float]:
        """Update everything, and return the sampler's statistics."""
        for repeat in range(self.settings.thinning):
            row = self._sweep(warming_up)
            # A collapsed gate's parameters affect no other update, so they are drawn only to be kept.
            if repeat == self.settings.thinning - 1 or not self._joint.gate.collapsed:
                self._draw_gate()
        return row | {"lp": self._joint.log_density(self._state, self._gate_sites, self.sweep_statistics)}

    def _sweep(self, warming_up: bool) -> dict[str, float]:
        """Update the kernel weights, the coefficients and the assignments. Return the sampler's statistics."""
        joint, state = self._joint, self._state
        row = {"weight_acceptance": self._update_variances(warming_up)}
        self._draw_coefficients()
        experts = self._draw_noise_factors(joint.expert_state(state), warming_up)
        makes_large_moves = self.settings.large_moves and joint.count > 1
        if not (experts.has_kernels or makes_large_moves):  # Every assignment is about to be drawn afresh.
            self._gate_sites = joint.gate.draw_unassigned(self._gate_sites, experts.lone_log_fits(), self.rng)
        gate = joint.gate.scorer(self._gate_sites, state.assignment)
        if makes_large_moves:
            row |= {"swap_acceptance": self._swap(experts, gate), "splits_and_merges": self._split(experts, gate)}
        gumbel = -np.log(self.rng.standard_exponential(experts.residuals.shape))
        self.sweep_statistics, tally = sweep(experts, gate, state.assignment, gumbel)
        moved, evaluations = tally / len(joint.data)
        return row | {"moved": moved, "evaluations": evaluations}

    def _update_variances(self, warming_up: bool) -> float:
        """Return the share of experts whose variances changed."""
        joint, state = self._joint, self._state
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

    def _draw_noise_factors(self, experts: ExpertState, warming_up: bool) -> ExpertState:
        """Those of the noise GP and those of a scale mixture, each given the other and a draw of the noise.

        Return the experts with the new factors.
        """
        joint, state = self._joint, self._state
        if state.noise_coefficients is None and not joint.scale_mixture:
            return experts
        noise = draw_noise(experts, state.assignment, self.rng.standard_normal(len(joint.data)))
        noise /= np.sqrt(state.variances[state.assignment, -1])
        if state.noise_coefficients is not None:
            squares = noise**2 if state.noise_factors is None else noise**2 / state.noise_factors
            state.noise_coefficients = joint.noise_sampler.draw(state.noise_coefficients, squares, self.rng, warming_up)
        if joint.scale_mixture:
            state.noise_factors = joint.scale_mixture.update(noise / np.sqrt(joint.smooth_factors(state)), self.rng)
        return joint.expert_state(state, experts.residuals)

    def _draw_gate(self) -> None:
        self._gate_sites = self._joint.gate.draw(self._gate_sites, self._state.assignment, self.rng)

    def _swap(self, experts: ExpertState, gate: Scorer) -> float:
        """Offer swaps on runs within groups, chosen without looking at the state. Return the share accepted."""
        joint, rng, frames = self._joint, self.rng, len(self._joint.data)
        count = joint.model.experts.swaps_per_sweep(frames)
        anchor = rng.integers(frames, size=count)
        before, after = rng.geometric(RUN_ENDINGS[rng.integers(len(RUN_ENDINGS), size=count)], (2, count))
        group = np.searchsorted(self._group_bounds, anchor, side="right") - 1
        start = np.maximum(self._group_bounds[group], anchor + 1 - before)
        stop = np.minimum(self._group_bounds[group + 1], anchor + after)
        runs = np.column_stack([start, stop, anchor, rng.integers(1, joint.count, count)])
        return swap_runs(experts, gate, self._state.assignment, runs, -rng.standard_exponential(count)) / count

    def _split(self, experts: ExpertState, gate: Scorer) -> int:
        """Offer splits and merges. Return the number accepted."""
        rng, frames, accepted = self.rng, len(self._joint.data), 0
        for _ in range(rng.poisson(min(SPLIT_FRAMES / frames, MOST_SPLITS))):
            shuffled, uniform, threshold = rng.permutation(frames), rng.random(frames), -rng.exponential()
            accepted += split_or_merge(experts, gate, self._state.assignment, shuffled, uniform, threshold)
        return accepted

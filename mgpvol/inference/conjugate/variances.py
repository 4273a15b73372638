"""Updates of the experts' kernel weights a_m = w²ψ_m and noise η², which is one more weight, with K = I."""

from dataclasses import replace

import numpy as np

from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.inference.conjugate.statistics import SweepStatistics

SMALLEST_WEIGHT, SMALLEST_NOISE = 1e-12, 1e-6  # Floors that keep logs finite and covariances invertible.
PRIOR_REACH = 3  # Standard deviations. Maximising ignores the prior, but stays where sampling can take over.
LANGEVIN_STEP = 0.9  # In posterior standard deviations, at which most proposals are accepted.


def em_step(variances: np.ndarray, statistics: SweepStatistics, sizes: np.ndarray) -> np.ndarray:
    """a ← a + a² (vᵀKv − tr(C⁻¹K)) / T_r: equations 24 to 26, without the inverse of K."""
    return variances + variances**2 * (statistics.fit - statistics.trace) / np.maximum(sizes, 1)[:, None]


def multiplicative_step(variances: np.ndarray, statistics: SweepStatistics, sizes: np.ndarray) -> np.ndarray:
    """a ← a √(vᵀKv / tr(C⁻¹K)), which never lowers the likelihood either, and moves much further."""
    ratio = np.divide(statistics.fit, statistics.trace, out=np.ones_like(variances), where=statistics.trace > 0)
    return variances * np.sqrt(np.maximum(ratio, 0))


STEPS = {"em": em_step, "multiplicative": multiplicative_step}


def maximise(problem: Problem, state: State, statistics: SweepStatistics, update: str) -> np.ndarray:
    """The variances after one step up the likelihood, kept within the bulk of their prior if they have one."""
    sizes = np.bincount(state.assignment, minlength=problem.count)
    reach = np.exp(PRIOR_REACH * problem.spreads)
    lowest, highest = problem.floors + problem.medians / reach, problem.floors + problem.medians * reach
    stepped = STEPS[update](state.variances, statistics, sizes).clip(lowest, highest)
    floor = np.r_[np.full(problem.model.experts.kernel_count, SMALLEST_WEIGHT), SMALLEST_NOISE]
    return np.where(problem.learned, np.maximum(stepped, floor), state.variances)


def resample(
    problem: Problem, state: State, statistics: SweepStatistics, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """One Metropolis-adjusted Langevin step on each expert's log variances, and the share of experts that moved."""
    learned, floors = problem.learned, problem.floors
    precision = np.where(learned, problem.spreads**-2.0, 1)  # A fixed variance may have no prior, and needs none.

    def proposal_from(variances: np.ndarray, at: SweepStatistics) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the scale of the proposal for the logs of the variances above their floors."""
        # ½ a tr(C⁻¹K) is the row sum of the Fisher information, so steps scaled by it cannot overshoot.
        excess = variances - floors
        curvature = 0.5 * excess * np.maximum(at.trace, at.fit) + precision
        slope = 0.5 * excess * (at.fit - at.trace) - precision * np.log(excess / problem.medians)
        scale = LANGEVIN_STEP / np.sqrt(curvature)
        return np.log(excess) + 0.5 * scale**2 * slope, scale

    def log_flow(source: np.ndarray, at: SweepStatistics, scale: np.ndarray, standard: np.ndarray) -> np.ndarray:
        """For each expert, the log density of being at the source and proposing a step of so many scales."""
        jump = np.log((source - floors) / scale) - 0.5 * standard**2
        return at.log_likelihood + problem.log_variance_prior(source) + jump[:, learned].sum(axis=1)

    centre, scale = proposal_from(state.variances, statistics)
    forward = rng.standard_normal(scale.shape)
    proposed = np.where(learned, floors + np.exp(centre + scale * forward), state.variances)
    there = problem.weigh(replace(state, variances=proposed))
    centre_there, scale_there = proposal_from(proposed, there)
    back = (np.log(state.variances - floors) - centre_there) / scale_there
    gain = log_flow(proposed, there, scale_there, back) - log_flow(state.variances, statistics, scale, forward)
    accepted = gain > -rng.standard_exponential(len(gain))
    return np.where(accepted[:, None], proposed, state.variances), float(accepted.mean())

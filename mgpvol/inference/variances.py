"""Updates of the experts' kernel weights a_m = w²ψ_m and noise η², which is one more weight, with K = I."""

from dataclasses import replace

import numpy as np

from mgpvol.inference.problem import Problem, State
from mgpvol.inference.sweep import Evidence

SMALLEST_WEIGHT, SMALLEST_NOISE = 1e-12, 1e-6
LANGEVIN_STEP = 0.9


def em_step(variances: np.ndarray, evidence: Evidence, sizes: np.ndarray) -> np.ndarray:
    """a ← a + a² (vᵀKv − tr(C⁻¹K)) / T_r: equations 24 to 26, without the inverse of K."""
    return variances + variances**2 * (evidence.fit - evidence.trace) / np.maximum(sizes, 1)[:, None]


def multiplicative_step(variances: np.ndarray, evidence: Evidence, sizes: np.ndarray) -> np.ndarray:
    """a ← a √(vᵀKv / tr(C⁻¹K)), which never lowers the likelihood either, and moves much further."""
    ratio = np.divide(evidence.fit, evidence.trace, out=np.ones_like(variances), where=evidence.trace > 0)
    return variances * np.sqrt(np.maximum(ratio, 0))


STEPS = {"em": em_step, "multiplicative": multiplicative_step}


def maximise(problem: Problem, state: State, evidence: Evidence, update: str) -> np.ndarray:
    """The variances after one step up the likelihood, kept within the bulk of their prior if they have one."""
    settings = problem.settings
    sizes = np.bincount(state.assignment, minlength=settings.slots)
    stepped = STEPS[update](state.variances, evidence, sizes)
    if settings.weight_spread is not None:
        reach = np.exp(3 * settings.weight_spread)
        stepped = np.clip(stepped, settings.initial_variances / reach, settings.initial_variances * reach)
    floor = np.r_[np.full(settings.kernel_count, SMALLEST_WEIGHT), SMALLEST_NOISE]
    return np.where(problem.learned, np.maximum(stepped, floor), state.variances)


def resample(problem: Problem, state: State, evidence: Evidence, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """One Metropolis-adjusted Langevin step on each expert's log variances, and the share of experts that moved."""
    learned, spread, median = problem.learned, problem.settings.weight_spread, problem.settings.initial_variances
    assert spread is not None

    def proposal_from(variances: np.ndarray, at: Evidence) -> tuple[np.ndarray, np.ndarray]:
        # ½ a tr(C⁻¹K) is the row sum of the Fisher information, so steps scaled by it cannot overshoot.
        curvature = 0.5 * variances * np.maximum(at.trace, at.fit) + spread**-2
        slope = 0.5 * variances * (at.fit - at.trace) - np.log(variances / median) / spread**2
        scale = LANGEVIN_STEP / np.sqrt(curvature)
        return np.log(variances) + 0.5 * scale**2 * slope, scale

    def log_flow(source: np.ndarray, at: Evidence, destination: np.ndarray) -> np.ndarray:
        centre, scale = proposal_from(source, at)
        jump = np.log(source) - np.log(scale) - 0.5 * ((np.log(destination) - centre) / scale) ** 2
        return at.log_likelihood + problem.log_variance_prior(source) + jump[:, learned].sum(axis=1)

    centre, scale = proposal_from(state.variances, evidence)
    proposed = np.where(learned, np.exp(centre + scale * rng.standard_normal(scale.shape)), state.variances)
    there = problem.weigh(replace(state, variances=proposed))
    gain = log_flow(proposed, there, state.variances) - log_flow(state.variances, evidence, proposed)
    accepted = gain > -rng.standard_exponential(len(gain))
    return np.where(accepted[:, None], proposed, state.variances), float(accepted.mean())

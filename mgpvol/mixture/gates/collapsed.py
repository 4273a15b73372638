"""Gibbs sampling under the Normal-Wishart gate, with its shares, means and precisions integrated out.

With a = (1, x) for whitened x, and S_r = diag(β0, I) + Σ a aᵀ over an expert's frames, the Normal-Wishart evidence
depends on the inputs through log|S_r| alone: log p(x, z) = Σ_r [by_size[T_r] − ½(ν0 + T_r) log|S_r|] + by_occupied.
"""

from typing import NamedTuple

import numpy as np
from pyro import poutine
from scipy.special import multigammaln

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.mixture.gates.sampler import NO_EXPERT, GateSampler
from mgpvol.mixture.gates.urn import Urn
from mgpvol.mixture.gates.wishart import NormalWishart
from mgpvol.mixture.sites import SiteArrays, as_tensors, private_pyro


class Constants(NamedTuple):
    """What stays the same throughout a fit."""

    inputs: np.ndarray  # a, as (frames, 1 + D)
    links: np.ndarray  # Whether a frame follows another of its group.
    by_size: np.ndarray
    by_occupied: np.ndarray
    freedom: float  # ν0
    stickiness: float


class CollapsedScorer(NamedTuple):
    """A `Scorer` that keeps each expert's T_r, S_r⁻¹ and log|S_r| current as frames move."""

    constants: Constants
    size: np.ndarray
    inverse: np.ndarray
    log_determinant: np.ndarray
    scratch: np.ndarray

    def score_experts(self, assignment: np.ndarray, frame: int, own: int, scores: np.ndarray) -> None:
        """Equation 19, a Student-t, with a bonus for the neighbours' experts."""
        constants = self.constants
        occupied = _occupied(self.size) - (own != NO_EXPERT and self.size[own] == 1)
        first_empty = NO_EXPERT
        for r in range(len(scores)):
            if self.size[r] == 0 and first_empty != NO_EXPERT:  # Empty experts are all alike, and often the majority.
                scores[r] = scores[first_empty]
                continue
            if self.size[r] == 0:
                first_empty = r
            leverage, others = _leverage(self.inverse, r, constants.inputs, frame), self.size[r] - (r == own)
            if r == own:
                change = (constants.freedom + others) * np.log(1 - leverage)
            else:
                change = -(constants.freedom + others + 1) * np.log(1 + leverage)
            growth = constants.by_size[others + 1] - constants.by_size[others]
            scores[r] = growth + 0.5 * (change - self.log_determinant[r])
            if others == 0:
                scores[r] += constants.by_occupied[occupied + 1] - constants.by_occupied[occupied]
        if own == NO_EXPERT:  # Frames are being dealt out afresh, so the neighbours' experts mean nothing.
            return
        if constants.links[frame]:
            scores[assignment[frame - 1]] += constants.stickiness
        if frame + 1 < len(assignment) and constants.links[frame + 1]:
            scores[assignment[frame + 1]] += constants.stickiness

    def count_frame(self, frame: int, expert: int, sign: int) -> None:
        """By the Sherman-Morrison formula."""
        inputs, inverse, projected = self.constants.inputs, self.inverse, self.scratch
        width, ratio = inputs.shape[1], 1.0
        for i in range(width):
            projected[i] = 0.0
            for j in range(width):
                projected[i] += inverse[expert, i, j] * inputs[frame, j]
            ratio += sign * projected[i] * inputs[frame, i]
        for i in range(width):
            for j in range(width):
                inverse[expert, i, j] -= sign / ratio * projected[i] * projected[j]
        self.log_determinant[expert] += np.log(ratio)
        self.size[expert] += sign

    def log_joint(self, assignment: np.ndarray, start: int, stop: int) -> float:
        """log p(x, z), with the stickiness of only those links that touch the frames from start to stop."""
        constants = self.constants
        total = constants.by_occupied[_occupied(self.size)]
        for r, count in enumerate(self.size):
            total += constants.by_size[count] - 0.5 * (constants.freedom + count) * self.log_determinant[r]
        agreeing = 0
        for t in range(max(start, 1), min(stop + 1, len(assignment))):
            agreeing += constants.links[t] and assignment[t] == assignment[t - 1]
        return total + constants.stickiness * agreeing

    def clone(self) -> CollapsedScorer:
        size, inverse, log_determinant = self.size.copy(), self.inverse.copy(), self.log_determinant.copy()
        return CollapsedScorer(self.constants, size, inverse, log_determinant, self.scratch)


class CollapsedSampler(GateSampler):
    """The Normal-Wishart gate on one data set. Its parameters are drawn only to be reported and to predict."""

    collapsed = True

    def __init__(self, prior: NormalWishart, urn: Urn, stickiness: float, x: np.ndarray, links: np.ndarray) -> None:
        self.prior, self.experts = prior, urn.experts
        self._root = np.linalg.cholesky(prior.scatter)
        whitened = np.linalg.solve(self._root, (x - prior.mean).T).T
        inputs = np.ascontiguousarray(np.c_[np.ones(len(x)), whitened])
        self._prior_moments = np.diag(np.r_[prior.strength, np.ones(x.shape[1])])
        by_size, by_occupied = urn.tables(len(x))
        by_size += self._evidence_by_size(*x.shape)
        self._constants = Constants(inputs, links, by_size, by_occupied, float(prior.freedom), float(stickiness))

    def posterior(self, assignment: np.ndarray) -> NormalWishart:
        """Each expert's p(μ, Λ | its frames)."""
        moments, root = _moments(self._constants.inputs, assignment, self.experts), self._root
        return self.prior.updated(moments[:, 0, 0], moments[:, 0, 1:] @ root.T, root @ moments[:, 1:, 1:] @ root.T)

    def first_sites(self, rng: np.random.Generator) -> SiteArrays:
        return {}

    def draw(self, sites: SiteArrays, assignment: np.ndarray, rng: np.random.Generator) -> SiteArrays:
        return self.posterior(assignment).draw(rng)

    def scorer(self, sites: SiteArrays, assignment: np.ndarray) -> CollapsedScorer:
        S = self._prior_moments + _moments(self._constants.inputs, assignment, self.experts)
        sizes = np.bincount(assignment, minlength=self.experts)
        return CollapsedScorer(self._constants, sizes, np.linalg.inv(S), np.linalg.slogdet(S)[1], np.empty(S.shape[1]))

    def log_prior(self, sites: SiteArrays) -> float:
        return 0.0

    def log_conditional(self, sites: SiteArrays, assignment: np.ndarray) -> float:
        with private_pyro():
            conditioned = poutine.condition(self.posterior(assignment).sample, as_tensors(sites))
            return float(poutine.trace(conditioned).get_trace(self.experts).log_prob_sum())

    def _evidence_by_size(self, frames: int, D: int) -> np.ndarray:
        """The part of an expert's log evidence that depends only on how many frames it has."""
        prior, sizes = self.prior, np.arange(frames + 1)
        strength, freedom = prior.strength + sizes, prior.freedom + sizes
        # |S| is the strength times the determinant of the scatter, hence the power of the strength here.
        evidence = multigammaln(freedom / 2, D) + (freedom - D) / 2 * np.log(strength)
        evidence -= multigammaln(prior.freedom / 2, D) - D / 2 * np.log(prior.strength)
        return evidence - sizes * (D / 2 * np.log(np.pi) + np.log(self._root.diagonal()).sum())


@compiled
def _moments(inputs: np.ndarray, assignment: np.ndarray, experts: int) -> np.ndarray:
    """Σ a aᵀ for each expert."""
    width = inputs.shape[1]
    total = np.zeros((experts, width, width))
    for t in range(len(inputs)):
        for i in range(width):
            for j in range(width):
                total[assignment[t], i, j] += inputs[t, i] * inputs[t, j]
    return total


@compiled_leaf
def _leverage(inverse: np.ndarray, r: int, inputs: np.ndarray, frame: int) -> float:
    """aᵀS_r⁻¹a, from the lower triangle."""
    total = 0.0
    for i in range(inputs.shape[1]):
        row = 0.5 * inverse[r, i, i] * inputs[frame, i]
        for j in range(i):
            row += inverse[r, i, j] * inputs[frame, j]
        total += 2 * row * inputs[frame, i]
    return total


@compiled_leaf
def _occupied(sizes: np.ndarray) -> int:
    total = 0
    for size in sizes:
        total += size > 0
    return total

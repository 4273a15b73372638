"""How Gibbs sampling sees a gate: through a sampler in Python, and a scorer in the compiled loops."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch
from pyro import poutine

from mgpvol.backbone.compiled import compiled, compiled_method, inlined
from mgpvol.mixture.sites import SiteArrays, as_arrays, as_tensors, private_pyro

NO_EXPERT = -1


class Scorer(Protocol):
    """The gate's log probabilities while frames change expert. It is a NamedTuple whose methods numba compiles."""

    def score_experts(self, assignment: np.ndarray, frame: int, own: int, scores: np.ndarray) -> None:
        """Fill `scores` with log p(the frame's expert | the other frames'). `own` now holds it, or is NO_EXPERT."""

    def count_frame(self, frame: int, expert: int, sign: int) -> None:
        """Note that the frame has joined the expert (sign 1) or left it (sign −1)."""

    def log_joint(self, assignment: np.ndarray, start: int, stop: int) -> float:
        """log p(z), less any terms that do not depend on the frames from start to stop."""

    def clone(self) -> Self:
        """A scorer on which a move can be tried without changing this one."""


compiled_method(Scorer.score_experts)
compiled_method(Scorer.count_frame)
compiled_method(Scorer.log_joint)
compiled_method(Scorer.clone, makes_arrays=True)


class FixedScorer(NamedTuple):
    """The scorer of a gate whose parameters stay as they are during a sweep."""

    log_probabilities: np.ndarray  # (frames, experts)

    def score_experts(self, assignment: np.ndarray, frame: int, own: int, scores: np.ndarray) -> None:
        for r in range(len(scores)):
            scores[r] = self.log_probabilities[frame, r]

    def count_frame(self, frame: int, expert: int, sign: int) -> None:
        """Frames are independent, so there is nothing to count."""

    def log_joint(self, assignment: np.ndarray, start: int, stop: int) -> float:
        total = 0.0
        for t in range(start, stop):
            total += self.log_probabilities[t, assignment[t]]
        return total

    def clone(self) -> FixedScorer:
        return self


@inlined
def move_frame(scorer: Scorer, frame: int, source: int, destination: int) -> None:
    """Note that the frame has left one expert for another."""
    scorer.count_frame(frame, source, -1)
    scorer.count_frame(frame, destination, 1)


@compiled
def log_joint_of(scorer: Scorer, assignment: np.ndarray) -> float:
    """log p(z). Called from Python, the scorer's own method would not be compiled."""
    return scorer.log_joint(assignment, 0, len(assignment))


class GateSampler:
    """A gate on one data set, whose parameters are redrawn by its own `update`. Chains share it, and only read it."""

    collapsed = False  # Whether the scorer integrates the parameters out.

    def __init__(self, gate: Any, x: np.ndarray, experts: int) -> None:
        self.gate, self.x, self.experts = gate, x, experts

    def first_sites(self, rng: np.random.Generator) -> SiteArrays:
        """Parameters to start from: a draw from the prior."""
        with private_pyro(int(rng.integers(2**62))):
            return as_arrays(self.gate.sample(self.experts, torch.from_numpy(self.x)))

    def draw(self, sites: SiteArrays, assignment: np.ndarray, rng: np.random.Generator) -> SiteArrays:
        """New parameters, given each frame's expert."""
        return {name: np.asarray(value) for name, value in self.gate.update(sites, self.x, assignment, rng).items()}

    def draw_unassigned(self, sites: SiteArrays, log_fits: np.ndarray, rng: np.random.Generator) -> SiteArrays:
        """The same with the assignments summed out, if the gate has such a move.

        `log_fits` is each expert's log density of each y, as (frames, experts), where frames are independent.
        """
        return sites

    def scorer(self, sites: SiteArrays, assignment: np.ndarray) -> Scorer:
        """The scorer for a sweep that starts at this state."""
        logits = self.gate.logits(as_tensors(sites), torch.from_numpy(self.x)).double()
        return FixedScorer(logits.log_softmax(-1).expand(len(self.x), -1).contiguous().numpy())

    def log_prior(self, sites: SiteArrays) -> float:
        """The log prior of the parameters that the scorer holds fixed."""
        with private_pyro():
            conditioned = poutine.condition(self.gate.sample, as_tensors(sites))
            return float(poutine.trace(conditioned).get_trace(self.experts, torch.from_numpy(self.x)).log_prob_sum())

    def log_conditional(self, sites: SiteArrays, assignment: np.ndarray) -> float:
        """The log density, given the assignments, of the parameters that the scorer integrates out."""
        return 0.0

"""The two presets for singing: which columns the model sees, and the values of its settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Term
from mgpvol.mixture.kernels import rbf
from mgpvol.mixture.model import TREND_SPREAD
from mgpvol.mixture.settings import DESCRIBING
from mgpvol.regression.presets import PAPER
from mgpvol.singing.contexts import PAPER_CONTEXTS
from mgpvol.singing.targets.base import Target
from mgpvol.singing.terms import extra_terms, listed_terms, term_name, trend_columns

# Settings that only a mixture of `Experts` has. Any of them chooses that in place of states.
OF_EXPERTS = {
    *DESCRIBING["gate"], *DESCRIBING["experts"], "gate", "likelihood", "noise", "learn_noise", "weight_spread",
    "update", "after_warmup", "large_moves",
} - {"stickiness", "trend", "extra_terms", "expert_terms"}  # fmt: skip
MOST_STATES = 8  # Each has a gate of its own, whose cost grows with the square of their number.
CONSERVATIVE = 4  # The tables' variances are this much below what the evidence gives, where empirical Bayes starts.

PAPER_POSITION_SECONDS = np.geomspace(0.005, 0.5, 10)
PAPER_SEMITONES, PAPER_SECONDS = 1.0, 0.1  # The lengthscales of its contexts are 1, 2 and 3 times these.

Contexts = int | Sequence[str]


@dataclass(frozen=True)
class Preset:
    """`columns` names the columns of X, position first."""

    columns: tuple[str, ...]
    settings: dict[str, Any]


@dataclass(frozen=True)
class Material:
    """What a preset may depend on."""

    target: Target
    extras: Mapping[str, float] = field(default_factory=dict)
    """The standard deviation of each extra column of the scores."""
    contexts: Contexts = 3
    """The choice among the paper's inputs."""


def paper_preset(material: Material) -> Preset:
    """The published model."""
    known, chosen = PAPER_CONTEXTS[7], material.contexts
    names = PAPER_CONTEXTS.get(chosen) if isinstance(chosen, int) else ("position", *chosen)
    if not names or not set(names) <= set(known):
        raise InputError(f"contexts={chosen!r}: choose 3, 7, or a list of some of {', '.join(known[1:])}")
    units = np.array([PAPER_SEMITONES if name.startswith("pitch") else PAPER_SECONDS for name in names[1:]])
    kernels = {
        "position_kernels": tuple(map(rbf, PAPER_POSITION_SECONDS)),
        "context_kernels": tuple(rbf(*multiple * units) for multiple in (1, 2, 3) if len(units)),
    }
    return Preset(names, PAPER | kernels)


def default_preset(material: Material) -> Preset:
    """The default's terms, for experts that are not states: a shared trend, and a per-note residual GP."""
    target = material.target
    variances = {term_name(row): CONSERVATIVE * trend**2 for row, (trend, *_) in target.sizes.items() if trend}
    terms = [term for term in listed_terms(target.sizes, target.novelty) if term.name in variances]
    trend = [replace(term, variance=variances[term.name]) for term in terms]
    settings = {
        "experts": 2,
        "gate_columns": (TREND_SPREAD,),
        "position_kernels": target.residual_kernels(),
        "signal": 0.5,
        # Real contours are smoother than this. The floor lets frames change expert.
        "noise": 0.12,
        "trend": (Term("level", variance=0.01), *trend, *extra_terms(material.extras)),
        "expert_terms": (Term("level", variance=0.1),),
        "sweeps": 100,
    }
    return Preset(trend_columns(material.extras), settings)


def wants_states(preset: str, settings: Mapping[str, Any]) -> bool:
    """Whether the experts are states of the voice, as they are unless the settings ask for others."""
    count = settings.get("experts", 1)
    is_count = isinstance(count, int | np.integer) and int(count) <= MOST_STATES
    return preset == "default" and is_count and not OF_EXPERTS & settings.keys()


PRESETS: dict[str, Callable[[Material], Preset]] = {"default": default_preset, "paper": paper_preset}

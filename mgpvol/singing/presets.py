"""The two presets for singing: which columns the model sees, and the values of its settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Term
from mgpvol.mixture.kernels import rbf
from mgpvol.mixture.model import TREND_SPREAD
from mgpvol.regression.presets import PAPER
from mgpvol.singing.contexts import PAPER_CONTEXTS
from mgpvol.singing.targets.base import Target
from mgpvol.singing.terms import CORPUS_TREND, TREND, trend_columns, trend_terms

# With fewer frames, further experts gain under 1%, and chains stop agreeing on how many of them are in use.
MANY_EXPERTS_FRAMES = 10_000
CORPUS_FRAMES = 20_000  # From here on, the corpus's terms pay.
MINUTE_FRAMES, MOST_MINUTES = 4000, 16  # The frames inside notes in a minute of takes, and the largest corpus tried.

PAPER_POSITION_SECONDS = np.geomspace(0.005, 0.5, 10)
PAPER_SEMITONES, PAPER_SECONDS = 1.0, 0.1  # The lengthscales of its contexts are 1, 2 and 3 times these.

Contexts = int | Sequence[str]


@dataclass(frozen=True)
class Preset:
    """`columns` names the columns of X, position first. `band` scales the predictive spread."""

    columns: tuple[str, ...]
    settings: dict[str, Any]
    band: float = 1.0


@dataclass(frozen=True)
class Material:
    """What a preset may depend on."""

    target: Target
    frames: int
    extras: Mapping[str, float] = field(default_factory=dict)
    """The standard deviation of each extra column of the scores."""
    contexts: Contexts = 3
    """The choice among the paper's inputs."""
    counted_experts: bool = True
    """False where a Dirichlet process decides."""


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
    """A shared trend, a per-note residual GP, and experts that are kinds of frame. Cross-validation set the values."""
    if material.contexts != 3:
        raise InputError(f'contexts={material.contexts!r} is a choice of the paper\'s; use preset="paper" with it')
    target, many = material.target, material.frames > MANY_EXPERTS_FRAMES
    tables = [TREND, CORPUS_TREND if material.frames > CORPUS_FRAMES else {}, target.crossings]
    minutes = float(np.clip(material.frames / MINUTE_FRAMES, 1, MOST_MINUTES))
    settings = {
        "experts": 6 if many else 2,
        # Left to themselves, most experts empty.
        "concentration": material.frames / 15 if many and material.counted_experts else 1.0,
        "gate_columns": (TREND_SPREAD,),
        "position_kernels": target.residual_kernels(),
        "signal": 0.5,
        # Real contours are smoother than this. The floor lets frames change expert, and covers for a trend that is
        # too sure of itself on little data.
        "noise": 0.14 / minutes**0.5,
        "trend": trend_terms(tables, material.extras, target.novelty),
        "expert_terms": (Term("level", variance=0.1),),
        "sweeps": round(130 / minutes**0.53),
    }
    # With a corpus, the spread overstates what is left once a song is put at its median.
    return Preset(trend_columns(material.extras), settings, band=1.03 * minutes**-0.03)


PRESETS: dict[str, Callable[[Material], Preset]] = {"default": default_preset, "paper": paper_preset}

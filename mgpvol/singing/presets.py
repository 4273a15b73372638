"""The two presets for singing: which columns the model sees, and the values of its settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.inference.first_stage import TREND_SPREAD
from mgpvol.mixture.basis import Term
from mgpvol.mixture.kernels import rbf
from mgpvol.regression.presets import PAPER
from mgpvol.singing.context import PAPER_CONTEXTS
from mgpvol.singing.motion import vibrato
from mgpvol.singing.trend import CORPUS_TREND, PITCH_TREND, TREND, trend_terms

# With fewer frames, further experts gain under 1%, and chains stop agreeing on how many of them are in use.
MANY_EXPERTS_FRAMES = 10_000
CORPUS_FRAMES = 20_000
TAKE_LENGTHSCALES = (0.5, 0.055, 0.019)
VIBRATO_HERTZ = 5.5

Contexts = int | Sequence[str]


@dataclass(frozen=True)
class Preset:
    """`columns` names the columns of X, position first. `settings` are for GPMixture. `band` scales the
    predictive spread."""

    columns: tuple[str, ...]
    settings: dict[str, Any]
    band: float = 1.0


@dataclass(frozen=True)
class Material:
    """What a preset may depend on: the frames to fit, the spread of each extra column, and the paper's choice."""

    frames: int
    quantity: str = "db"
    extras: Mapping[str, float] = field(default_factory=dict)
    contexts: Contexts = 3
    counted_experts: bool = True  # False where a Dirichlet process decides.


def paper_preset(material: Material) -> Preset:
    known, chosen = PAPER_CONTEXTS[7], material.contexts
    names = PAPER_CONTEXTS.get(chosen) if isinstance(chosen, int) else ("position", *chosen)
    if not names or not set(names) <= set(known):
        raise InputError(f"contexts={chosen!r}: choose 3, 7, or a list of some of {', '.join(known[1:])}")
    units = np.array([1.0 if name.startswith("pitch") else 0.1 for name in names[1:]])  # Semitones and seconds.
    kernels = {
        "position_kernels": tuple(rbf(seconds) for seconds in np.geomspace(0.005, 0.5, 10)),
        "context_kernels": tuple(rbf(*multiple * units) for multiple in (1, 2, 3) if len(units)),
    }
    return Preset(names, PAPER | kernels)


def default_preset(material: Material) -> Preset:
    if material.contexts != 3:
        raise InputError(f'contexts={material.contexts!r} is a choice of the paper\'s; use preset="paper" with it')
    many = material.frames > MANY_EXPERTS_FRAMES
    corpus, pitch = material.frames > CORPUS_FRAMES, material.quantity == "cents"
    tables = [TREND] + [CORPUS_TREND] * corpus + [PITCH_TREND] * pitch
    columns, trend = trend_terms(tables, material.extras, novelty=0.05 if pitch else 0.5)
    size = float(np.clip(material.frames / 4000, 1, 16))  # Roughly, minutes of singing.
    settings = {
        "experts": 6 if many else 2,
        # Left to themselves, most experts empty.
        "concentration": material.frames / 15 if many and material.counted_experts else 1.0,
        "gate_columns": (TREND_SPREAD,),
        "position_kernels": (*map(rbf, TAKE_LENGTHSCALES), *[vibrato(VIBRATO_HERTZ)] * pitch),
        "signal": 0.5,
        # Real contours are smoother than this. The floor lets frames change expert, and covers for a trend that is
        # too sure of itself on little data.
        "noise": 0.14 / size**0.5,
        "trend": trend,
        "expert_terms": (Term("level", variance=0.1),),
        "sweeps": round(130 / size**0.53),
    }
    # With a corpus, the spread overstates what is left once a song is put at its median.
    return Preset(columns, settings, band=1.03 * size**-0.03)


PRESETS: dict[str, Callable[[Material], Preset]] = {"default": default_preset, "paper": paper_preset}

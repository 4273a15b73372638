"""The two presets for singing: which columns the model sees, and the values of its settings."""

from collections.abc import Callable, Mapping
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
    contexts: int = 3
    counted_experts: bool = True  # False where a Dirichlet process decides.


def paper_preset(material: Material) -> Preset:
    if material.contexts not in PAPER_CONTEXTS:
        raise InputError(f"contexts={material.contexts!r}: choose 3 or 7")
    pairs = material.contexts // 2
    kernels = {
        "position_kernels": tuple(rbf(seconds) for seconds in np.geomspace(0.005, 0.5, 10)),
        "context_kernels": tuple(rbf(*[semitones, semitones / 10] * pairs) for semitones in (1.0, 2.0, 3.0)),
    }
    return Preset(PAPER_CONTEXTS[material.contexts], PAPER | kernels)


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

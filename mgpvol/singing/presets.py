"""The two presets for singing: which columns the model sees, and the values of its settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError
from mgpvol.inference.first_stage import TREND_SPREAD, TREND_VALUE
from mgpvol.mixture.basis import Factor, Term
from mgpvol.mixture.kernels import linear, rbf
from mgpvol.regression.presets import PAPER
from mgpvol.singing.context import PAPER_CONTEXTS, extra_contexts
from mgpvol.singing.phonetics import CONSONANT_FEATURES, DEPTH, VOWEL_FEATURES

# For each shape in time, the contexts that it is crossed with, and the variance that each term starts from.
TREND: dict[str, dict[str, float]] = {
    "level": {
        "": 0.01, "relative_pitch": 0.3, "pitch": 0.01, "register": 0.01, "log_length": 0.003, "pace": 0.003,
        "phrase_since": 0.01, "phrase_until": 0.003, "step_from": 0.003, "step_to": 0.003, "vowel": 0.04,
        "vowel rough_pitch": 0.003, "opening": 0.003,
    },
    "onset": {
        "": 0.003, "opening": 0.01, "opening_depth": 0.1, "rest_before": 0.01, "rough_step_from": 0.01, "vowel": 0.01,
        "vowel_before": 0.003, "opening_depth rough_log_length": 0.01,
    },
    "offset": {
        "": 0.003, "closing": 0.1, "closing_depth": 0.5, "rest_after": 0.01, "rough_step_to": 0.01, "vowel": 0.01,
        "vowel_after": 0.01, "closing_depth rough_log_length": 0.03, "closing_depth rough_pace": 0.03, "coda_depth": 0.03,
    },
    "since": {"": 0.01, "rest_before": 0.01},
    "until": {"": 0.01, "rest_after": 0.1, "rest_after rough_log_length": 0.01},
    "progress": {"": 0.03, "rough_log_length": 0.01, "rest_after": 0.03, "closing_depth": 0.1},
}  # fmt: skip
# These pay only with a corpus to learn from.
CORPUS_FRAMES = 20_000
CORPUS_TREND: dict[str, dict[str, float]] = {
    "onset": {"opening_depth vowel": 0.01, "opening_depth rest_before": 0.01},
    "offset": {
        "closing_depth rough_relative_pitch": 0.1,
        "closing_depth vowel": 0.03,
        "closing_depth vowel_after": 0.03,
    },
    "progress": {"vowel": 0.01},
}
# Beyond the training range of these, the band widens by this much variance.
NOVELTY = {"pitch": 0.5, "log_length": 0.5, "pace": 0.5}
LENGTHSCALES = {
    "pitch": 6.0, "relative_pitch": 12.0, "register": 6.0, "log_length": 1.0, "pace": 0.7, "phrase_since": 1.0,
    "phrase_until": 1.0, "step_from": 1.0, "step_to": 1.0,
}  # fmt: skip

ROUGH = ("pitch", "relative_pitch", "log_length", "pace", "step_from", "step_to")


@dataclass(frozen=True)
class Preset:
    """`columns` names the columns of X, position first. `settings` are for GPMixture."""

    columns: tuple[str, ...]
    settings: dict[str, Any]


@dataclass(frozen=True)
class Material:
    """What a preset may depend on: the frames to fit, the spread of each extra column, and the paper's choice."""

    frames: int
    quantity: str = "db"
    extras: Mapping[str, float] = field(default_factory=dict)
    contexts: int = 3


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
    columns = ["position", "since", "until"]

    def factor(kernel: Kernel, *names: str, **options: Any) -> Factor:
        columns.extend(name for name in names if name not in columns)
        return Factor(kernel, tuple(map(columns.index, names)), **options)

    shapes = {
        "level": None,
        "onset": factor(rbf(0.4, columns=[0]) * linear(columns=[1]), "since", "near_onset", tolerance=0.005),
        "offset": factor(rbf(0.28, columns=[0]) * linear(columns=[1]), "until", "near_offset", tolerance=0.005),
        "since": factor(rbf(1.0), "since"),
        "until": factor(rbf(0.6), "until"),
        "progress": factor(rbf(0.3), "progress"),
    }
    contexts = {name: factor(rbf(lengthscale), name, tolerance=0.005) for name, lengthscale in LENGTHSCALES.items()}
    # Crossed terms take a coarser view of these, which keeps the basis small.
    contexts |= {f"rough_{name}": factor(rbf(2 * LENGTHSCALES[name]), name, rank=3, tolerance=0.03) for name in ROUGH}
    contexts |= {name: factor(linear(), name) for name in ("rest_before", "rest_after")}
    for name in ("opening", "closing", "coda"):
        contexts[name] = factor(rbf(1.0), name, embedding=CONSONANT_FEATURES)
        contexts[f"{name}_depth"] = factor(linear(), name, embedding=DEPTH[:, None])
    for name in ("vowel", "vowel_before", "vowel_after"):
        contexts[name] = factor(rbf(0.7), name, embedding=VOWEL_FEATURES)
    trend = [
        Term(
            " × ".join([shape, *crossed.split()]),
            shapes[shape],
            tuple(contexts[name] for name in crossed.split()),
            variance,
            NOVELTY.get(crossed, 0) if shape == "level" else 0,
        )
        for shape, terms in TREND.items()
        for crossed, variance in (
            terms | CORPUS_TREND.get(shape, {}) if material.frames > CORPUS_FRAMES else terms
        ).items()
    ]
    for extra, spread in material.extras.items():
        for name in extra_contexts(extra):
            trend.append(Term(f"level × {name}", None, (factor(rbf(2 * spread), name, tolerance=0.005),), 0.03))
    size = float(np.clip(material.frames / 4000, 1, 16))  # About minutes of singing.
    settings = {
        "experts": 6 if material.frames > CORPUS_FRAMES else 4,
        "concentration": 1.0,
        "gate_columns": (TREND_VALUE, TREND_SPREAD),
        "position_kernels": tuple(rbf(seconds) for seconds in (0.5, 0.055, 0.019)),
        "signal": 0.5,
        # Real contours are smoother than this. The floor lets frames change expert, and covers for a trend that is
        # too sure of itself on little data.
        "noise": 0.14 / size**0.5,
        "trend": tuple(trend),
        "expert_terms": (Term("level", variance=0.1),),
        "sweeps": round(140 / size**0.55),
    }
    return Preset(tuple(columns), settings)


PRESETS: dict[str, Callable[[Material], Preset]] = {"default": default_preset, "paper": paper_preset}

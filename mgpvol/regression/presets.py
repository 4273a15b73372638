"""Values of the settings that suit any X: scales come from the columns' standard deviations."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, TypeVar

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.basis import Factor, Term
from mgpvol.mixture.kernels import rbf
from mgpvol.mixture.settings import ModelSettings

Preset = TypeVar("Preset")

PAPER: dict[str, Any] = {
    "experts": 50,
    "exact": True,
    "weight_spread": None,
    "sweeps": 100,
    "warmup": 0.5,
    "update": "em",
    "after_warmup": "optimise",
    "large_moves": False,
}


def paper_preset(X: np.ndarray, position: int) -> dict[str, Any]:
    scales = _scales(X)
    others = np.delete(scales, position)
    return PAPER | {
        "experts": min(PAPER["experts"], len(X)),
        "position_kernels": tuple(rbf(share * scales[position]) for share in np.geomspace(0.02, 2, 10)),
        "context_kernels": tuple(rbf(*share * others) for share in (0.5, 1, 1.5)) if len(others) else (rbf(1.0),),
    }


def default_preset(X: np.ndarray, position: int) -> dict[str, Any]:
    scales, columns = _scales(X), tuple(range(X.shape[1]))

    def smooth(
        name: str, chosen: tuple[int, ...], share: float, rank: int, variance: float, novelty: float = 0
    ) -> Term:
        factor = Factor(rbf(*share * np.sqrt(len(chosen)) * scales[list(chosen)]), chosen, tolerance=1e-3, rank=rank)
        return Term(f"{name} at {share:g} sd", factor, variance=variance, novelty=novelty)

    trend = [smooth("all columns", columns, 1.6, 100, 0.3, novelty=1.0)]
    trend += [smooth("all columns", columns, share, 100, 0.03) for share in (0.4, 0.1)]
    if 1 < len(columns) <= 20:
        trend += [smooth(f"column {column}", (column,), 0.6, 12, 0.03) for column in columns]
    return {
        "experts": min(4, len(X)),
        "gate_columns": columns,
        "gate_scale": 0.1,
        "trend": tuple(trend),
        "expert_terms": (smooth("own", columns, 1.6, 8, 0.1),),
        "signal": 0.5,
        "noise": 0.5,
        "learn_noise": True,
        "weight_spread": 2.0,
        "sweeps": int(np.clip(2e6 / len(X), 100, 1000)),
    }


PRESETS: dict[str, Callable[[np.ndarray, int], dict[str, Any]]] = {"default": default_preset, "paper": paper_preset}


def take_term(X: np.ndarray, position: int) -> dict[str, Any]:
    """Position kernels for what one group does on its own."""
    return {"position_kernels": tuple(rbf(share * _scales(X)[position]) for share in (4, 0.5))}


def choose_preset(name: str, presets: Mapping[str, Preset]) -> Preset:
    if name not in presets:
        raise InputError(f"preset={name!r}: choose one of {', '.join(presets)}")
    return presets[name]


def split_settings(values: Mapping[str, Any]) -> tuple[ModelSettings, EngineSettings]:
    model, engine = ({field.name for field in fields(kind)} for kind in (ModelSettings, EngineSettings))
    for name in values.keys() - model - engine:
        guess = get_close_matches(name, model | engine, 1)
        raise InputError(
            f"there is no setting {name!r}; " + (f"did you mean {guess[0]}?" if guess else "see models.md")
        )
    return (
        ModelSettings(**{name: values[name] for name in values.keys() & model}),
        EngineSettings(**{name: values[name] for name in values.keys() & engine}),
    )


def _scales(X: np.ndarray) -> np.ndarray:
    spread = np.nanstd(X, axis=0)
    return np.where(spread > 1e-12 * np.nanmax(np.abs(X), axis=0), spread, 1.0)

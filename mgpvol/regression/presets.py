"""Values of the settings that suit any X: scales come from the columns' standard deviations."""

from collections.abc import Iterable, Mapping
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

MOST_EXACT_ROWS = 400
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


def paper_preset(X: np.ndarray, position: int, exact: bool, grouped: bool) -> dict[str, Any]:
    kernels = _product_kernels(X, position, np.geomspace(0.02, 2, 10), (0.5, 1, 1.5))
    return PAPER | kernels | {"experts": min(PAPER["experts"], len(X))}


def default_preset(X: np.ndarray, position: int, exact: bool, grouped: bool) -> dict[str, Any]:
    scales, columns = _scales(X), tuple(range(X.shape[1]))
    shared = {
        "experts": min(8 if exact else 4, len(X)),
        "gate_scale": 0.1,
        "learn_noise": True,
        "weight_spread": 2.5,
        "sweeps": int(np.clip(2e5 / len(X), 100, 600)),
        "thinning": int(np.clip(800 / len(X), 1, 5)),
        "draws": int(np.clip(1e4 / len(X), 8, 64)),
    }
    if exact:
        kernels = _product_kernels(X, position, (0.15, 0.4, 1, 3), (2, 6))
        return shared | kernels | {"exact": True, "concentration": 2.0, "signal": 0.5, "noise": 0.03}

    def smooth(
        name: str, chosen: tuple[int, ...], share: float, rank: int, variance: float, novelty: float = 0
    ) -> Term:
        factor = Factor(rbf(*share * np.sqrt(len(chosen)) * scales[list(chosen)]), chosen, tolerance=1e-4, rank=rank)
        return Term(f"{name} at {share:g} sd", factor, variance=variance, novelty=novelty)

    trend = [smooth("all columns", columns, 1.6, 150, 1.0, novelty=1.0)]
    trend += [smooth("all columns", columns, share, 100, 0.03) for share in (0.4, 0.1)]
    if 1 < len(columns) <= 20:
        trend += [smooth(f"column {column}", (column,), 0.6, 12, 0.03) for column in columns]
    return shared | {
        "trend": tuple(trend),
        "expert_terms": (smooth("own", columns, 3, 8, 2.0),),
        "position_kernels": tuple(rbf(share * scales[position]) for share in (4, 0.5) if grouped),
        "signal": 0.5,
        "noise": 0.5,
    }


PRESETS = {"default": default_preset, "paper": paper_preset}


def preset_values(name: str | None, X: np.ndarray, grouped: bool, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A preset's settings for X, under the overrides. The default's experts are exact if cheap or asked for."""
    position = overrides.get("position", 0)
    if position not in range(X.shape[1]):
        raise InputError(f"position={position!r}: give a column of X, from 0 to {X.shape[1] - 1}")
    if name is None:
        return dict(overrides)
    needs_basis = grouped or overrides.get("engine") == "svi" or "trend" in overrides or "expert_terms" in overrides
    own_kernels = "position_kernels" in overrides or "context_kernels" in overrides
    exact = overrides.get("exact", (len(X) <= MOST_EXACT_ROWS or own_kernels) and not needs_basis)
    return choose_preset(name, PRESETS)(X, position, exact, grouped) | dict(overrides)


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


def _product_kernels(
    X: np.ndarray, position: int, position_shares: Iterable[float], context_shares: Iterable[float]
) -> dict[str, Any]:
    """RBF kernels whose lengthscales are these shares of each column's standard deviation."""
    scales = _scales(X)
    others = np.delete(scales, position)
    return {
        "position_kernels": tuple(rbf(share * scales[position]) for share in position_shares),
        "context_kernels": tuple(rbf(*share * others) for share in context_shares) if len(others) else (),
    }


def _scales(X: np.ndarray) -> np.ndarray:
    spread = np.nanstd(X, axis=0)
    return np.where(spread > 1e-12 * np.nanmax(np.abs(X), axis=0), spread, 1.0)

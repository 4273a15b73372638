"""Values of the settings that suit any X. Lengthscales are shares of the columns' standard deviations."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Term
from mgpvol.mixture.experts.base import Experts
from mgpvol.mixture.factor import Factor
from mgpvol.mixture.inputs import Columns, Data, Inputs
from mgpvol.mixture.kernels import rbf
from mgpvol.regression.settings import Values, choose_preset

MOST_EXACT_ROWS = 400  # Beyond this, exact experts take longer than a user will wait for a default.
MOST_ADDITIVE_COLUMNS = 20  # With more, a term for each column would make the basis too large.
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


def paper_preset(data: Data, overrides: Values) -> dict[str, Any]:
    """The paper's model and inference, with its 10 × 3 kernels scaled to the columns."""
    kernels = _product_kernels(data.inputs, overrides, np.geomspace(0.02, 2, 10), (0.5, 1, 1.5))
    return PAPER | kernels | {"experts": min(PAPER["experts"], len(data))}


def default_preset(data: Data, overrides: Values) -> dict[str, Any]:
    """Exact experts where they are cheap or asked for, and otherwise experts on a basis."""
    rows = len(data)
    # Sweeps of few rows are cheap, and their posterior is wide, so they get more of them and more draws.
    shared = {
        "gate_scale": 0.1,
        "learn_noise": True,
        "weight_spread": 2.5,
        "sweeps": int(np.clip(2e5 / rows, 100, 600)),
        "thinning": int(np.clip(800 / rows, 1, 5)),
        "draws": int(np.clip(1e4 / rows, 8, 64)),
    }
    return shared | (_exact_values if _suits_exact(data, overrides) else _basis_values)(data, overrides)


PRESETS = {"default": default_preset, "paper": paper_preset}


def preset_values(name: str, data: Data, overrides: Values) -> dict[str, Any]:
    """A preset's settings for these data. Some depend on what the user has overridden."""
    return choose_preset(name, PRESETS)(data, overrides)


def _suits_exact(data: Data, overrides: Values) -> bool:
    if isinstance(experts := overrides.get("experts"), Experts):
        return not experts.enumerable
    has_terms = "trend" in overrides or "expert_terms" in overrides
    needs_basis = data.groups is not None or overrides.get("engine") == "svi" or has_terms
    has_kernels = "position_kernels" in overrides or "context_kernels" in overrides
    return overrides.get("exact", (len(data) <= MOST_EXACT_ROWS or has_kernels) and not needs_basis)


def _exact_values(data: Data, overrides: Values) -> dict[str, Any]:
    kernels = _product_kernels(data.inputs, overrides, (0.15, 0.4, 1, 3), (2, 6))
    return kernels | {"experts": min(8, len(data)), "exact": True, "concentration": 2.0, "signal": 0.5, "noise": 0.03}


def _basis_values(data: Data, overrides: Values) -> dict[str, Any]:
    """A trend at three lengthscales and on each column alone, and a smooth GP in each expert."""
    inputs, scales = data.inputs, _scales(data.inputs)

    def smooth(name: str, columns: Columns, share: float, rank: int, variance: float, novelty: float = 0) -> Term:
        # Distances grow with the root of the number of columns.
        lengthscales = share * np.sqrt(len(columns)) * scales[[inputs.place(column) for column in columns]]
        factor = Factor(rbf(*lengthscales), columns, tolerance=1e-4, rank=rank)
        return Term(f"{name} at {share:g} sd", factor, variance=variance, novelty=novelty)

    trend = [smooth("all columns", inputs.names, 1.6, rank=150, variance=1.0, novelty=1.0)]
    trend += [smooth("all columns", inputs.names, share, rank=100, variance=0.03) for share in (0.4, 0.1)]
    if 1 < len(inputs.names) <= MOST_ADDITIVE_COLUMNS:
        trend += [smooth(f"column {name}", (name,), 0.6, rank=12, variance=0.03) for name in inputs.names]
    position_scale = scales[_position(inputs, overrides)]
    return {
        "experts": min(4, len(data)),
        "trend": tuple(trend),
        "expert_terms": (smooth("own", inputs.names, 3, rank=8, variance=2.0),),
        "position_kernels": () if data.groups is None else (rbf(4 * position_scale), rbf(0.5 * position_scale)),
        "signal": 0.5,
        "noise": 0.5,
    }


def _product_kernels(
    inputs: Inputs, overrides: Values, position_shares: Iterable[float], context_shares: Iterable[float]
) -> dict[str, Any]:
    """RBF kernels on the position, and on all the other columns together."""
    scales, position = _scales(inputs), _position(inputs, overrides)
    others = np.delete(scales, position)
    return {
        "position_kernels": tuple(rbf(share * scales[position]) for share in position_shares),
        "context_kernels": tuple(rbf(*share * others) for share in context_shares) if len(others) else (),
    }


def _position(inputs: Inputs, overrides: Values) -> int:
    position = overrides.get("position", 0)
    try:
        return inputs.place(position)
    except InputError as error:
        raise InputError(f"position={position!r}: {error}") from error


def _scales(inputs: Inputs) -> np.ndarray:
    """Each column's standard deviation, or 1 where it is constant to within rounding."""
    spread, size = np.nanstd(inputs.values, axis=0), np.nanmax(np.abs(inputs.values), axis=0)
    return np.where(spread > 1e-12 * size, spread, 1.0)

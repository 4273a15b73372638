"""Values of the settings that suit any X. Lengthscales are shares of the columns' standard deviations."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from gpytorch.kernels import ConstantKernel, Kernel

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.inference.relevance import Relevance
from mgpvol.inference.start import modes_of
from mgpvol.mixture.basis import Term
from mgpvol.mixture.experts.base import Experts
from mgpvol.mixture.factor import Factor
from mgpvol.mixture.gates.softmax import GPGate, additive_basis
from mgpvol.mixture.inputs import Data, Inputs
from mgpvol.mixture.kernels import matern, rbf
from mgpvol.mixture.settings import DESCRIBING, superseded
from mgpvol.regression.settings import Values, choose_preset

EXPERTS = 3  # A fourth has gained nothing, and slows the chains.
# Where one mean will do, a narrow expert takes most rows and a wide one the outliers. Their noise is fixed at these
# shares of what the trend leaves, times the noise GP. A narrower expert would pin the trend to one set of rows or to
# another, and chains would seldom pass between the two.
NARROW_AND_WIDE = (0.7, 6.3)
NOISE_LEVEL_VARIANCE, NOISE_COLUMNS_VARIANCE, SHARE_VARIANCE = 2.0, 0.5, 2.0  # Of logs, and of each expert's logit.
LEAST_KURTOSIS = 2.5  # Normals about one mean have 3 or more together, so errors with less have several means.
POINT_MASS_SHARE, POINT_MASS_LEAD = 0.1, 8  # Of the rows, and over the next value. Counts and grades have no such lead.
TREND_RANK = 300  # A sweep's cost grows with its square.
TREND_TOLERANCE = 0.05  # An eigenfunction is left out if all the rows together could resolve under this share of it.
MOST_ADDITIVE_COLUMNS = 20  # With more, a term for each column would make the basis too large.
COLUMN_VARIANCE = 0.3  # Of a column's own term at the start, as a share of the noise that one GP leaves.
# An expert's own GP has these shares of that noise and of y's variance: enough for a second mode, and for a step.
OWN_OF_NOISE, OWN_OF_Y = 0.2, 0.1
MOST_EXACT_ROWS = 400  # Beyond this, exact experts take longer than a user will wait for a default.
COLUMN_LENGTHSCALE, COLUMN_RANK = 0.6, 12  # In standard deviations.
OWN_STRETCH, OWN_RANK = 2, 8  # An expert's own GP is this much smoother than the trend.
GATE_SCALE = 0.1  # Under the Normal-Wishart gate, an expert spans about a third of each column.
CHOOSING_A_MODEL = {
    "experts",
    "trend",
    "expert_terms",
    "noise_terms",
    "noise",
    "learn_noise",
    "gate",
    *DESCRIBING["gate"],
}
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
    """A shared trend under a GP gate, in which the order of the columns does not matter.

    Experts are exact where kernels are given for them, or along a single short column.
    """
    exact = _wants_exact(data, overrides)
    values: dict[str, Any] = {"learn_noise": True, "weight_spread": 2.5}
    if exact or overrides.get("experts") == "auto" or any(name in overrides for name in DESCRIBING["gate"]):
        values["gate_scale"] = GATE_SCALE
    else:
        values["gate"] = GPGate()
    values |= (_exact_values if exact else _basis_values)(data, overrides)
    values |= _effort(len(data), exact, has_one_mean="noise_terms" in values)
    return values | ({"most_sweeps": 0} if "sweeps" in overrides else {})


PRESETS = {"default": default_preset, "paper": paper_preset}


def preset_values(name: str, data: Data, overrides: Values) -> dict[str, Any]:
    """A preset's settings for these data. Some depend on what the user has overridden."""
    return choose_preset(name, PRESETS)(data, overrides)


def _effort(rows: int, exact: bool, has_one_mean: bool) -> dict[str, Any]:
    """Sweeps of few rows are cheap, and their posterior is wide, so they get more of them and more draws."""

    def share(of: float, least: int, most: int) -> int:
        return int(np.clip(of / rows, least, most))

    if has_one_mean:
        sweeps, most_sweeps, thinning = share(2e5, 80, 140), share(6e5, 160, 1000), 1
    else:
        most_sweeps, thinning = share(2e5, 120, 800), share(800 if exact else 400, 1, 5)
        sweeps = min(most_sweeps, share(5e4, 200, 600) if exact else 200)
    draws = share(1e4, 8, 64 if exact else 32)
    return {"sweeps": sweeps, "most_sweeps": most_sweeps, "thinning": thinning, "draws": draws}


def _wants_exact(data: Data, overrides: Values) -> bool:
    if isinstance(experts := overrides.get("experts"), Experts):
        return not experts.enumerable
    has_terms = any(name in overrides for name in ("trend", "extra_terms", "expert_terms", "noise_terms"))
    needs_basis = data.groups is not None or overrides.get("engine") == "svi" or has_terms
    has_kernels = "position_kernels" in overrides or "context_kernels" in overrides
    is_short_curve = len(data.inputs.names) == 1 and len(data) <= MOST_EXACT_ROWS
    return overrides.get("exact", (has_kernels or is_short_curve) and not needs_basis)


def _exact_values(data: Data, overrides: Values) -> dict[str, Any]:
    kernels = _product_kernels(data.inputs, overrides, (0.15, 0.4, 1, 3), (2, 6))
    return kernels | {"experts": min(8, len(data)), "exact": True, "concentration": 2.0, "signal": 0.5, "noise": 0.03}


def _basis_values(data: Data, overrides: Values) -> dict[str, Any]:
    """A shared trend with learned lengthscales, and where one mean will not do, a smoother GP in each expert."""
    inputs, names = data.inputs, data.inputs.names
    scales = inputs.scales(names)
    with one_thread():
        relevance = Relevance.of(inputs.standardised(), (data.y - data.y.mean()) / (data.y.std() or 1))
    lengthscales, signal, noise = relevance.lengthscales * scales, relevance.signal, relevance.noise
    tolerance = TREND_TOLERANCE * noise / (signal * len(data))
    together = Factor(matern(*lengthscales), names, tolerance=tolerance, rank=TREND_RANK)
    trend = [Term("all columns", together, variance=signal, novelty=signal)]
    if 1 < len(names) <= MOST_ADDITIVE_COLUMNS:
        for name, scale in zip(names, scales, strict=True):
            alone = Factor(matern(COLUMN_LENGTHSCALE * scale), (name,), tolerance=1e-4, rank=COLUMN_RANK)
            trend.append(Term(f"column {name}", alone, variance=COLUMN_VARIANCE * noise, optional=True))
    own = Factor(rbf(*OWN_STRETCH * lengthscales), names, tolerance=1e-3, rank=OWN_RANK)
    own_term = Term("own", own, variance=OWN_OF_NOISE * noise + OWN_OF_Y * min(signal, 1))
    shared = {"trend": tuple(trend), "large_moves": data.groups is not None}  # Only groups give their runs a meaning.
    if not _wants_own_means(data, overrides, relevance.errors):
        return shared | _noise_values(inputs)
    return shared | {
        "experts": min(EXPERTS, len(data)),
        "expert_terms": (own_term,),
        "position_kernels": () if data.groups is None else _group_kernels(inputs, overrides),
        "signal": 0.5,
        "noise": 0.5,
    }


def _noise_values(inputs: Inputs) -> dict[str, Any]:
    """Experts that share one mean, with noise that changes along each column."""
    _, *by_column = additive_basis(inputs, inputs.names, NOISE_COLUMNS_VARIANCE).terms
    terms = [Term("level", variance=NOISE_LEVEL_VARIANCE), *(replace(term, optional=True) for term in by_column)]
    return {
        "experts": len(NARROW_AND_WIDE),
        "noise": NARROW_AND_WIDE,
        "learn_noise": "for outliers",
        "noise_terms": tuple(terms),
        "gate": GPGate(terms=[Term("level", variance=SHARE_VARIANCE)]),
    }


def _wants_own_means(data: Data, overrides: Values, errors: np.ndarray) -> bool:
    """Experts with means of their own have many posterior modes, so they need a reason.

    One is that the user chose a part of the model. Another is that y, or the `errors` of one GP, show several means.
    """
    chosen = overrides.keys() & CHOOSING_A_MODEL or "noise" in superseded(overrides)
    if chosen or data.groups is not None or _has_point_mass(data.y):
        return True
    if len(np.unique(errors)) <= EXPERTS:
        return False
    errors = (errors - errors.mean()) / errors.std()
    is_flat = np.mean(errors**4) < LEAST_KURTOSIS
    return bool(is_flat) or modes_of(errors[:, None], EXPERTS, np.random.default_rng(0)) is not None


def _has_point_mass(y: np.ndarray) -> bool:
    """Whether one value, such as a detector's limit, is far more common than any other."""
    *_, runner_up, most = 0, *np.sort(np.unique(y, return_counts=True)[1])
    return bool(most > POINT_MASS_SHARE * len(y) and most > POINT_MASS_LEAD * runner_up)


def _group_kernels(inputs: Inputs, overrides: Values) -> tuple[Kernel, ...]:
    """Each group has a level of its own or, along a position that the user names, a slow and a fast GP."""
    if "position" not in overrides:
        return (ConstantKernel(),)
    (scale,) = inputs.scales((_position(inputs, overrides),))
    return rbf(4 * scale), rbf(0.5 * scale)


def _product_kernels(
    inputs: Inputs, overrides: Values, position_shares: Iterable[float], context_shares: Iterable[float]
) -> dict[str, Any]:
    """RBF kernels on the position, and on all the other columns together."""
    scales, position = inputs.scales(inputs.names), _position(inputs, overrides)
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

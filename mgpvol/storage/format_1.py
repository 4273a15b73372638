"""From format 1, whose records were named after classes, had one target, and numbered their columns."""

from typing import Any

import numpy as np

from mgpvol.storage.schema import Record

TREND_COLUMNS = ("trend_value", "trend_spread")  # They were the last two columns of X.
AUTO_EXPERTS = 24

Names = tuple[str | int, ...]


def migrate(root: Record) -> Record:
    """The format 2 record of a singer, or of a mixture on plain X, y."""
    if root.kind != "Singer":
        return _fitted_mixture(root, root["names"])
    rehearsal = root["rehearsal"]
    scores = tuple(Record("score", score.values) for score in rehearsal["scores"])
    is_pitch = root["quantity"] == "cents"
    model = _record(
        "target model",
        target=_record("pitch target") if is_pitch else _record("volume target", scale=root["quantity"]),
        fitted=_fitted_mixture(root["fitted"], root["columns"]),
        band=root["band"],
        passages=Record("passages", rehearsal.values | {"scores": scores}),
        take=root["take"],
        time=root["time"],
    )
    return _record("singer", models=(model,), preset=root["preset"], takes=root["takes"])


def _record(kind: str, **values: Any) -> Record:
    return Record(kind, values)


def _fitted_mixture(old: Record, names: Names) -> Record:
    X = old["X"][:, : -len(TREND_COLUMNS)] if old["first_stage"] else old["X"]
    if len(set(names) - set(TREND_COLUMNS)) != X.shape[1]:  # There were no names, or they were ambiguous.
        names = tuple(range(X.shape[1]))
    model, inputs = _model(old, names), _record("inputs", values=X, names=names)
    trend_size = len(old["first_stage"]["value"]) if old["first_stage"] else 0
    posterior = _record(
        "posterior",
        model=model,
        data=_record("data", inputs=inputs, y=old["y"], groups=old["groups"]),
        sites=old["samples"]["sites"],
        statistics=old["samples"]["statistics"],
        draws=tuple(_draw(draw, model, inputs, trend_size) for draw in old["draws"]),
    )
    engine = Record("engine settings", old["engine"].values)
    return _record("fitted mixture", posterior=posterior, engine=engine, centre=old["centre"], scale=old["scale"])


def _model(fitted: Record, names: Names) -> Record:
    old, first_stage = fitted["model"], fitted["first_stage"]
    settings = old["settings"]
    extended = names + TREND_COLUMNS if first_stage else names
    gate = _record(
        "normal-wishart gate",
        columns=tuple(extended[k] for k in settings["gate_columns"] or range(len(names))),
        concentration=settings["concentration"],
        stickiness=settings["stickiness"],
        strength=settings["gate_strength"],
        freedom=settings["gate_freedom"],
        scale=settings["gate_scale"],
        dirichlet_process=settings["experts"] == "auto",
        prior=Record("normal-wishart", old["gate"].values),
    )
    noise = _variance_prior(settings["noise"], settings, settings["learn_noise"])
    return _record(
        "mixture model",
        gate=gate,
        experts=_experts(fitted, names, extended),
        likelihood=_record("normal likelihood", noise=noise),
        columns=names,
        trend_columns=first_stage
        and _record("trend columns", value=first_stage["value"], spread=first_stage["spread"]),
    )


def _experts(fitted: Record, names: Names, extended: Names) -> Record:
    old = fitted["model"]
    settings = old["settings"]
    shared = {
        "count": AUTO_EXPERTS if settings["experts"] == "auto" else settings["experts"],
        "position": names[settings["position"]],
        "position_kernels": settings["position_kernels"],
        "weights": _variance_prior(settings["signal"], settings, True),
    }
    if settings["exact"]:
        return _record("exact experts", **shared, context_kernels=settings["context_kernels"])
    trend, own = _basis(old["trend"], names), _basis(old["expert_basis"], extended)
    return _record("basis experts", **shared, trend=trend, own=own, absorbed=fitted["absorbed"])


def _variance_prior(median: float, settings: Record, learned: bool) -> Record:
    return _record("variance prior", median=median, spread=settings["weight_spread"], learned=learned)


def _basis(old: Record, names: Names) -> Record:
    factors: dict[Record | None, Record | None] = {None: None}  # Terms that shared a factor must still share it.

    def factor(was: Record | None) -> Record | None:
        if was is not None and was not in factors:
            factors[was] = Record("factor", was.values | {"columns": tuple(names[k] for k in was["columns"])})
        return factors[was]

    terms = (
        Record("term", term.values | {"shape": factor(term["shape"]), "contexts": tuple(map(factor, term["contexts"]))})
        for term in old["terms"]
    )
    return _record("basis", terms=tuple(terms))


def _draw(old: Record, model: Record, inputs: Record, trend_size: int) -> Record:
    """`coefficients` held C⁻¹y for exact experts, and otherwise the trend's coefficients and then the experts'."""
    exact, variances = model["experts"].kind == "exact experts", old["variances"]
    coefficients = np.zeros(0) if exact else old["coefficients"]
    sites = {name: old[name] for name in ("assignment", "shares", "gate_mean", "gate_precision")} | {
        "weights": variances[:, :-1],
        "noise": variances[:, -1],
        "trend": coefficients[:trend_size],
        "expert_coefficients": coefficients[trend_size:].reshape(len(variances), -1),
    }
    return _record(
        "draw",
        model=model,
        training=inputs,
        sites=sites,
        covariance=old["covariance"],
        solved=old["coefficients"] if exact else None,
    )

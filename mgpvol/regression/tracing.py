"""What goes into a trace. Experts' labels switch, so the summaries here do not depend on them."""

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.diagnostics.trace import TraceArrays
from mgpvol.inference.checks import Checks
from mgpvol.inference.posterior import unstacked
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import Columns
from mgpvol.regression.fitted import FittedMixture
from mgpvol.regression.probes import probe_inputs, probe_means


def trace_of(fitted: FittedMixture, checks: bool = True) -> TraceArrays:
    """The samples, and what follows from each. y is in its own units, and the model's sites in standardised ones.

    Without `checks` it has no log likelihood and no replicated y, which take most of the time.
    """
    posterior, engine, assignments = fitted.posterior, fitted.engine, fitted.posterior.sites["assignment"]
    sizes = np.apply_along_axis(np.bincount, -1, assignments, minlength=fitted.model.experts.count)
    summaries = {
        "assignment": assignments.astype(np.int16),
        "probe": fitted.in_units(probe_means(posterior)),
        "occupied": np.count_nonzero(sizes, axis=-1),
        "share": -np.sort(-sizes) / len(fitted.y),
    }
    groups = {
        "posterior": posterior.sites | summaries,
        "sample_stats": posterior.statistics,
        "observed_data": {"y": fitted.in_units(fitted.y)},
        "constant_data": {"X": fitted.X, "probe_X": probe_inputs(posterior).values},
    }
    if checks:
        pointwise, replicated = _checks(fitted)
        groups |= {"log_likelihood": {"y": pointwise}, "posterior_predictive": {"y": replicated}}
    attributes = {"inference_library": "mgpvol", "engine": engine.engine, "after_warmup": engine.after_warmup}
    gate_columns = _labels(fitted.model.gate.columns or ())
    labels = {"column": _labels(fitted.model.columns), "gate_input": gate_columns, "gate_input_bis": gate_columns}
    return TraceArrays(groups, attributes, labels)


def _checks(fitted: FittedMixture) -> tuple[np.ndarray, np.ndarray]:
    """log p(y_t | the other y and the draw), and a replicate of y, each as (chain, draw, frame)."""
    model, data, sites = fitted.model, fitted.posterior.data, fitted.posterior.sites
    pointwise, replicated = np.empty((2, *sites["assignment"].shape), np.float32)
    rng = np.random.default_rng(fitted.engine.seed)
    with one_thread():
        checks = Checks(model, data)
        for place, row in zip(np.ndindex(pointwise.shape[:2]), unstacked(sites), strict=True):
            draw = Draw(model, data.inputs, model.completed(row))
            held_out, replicate = checks.of(draw)
            pointwise[place] = held_out.log_prob(data.y) - np.log(fitted.scale)
            replicated[place] = fitted.in_units(replicate.draw(rng))
    return pointwise, replicated


def _labels(columns: Columns) -> list:
    """Names of one type, as a trace's coordinates must be."""
    return list(map(str, columns)) if any(isinstance(column, str) for column in columns) else list(columns)

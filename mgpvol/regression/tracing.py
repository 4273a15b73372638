"""What goes into a trace. Experts' labels switch, so the summaries here do not depend on them."""

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.diagnostics.trace import TraceArrays
from mgpvol.inference.conjugate.statistics import SweepStatistics
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import Columns
from mgpvol.mixture.predictive import Predictive
from mgpvol.regression.fitted import FittedMixture

PROBES = 50  # Training inputs at which each draw's predictive mean is recorded.


def trace_of(fitted: FittedMixture) -> TraceArrays:
    """The samples, and what follows from each. y is in its own units, and the model's sites in standardised ones.

    The pointwise log likelihood is p(y_t | the other y and the draw), and the replicated y is drawn from it.
    """
    posterior, engine, y = fitted.posterior, fitted.engine, fitted.in_units(fitted.y)
    chains, draws, frames = posterior.sites["assignment"].shape
    probes = posterior.filled(posterior.data.inputs.rows(np.linspace(0, frames - 1, PROBES).round().astype(int)))
    pointwise, replicated = np.empty((2, chains * draws, frames), np.float32)
    rng, probe_means, counts = np.random.default_rng(engine.seed), [], []
    with one_thread():
        forecast = posterior.forecast(probes, np.zeros(PROBES, bool))
        for k, (draw, statistics) in enumerate(posterior.samples()):
            held_out = _leave_one_out(fitted, draw, statistics)
            pointwise[k], replicated[k] = held_out.log_prob(y), held_out.draw(rng)
            probe_means.append(fitted.in_units(forecast.mean(draw)))
            counts.append(np.bincount(draw.sites["assignment"], minlength=fitted.model.experts.count))
    sizes = np.reshape(counts, (chains, draws, -1))
    summaries = {
        "assignment": posterior.sites["assignment"].astype(np.int16),
        "probe": np.reshape(probe_means, (chains, draws, -1)),
        "occupied": np.count_nonzero(sizes, axis=-1),
        "share": -np.sort(-sizes) / frames,
    }
    groups = {
        "posterior": posterior.sites | summaries,
        "sample_stats": posterior.statistics,
        "log_likelihood": {"y": pointwise.reshape(chains, draws, frames)},
        "posterior_predictive": {"y": replicated.reshape(chains, draws, frames)},
        "observed_data": {"y": y},
        "constant_data": {"X": fitted.X, "probe_X": probes.values},
    }
    attributes = {"inference_library": "mgpvol", "engine": engine.engine, "after_warmup": engine.after_warmup}
    gate_columns = _labels(fitted.model.gate.columns or ())
    labels = {"column": _labels(fitted.model.columns), "gate_input": gate_columns, "gate_input_bis": gate_columns}
    return TraceArrays(groups, attributes, labels)


def _leave_one_out(fitted: FittedMixture, draw: Draw, statistics: SweepStatistics) -> Predictive:
    """Each y given the others. Where frames are joined and the noise is not normal, the others count as if it were."""
    noise = draw.sites["noise"][draw.sites["assignment"], None]
    means, variances = (fitted.y - statistics.error)[:, None], np.maximum(statistics.variance[:, None] - noise, 0)
    latent = Predictive(np.ones_like(means), means, np.sqrt(variances))
    return fitted.model.likelihood.predictive(draw.sites, latent, noise).transformed(fitted.centre, fitted.scale)


def _labels(columns: Columns) -> list:
    """Names of one type, as a trace's coordinates must be."""
    return list(map(str, columns)) if any(isinstance(column, str) for column in columns) else list(columns)

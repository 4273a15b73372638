"""What goes into a trace. Experts' labels switch, so the summaries here do not depend on them."""

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.inference.posterior import Replay
from mgpvol.inference.problem import Problem
from mgpvol.inference.trace import Record
from mgpvol.regression.fitted import Fitted


def record_of(fitted: Fitted) -> Record:
    """The samples, and what follows from each. y is in its own units, and the model's sites in standardised ones.

    The pointwise log likelihood is p(y_t | the other y and the draw), and the replicated y comes from the same normal.
    """
    sites, engine, rng = fitted.samples.sites, fitted.engine, np.random.default_rng(fitted.engine.seed)
    shape, slots = sites["assignment"].shape, fitted.model.settings.slots
    pointwise, replicated = np.empty((2, shape[0] * shape[1], shape[2]), np.float32)
    y, probes, counts = fitted.centre + fitted.scale * fitted.y, [], []
    with one_thread():
        forecast = fitted.probe_forecast()
        for k, replay in enumerate(Replay.all(Problem(fitted.model, fitted.X, fitted.y, fitted.groups), sites)):
            draw, evidence = replay.as_sampled()
            error, deviation = fitted.scale * evidence.error, fitted.scale * np.sqrt(evidence.variance)
            pointwise[k] = -0.5 * (error / deviation) ** 2 - np.log(np.sqrt(2 * np.pi) * deviation)
            replicated[k] = rng.normal(y - error, deviation)
            probes.append(fitted.centre + fitted.scale * forecast.mean(draw))
            counts.append(np.bincount(draw.assignment, minlength=slots))
    sizes = np.reshape(counts, (*shape[:2], slots))
    summaries = {
        "assignment": sites["assignment"].astype(np.int16),
        "probe": np.reshape(probes, (*shape[:2], -1)),
        "occupied": np.count_nonzero(sizes, axis=-1),
        "share": -np.sort(-sizes) / shape[2],
    }
    groups = {
        "posterior": sites | summaries,
        "sample_stats": fitted.samples.statistics,
        "log_likelihood": {"y": pointwise.reshape(shape)},
        "posterior_predictive": {"y": replicated.reshape(shape)},
        "observed_data": {"y": y},
        "constant_data": {"X": fitted.given_X, "probe_X": fitted.probes},
    }
    return Record(groups, {"inference_library": "mgpvol", "engine": engine.engine, "after_warmup": engine.after_warmup})

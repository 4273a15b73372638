"""What goes into a trace. Experts' labels switch, so the summaries here do not depend on them."""

from dataclasses import replace

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.diagnostics.trace import TraceArrays
from mgpvol.inference.checks import Checks
from mgpvol.inference.posterior import stacked, unstacked
from mgpvol.inference.states.posterior import StatePosterior
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import Columns
from mgpvol.mixture.states.chain import forward, marginals, replicate, states_given
from mgpvol.mixture.states.draws import LEAST_WEIGHT
from mgpvol.mixture.states.model import OFFSETS
from mgpvol.regression.fitted import FittedMixture


def trace_of(fitted: FittedMixture, checks: bool = True) -> TraceArrays:
    """The samples, and what follows from each. y is in its own units, and the model's sites in standardised ones.

    Without `checks` it has no log likelihood and no replicated y, which take most of the time.
    """
    posterior, engine = fitted.posterior, fitted.engine
    with one_thread():
        trace = (_of_states if isinstance(posterior, StatePosterior) else _of_experts)(fitted, checks)
        probes = fitted.in_units(posterior.probe_means())
    assignments = trace.groups["posterior"]["assignment"]
    sizes = np.apply_along_axis(np.bincount, -1, assignments, minlength=fitted.model.expert_count)
    trace.groups["posterior"] |= {
        "assignment": assignments.astype(np.int16),
        "probe": probes,
        "occupied": np.count_nonzero(sizes, axis=-1),
        "share": -np.sort(-sizes) / len(fitted.y),
    }
    groups = trace.groups | {
        "sample_stats": posterior.statistics,
        "observed_data": {"y": fitted.in_units(fitted.y)},
        "constant_data": {"X": fitted.X, "probe_X": posterior.probe_inputs().values},
    }
    attributes = {"inference_library": "mgpvol", "engine": engine.engine, "after_warmup": engine.after_warmup}
    labels = trace.coordinates | {"column": _labels(fitted.model.columns)}
    return replace(trace, groups=groups, attributes=attributes, coordinates=labels)


def _of_experts(fitted: FittedMixture, checks: bool) -> TraceArrays:
    groups, gate_columns = {"posterior": dict(fitted.posterior.sites)}, _labels(fitted.model.gate.columns or ())
    if checks:
        pointwise, replicated = _checks(fitted)
        groups |= {"log_likelihood": {"y": pointwise}, "posterior_predictive": {"y": replicated}}
    return TraceArrays(groups, {}, {"gate_input": gate_columns, "gate_input_bis": gate_columns})


def _of_states(fitted: FittedMixture[StatePosterior], checks: bool) -> TraceArrays:
    """The states are drawn here, since a fit sums them out. The log likelihood is that of each whole group."""
    posterior, model, rng = fitted.posterior, fitted.posterior.model, np.random.default_rng(fitted.engine.seed)
    starts, replicating, rows = np.flatnonzero(~posterior.data.links), rng.spawn(1)[0], []
    for chain in posterior.chains():
        filtered, chances = forward(chain, fitted.y), marginals(chain) + LEAST_WEIGHT
        row = {
            "assignment": states_given(chain, filtered, rng.random(len(fitted.y))),
            "state_mean": fitted.in_units(np.average(chain.means, 0, chances)),
            "state_scale": fitted.scale * np.average(chain.scales, 0, chances),
        }
        if checks:
            row["log_likelihood"] = np.add.reduceat(filtered.log_density - np.log(fitted.scale), starts)
            row["posterior_predictive"] = fitted.in_units(replicate(chain, replicating)).astype(np.float32)
        rows.append(row)
    found = {name: values.reshape(*posterior.shape, -1) for name, values in stacked(rows).items()}
    groups = {group: {"y": found.pop(group)} for group in ("log_likelihood", "posterior_predictive") if checks}
    groups["posterior"] = {name: values.astype(np.float32) for name, values in posterior.sites.items()} | found

    dimensions = {name: ["state"] for name in (*OFFSETS, "state_mean", "state_scale")}
    labels = {"state": [state.name for state in model.states]}
    for latent in model.latents:
        dimensions[latent.name] = [f"{latent.name}_function"]
        labels[f"{latent.name}_function"] = [model.basis.labels[function] for function in latent.functions]
    return TraceArrays(groups, {}, labels, dimensions, likelihood_unit="note")


def _checks(fitted: FittedMixture) -> tuple[np.ndarray, np.ndarray]:
    """log p(y_t | the other y and the draw), and a replicate of y, each as (chain, draw, frame)."""
    model, data, sites = fitted.model, fitted.posterior.data, fitted.posterior.sites
    pointwise, replicated = np.empty((2, *sites["assignment"].shape), np.float32)
    rng = np.random.default_rng(fitted.engine.seed)
    checks = Checks(model, data)
    for place, row in zip(np.ndindex(pointwise.shape[:2]), unstacked(sites), strict=True):
        held_out, afresh = checks.of(Draw(model, data.inputs, model.completed(row)))
        pointwise[place] = held_out.log_prob(data.y) - np.log(fitted.scale)
        replicated[place] = fitted.in_units(afresh.draw(rng))
    return pointwise, replicated


def _labels(columns: Columns) -> list:
    """Names of one type, as a trace's coordinates must be."""
    return list(map(str, columns)) if any(isinstance(column, str) for column in columns) else list(columns)

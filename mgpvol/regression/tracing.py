"""What goes into a trace. Experts' labels switch, so the summaries here do not depend on them."""

import logging
from dataclasses import replace

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.diagnostics.trace import TraceArrays
from mgpvol.inference.checks import Checks
from mgpvol.inference.posterior import stacked, unstacked
from mgpvol.inference.prior import draw_prior, prior_obstacle
from mgpvol.inference.states.posterior import StatePosterior
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.gates.softmax import GPGate
from mgpvol.mixture.inputs import Columns
from mgpvol.mixture.states.chain import forward, marginals, replicate, states_given
from mgpvol.mixture.states.draws import LEAST_WEIGHT
from mgpvol.mixture.states.model import OFFSETS
from mgpvol.regression.fitted import FittedMixture

log = logging.getLogger(__name__)

PRIOR_DRAWS = 50
MARKOV_GATE = (
    "under stickiness a note's experts depend on each other, and cannot be summed out; "
    "compare models on held-out songs, as mgpvol evaluate does"
)


def trace_of(fitted: FittedMixture, checks: bool = True) -> TraceArrays:
    """The samples, and what follows from each. y is in its own units, and the model's sites in standardised ones.

    Without `checks` it has no log likelihood, no replicated y and no prior, which take most of the time.
    """
    posterior, engine = fitted.posterior, fitted.engine
    with one_thread():
        trace = (_of_states if isinstance(posterior, StatePosterior) else _of_experts)(fitted, checks)
        probes = fitted.in_units(posterior.probe_means())
        if checks:
            trace = _with_prior(trace, fitted)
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
    attributes |= trace.attributes
    labels = trace.coordinates | {"column": _labels(fitted.model.columns)}
    return replace(trace, groups=groups, attributes=attributes, coordinates=labels)


def _of_experts(fitted: FittedMixture, checks: bool) -> TraceArrays:
    model, groups, attributes = fitted.model, {"posterior": dict(fitted.posterior.sites)}, {}
    if checks:
        groups |= _checks(fitted)
        if model.gate.joins_frames and fitted.groups is not None:
            log.warning("The trace has no log_likelihood: %s.", MARKOV_GATE)
            attributes["no_log_likelihood"] = MARKOV_GATE
            del groups["log_likelihood"]
    (trend, own), gate_columns = model.experts.bases, _labels(model.gate.columns or ())
    labels = {"trend_function": trend.labels, "expert_function": own.labels, "kernel": model.experts.kernel_labels}
    labels["noise_function"] = model.experts.noise_gp.basis.labels
    if isinstance(model.gate, GPGate):
        labels["gate_function"] = Basis.of(model.gate.terms).labels
    labels |= {"gate_input": gate_columns, "gate_input_bis": gate_columns}
    return TraceArrays(groups, attributes, labels, likelihood_unit="frame" if fitted.groups is None else "note")


def _with_prior(trace: TraceArrays, fitted: FittedMixture) -> TraceArrays:
    """The trace with draws from the prior as one chain, or with the reason why it has none."""
    if obstacle := prior_obstacle(fitted.model):
        return replace(trace, attributes=trace.attributes | {"no_prior": obstacle})
    rng = np.random.default_rng(fitted.engine.seed)
    drawn = draw_prior(fitted.model, fitted.posterior.data.uncached(), PRIOR_DRAWS, rng)
    drawn["y"] = fitted.in_units(drawn["y"])
    sites = {name: values[None].astype(np.float32) for name, values in drawn.items()}
    return replace(trace, groups=trace.groups | {"prior_predictive": {"y": sites.pop("y")}, "prior": sites})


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


def _checks(fitted: FittedMixture) -> dict[str, dict[str, np.ndarray]]:
    """The log likelihood of each group or lone row, and a replicate of y, each as (chain, draw, ...)."""
    posterior, rng = fitted.posterior, np.random.default_rng(fitted.engine.seed)
    checks, rows = Checks(fitted.model, posterior.data), []
    for sites in unstacked(posterior.sites):
        log_likelihood, afresh = checks.of(fitted.model.completed(sites), rng, fitted.scale)
        row = {"log_likelihood": log_likelihood, "posterior_predictive": fitted.in_units(afresh.draw(rng))}
        rows.append({group: values.astype(np.float32) for group, values in row.items()})
    return {group: {"y": values.reshape(*posterior.shape, -1)} for group, values in stacked(rows).items()}


def _labels(columns: Columns) -> list:
    """Names of one type, as a trace's coordinates must be."""
    return list(map(str, columns)) if any(isinstance(column, str) for column in columns) else list(columns)

"""Fitting one target's model to takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.decibels import decibels
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.mixture.inputs import Data, Inputs
from mgpvol.regression.fitted import FittedMixture, named_in_warnings
from mgpvol.regression.settings import choose_preset, columns_named_in, fit_with
from mgpvol.singing.contexts import context_names, contexts
from mgpvol.singing.mixture_target import MixtureTarget
from mgpvol.singing.observations import Observations
from mgpvol.singing.passages import Passages
from mgpvol.singing.presets import PRESETS, Contexts, Material, wants_states
from mgpvol.singing.state_preset import state_engine, state_model
from mgpvol.singing.state_target import StateTarget
from mgpvol.singing.steps import on_steps
from mgpvol.singing.target_model import TargetModel, Training
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.volume import Volume
from mgpvol.singing.terms import trend_columns


def learn_target(
    takes: Sequence[Observations],
    target: Target,
    preset: str = "default",
    contexts: Contexts = 3,
    progress: bool = True,
    checkpoint: PathLike | None = None,
    **settings: Any,
) -> TargetModel:
    """Fit the preset's model. `settings` are those of GPMixture, and override the preset's."""
    if preset != "paper" and contexts != 3:
        raise InputError(f'contexts={contexts!r} is a choice of the paper\'s; use preset="paper" with it')
    if preset != "paper" and target == Volume("linear"):
        in_db = [replace(take, values=decibels(take.values)) for take in takes]
        model = learn_target(in_db, Volume(), preset, contexts, progress, checkpoint, **settings)
        return replace(model, target=target, in_db=True)
    material = Material(target, _extra_spreads(takes), contexts)
    if wants_states(preset, settings):
        return _learn_states(takes, material, settings, progress, checkpoint)
    chosen, is_paper = choose_preset(preset, PRESETS)(material), preset == "paper"
    if is_paper:  # Its kernels see every column, so it gets no more.
        data = _stacked(takes, chosen.columns)
    else:
        data = _stacked(_unmarked(takes, target), _with_named(chosen.columns, takes, settings))
    with named_in_warnings(target.name):
        fitted = fit_with(data, chosen.settings, settings, progress, checkpoint)
    return MixtureTarget(target, fitted, Passages.of(takes, target), *_places(takes), has_markings=not is_paper)


def _learn_states(
    takes: Sequence[Observations],
    material: Material,
    settings: Mapping[str, Any],
    progress: bool,
    checkpoint: PathLike | None,
) -> StateTarget:
    target, engine = material.target, state_engine(settings)
    steps = [on_steps(take) for take in _unmarked(takes, target)]
    data = _stacked(steps, _with_named(trend_columns(material.extras), takes, settings))
    centre, scale = target.units(data.y)
    # A file keeps X in single precision, so the fit sees just that.
    inputs = Inputs(data.inputs.values.astype(np.float32).astype(float), data.inputs.names)
    data = Data(inputs, (data.y - centre) / scale, data.groups)
    with one_thread():
        model = state_model(material, settings).covering(inputs)
    with named_in_warnings(target.name):
        fitted = FittedMixture.infer(model, data, engine, (centre, scale), progress, checkpoint)
    return StateTarget.of(target, Training(fitted, *_places(steps)), takes)


def _unmarked(takes: Sequence[Observations], target: Target) -> list[Observations]:
    """The takes less what their scores' markings are taken to add."""
    return [replace(take, values=take.values - target.written(take.score)[take.frames.note]) for take in takes]


def _with_named(
    columns: tuple[str, ...], takes: Sequence[Observations], settings: Mapping[str, Any]
) -> tuple[str, ...]:
    """The columns, and any other context that a user's terms and gate name."""
    if not (named := columns_named_in(settings)):
        return columns
    available = {name for take in takes for name in context_names(take.score)}
    return columns + tuple(name for name in named if name in available and name not in columns)


def _places(takes: Sequence[Observations]) -> tuple[np.ndarray, np.ndarray]:
    """The number of each frame's take, and its time there."""
    take = np.repeat(np.arange(len(takes), dtype=np.int32), [len(take.values) for take in takes])
    return take, np.concatenate([take.frames.number for take in takes]) * HOP


def _stacked(takes: Sequence[Observations], columns: tuple[str, ...]) -> Data:
    """All the takes' frames. Their groups are their notes, counted through all the takes."""
    firsts = np.cumsum([0] + [len(take.score) for take in takes[:-1]])
    notes = np.concatenate([first + take.frames.note for first, take in zip(firsts, takes, strict=True)])
    X = np.vstack([contexts(take.score, take.frames, columns).values for take in takes])
    return Data(Inputs(X, columns), np.concatenate([take.values for take in takes]), notes)


def _extra_spreads(takes: Sequence[Observations]) -> dict[str, float]:
    """The standard deviation of each extra column that varies."""
    spreads = {}
    for name in sorted({name for take in takes for name in take.score.extra}):
        values = np.concatenate([take.score.extra.get(name, []) for take in takes])
        known = values[np.isfinite(values)]
        if len(np.unique(known)) > 1:
            spreads[name] = float(known.std())
    return spreads

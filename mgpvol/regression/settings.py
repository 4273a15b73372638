"""From a preset's values and a user's to a model and an engine."""

import math
from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.experts.base import Experts
from mgpvol.mixture.gates.base import Gate
from mgpvol.mixture.inputs import Data, as_columns
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.settings import ModelSettings, refuse_superseded, superseded
from mgpvol.regression.fitted import FittedMixture

MOST_CHAINS = 64  # Each repeats the warm-up, and adds its samples to the file.

Values = Mapping[str, Any]  # Of fields of ModelSettings and EngineSettings.


def fit_with(
    data: Data,
    preset: Values,
    overrides: Values,
    progress: bool = True,
    checkpoint: PathLike | None = None,
    typical: Data | None = None,
) -> FittedMixture:
    """Fit the model that the preset describes, with the user's settings and parts in place of its own."""
    if len(data) < 2:
        raise InputError("X has one row; give at least two")
    refuse_superseded(overrides, lambda name: name in overrides)
    kept = {name: value for name, value in preset.items() if name not in superseded(overrides)}
    settings, engine = split_settings({**kept, **overrides})
    model = MixtureModel(*settings.parts())
    if settings.experts != "auto" and model.experts.count > len(data):
        count, frames = model.experts.count, len(data)
        raise InputError(f"{count} experts are more than the {frames} frames; use {frames} or fewer")
    return FittedMixture.fit(model, data, engine, progress, checkpoint, typical)


def describes_model(values: Values) -> bool:
    """Whether any of the settings is the model's, and not the engine's."""
    return bool(values.keys() & _field_names(ModelSettings))


def split_settings(values: Values) -> tuple[ModelSettings, EngineSettings]:
    """The settings of the model and of the engine, each checked."""
    check_names(values)
    model, engine = _field_names(ModelSettings), _field_names(EngineSettings)
    of_model = ModelSettings(**{name: value for name, value in values.items() if name in model})
    of_engine = EngineSettings(**{name: value for name, value in values.items() if name in engine})
    if (chains := of_engine.chains) > MOST_CHAINS:
        turns = math.ceil(chains / of_engine.chains_at_once)
        raise InputError(
            f"chains={chains} would take about {turns} times as long as one chain here; give at most {MOST_CHAINS}. "
            "Four show whether chains agree, and more sweeps give more draws"
        )
    return of_model, of_engine


def check_names(values: Values) -> None:
    """Refuse a setting that does not exist."""
    known = _field_names(ModelSettings) | _field_names(EngineSettings)
    for name in values.keys() - known:
        guess = get_close_matches(name, known, 1)
        remedy = f"did you mean {guess[0]}?" if guess else "see models.md"
        raise InputError(f"there is no setting {name!r}; {remedy}")


def columns_named_in(values: Values) -> list[str]:
    """The columns that these settings and parts refer to by name."""
    gate, experts = values.get("gate"), values.get("experts")
    bases = [Basis.of(values.get(name, ())) for name in ("trend", "extra_terms", "expert_terms", "noise_terms")]
    gate_columns = () if values.get("gate_columns") is None else values["gate_columns"]
    columns = [values.get("position", 0), *as_columns(gate_columns)]
    if isinstance(gate, Gate):
        columns += as_columns(gate.columns or ())
    if isinstance(experts, Experts):
        bases += [*experts.bases, experts.noise_gp.basis]
        columns.append(experts.position)
    columns += [column for basis in bases for column in basis.columns]
    return [column for column in dict.fromkeys(columns) if isinstance(column, str)]


def choose_preset[Preset](name: str, presets: Mapping[str, Preset]) -> Preset:
    """The preset of that name."""
    if name not in presets:
        raise InputError(f"preset={name!r}: choose one of {', '.join(presets)}")
    return presets[name]


def _field_names(kind: type) -> set[str]:
    return {field.name for field in fields(kind)}

"""Fitting and loading models of singers."""

from dataclasses import fields, replace
from typing import Any, Literal

import spice
from mgpvol.alignment.folders import take_files
from mgpvol.alignment.takes import Reading
from mgpvol.audio.volume import Scale, check_scale
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.regression import GPMixture
from mgpvol.regression.presets import choose_preset, split_settings
from mgpvol.regression.storage import read_object
from mgpvol.score.formats import naming
from mgpvol.score.notes import Score
from mgpvol.singing.presets import PRESETS, Contexts
from mgpvol.singing.rehearsal import Rehearsal
from mgpvol.singing.singer import Singer
from mgpvol.singing.takes import Quantity, read_takes

Target = Literal["volume", "pitch"]


def fit(
    folder: PathLike,
    preset: str = "default",
    *,
    target: Target = "volume",
    scale: Scale = "db",
    contexts: Contexts = 3,
    progress: bool = True,
    checkpoint: PathLike | None = None,
    **settings: Any,
) -> Singer:
    """Learn a singer from a folder of recordings, each with the score of the same stem or all without.

    `preset` is "default" or "paper". The paper's has 3 or 7 `contexts`, or position and those named in a list.
    `target` is "volume", on the "db" or "linear" `scale`, or "pitch". `settings` are fields of ModelSettings and
    EngineSettings, such as `experts`, `sweeps`, `chains` and `seed`.

    With a `checkpoint` path, a long fit that was interrupted resumes.
    """
    reading = {field.name: settings.pop(field.name) for field in fields(Reading) if field.name in settings}
    quantity = checked_quantity(preset, target, scale, settings)
    takes = read_takes(folder, spice.estimate, quantity, progress, **reading)
    with naming(folder):
        singer = Singer.learn(takes, quantity, preset, contexts, progress=progress, checkpoint=checkpoint, **settings)
    return replace(singer, sources=take_files(folder))


def load(path: PathLike) -> Singer | GPMixture:
    """Open what `Singer.save` or `GPMixture.save` wrote."""
    found = read_object(path, (Singer, Rehearsal, Score))
    return found if isinstance(found, Singer) else GPMixture.from_fitted(found)


def load_singer(path: PathLike) -> Singer:
    if not isinstance(found := load(path), Singer):
        raise InputError(f"{path}: this is a GPMixture on plain X, y; make a singer with mgpvol fit")
    return found


def checked_quantity(preset: str, target: Target, scale: Scale, settings: dict[str, Any]) -> Quantity:
    """What is modelled. Mistakes in the options are found here, before any audio is read."""
    choose_preset(preset, PRESETS)
    check_scale(scale)
    split_settings({name: settings[name] for name in settings.keys() & {"experts", "sweeps", "chains", "seed"}})
    if target not in ("volume", "pitch"):
        raise InputError(f"target={target!r}: choose volume or pitch")
    return "cents" if target == "pitch" else scale

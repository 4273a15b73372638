"""Scoring a model on held-out singing, and comparing singers."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import spice
from mgpvol.alignment.takes import Reading
from mgpvol.analysis.comparison import Comparison, Profile, log_density, shared_quantity
from mgpvol.analysis.evaluation import Evaluation, Split, evaluate_takes
from mgpvol.api.models import Target, checked_quantity, load_singer
from mgpvol.audio.volume import Scale
from mgpvol.backbone.files import PathLike
from mgpvol.score.formats import naming
from mgpvol.singing.singer import Singer
from mgpvol.singing.takes import read_takes


def evaluate(
    folder: PathLike,
    preset: str = "default",
    *,
    split: Split = "songs",
    folds: int = 5,
    target: Target = "volume",
    scale: Scale = "db",
    progress: bool = True,
    **settings: Any,
) -> Evaluation:
    """Cross-validate by song or, with `split="paper"`, train on the first 60% of each song's notes.

    The other arguments are those of `fit`.
    """
    reading = {field.name: settings.pop(field.name) for field in fields(Reading) if field.name in settings}
    quantity = checked_quantity(preset, target, scale, settings)
    takes = read_takes(folder, spice.estimate, quantity, progress, **reading)
    with naming(folder):
        return evaluate_takes(takes, quantity, split, folds, progress, preset=preset, **settings)


def compare(singers: Mapping[str, Singer] | Sequence[PathLike], takes: PathLike | None = None) -> Comparison:
    """Profile singers, given by name or as model files, and find who best explains `takes`: a recording or a folder."""
    if not isinstance(singers, Mapping):
        stems_differ = len({Path(path).stem for path in singers}) == len(singers)
        singers = {Path(path).stem if stems_differ else str(path): load_singer(path) for path in singers}
    quantity = shared_quantity(singers)
    heard = [] if takes is None else read_takes(takes, spice.estimate, quantity)
    densities = {take.name: {name: log_density(singer, take) for name, singer in singers.items()} for take in heard}
    return Comparison(quantity, {name: Profile.of(singer) for name, singer in singers.items()}, densities)

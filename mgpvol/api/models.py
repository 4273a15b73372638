"""Fitting and loading models of singers."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgpvol.alignment.folders import take_files
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.score.formats import naming
from mgpvol.singing import ready_made, state_target  # noqa: F401 (a file opens only once its parts are defined)
from mgpvol.singing.habits.summary import Habits
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets import choice  # noqa: F401 (the same)
from mgpvol.storage.loading import load_object

if TYPE_CHECKING:
    from mgpvol.regression import GPMixture


def fit(folder: PathLike, preset: str = "default", *, checkpoint: PathLike | None = None, **options: Any) -> Singer:
    """Learn a singer from a folder of recordings, with or without scores of the same stems.

        singer = mgpvol.fit("takes/", seed=0)

    `preset` is "default" or "paper". With a `checkpoint` path, a long fit that was interrupted resumes. The options:

    - `target`: a name, a `Target` of your own, or a list of them; by default volume and pitch. The audio is read once.
    - `scale`: "db" or "linear", for volume.
    - `contexts`: the paper's 3 or 7 inputs, or a list of those to use beside the position.
    - `progress`: whether a terminal shows progress bars.
    - The fields of `Reading`, such as `align` and `part`.
    - The fields of `ModelSettings` and `EngineSettings`, such as `experts`, `gate`, `sweeps`, `chains` and `seed`.
    """
    from mgpvol.api.plan import Plan

    plan = Plan.of(preset, **options)
    takes = plan.read(folder)
    with naming(folder):
        singer = Singer.learn(takes, plan.targets, progress=plan.progress, checkpoint=checkpoint, **plan.learning)
    return replace(singer, sources=take_files(folder), habits=Habits.of(takes, plan.targets))


def load(path: PathLike) -> Singer | GPMixture:
    """Open what `Singer.save` or `GPMixture.save` wrote, in this release or an earlier one.

    "nit" and "pjs" are ready-made singers, unless a file has that name.
    """
    if not (file := Path(ready_made.found(path))).exists():
        raise InputError(f"{path}: no such file; check the path, or name a singer: {' or '.join(ready_made.NAMES)}")
    found = load_object(file, _define_parts)
    if isinstance(found, Singer):
        return found
    from mgpvol.regression import GPMixture
    from mgpvol.regression.fitted import FittedMixture

    if not isinstance(found, FittedMixture):
        raise InputError(f"{path}: this holds neither a singer nor a GPMixture; fit it again")
    return GPMixture.from_fitted(found)


def load_singer(path: PathLike) -> Singer:
    """Like `load`, where nothing but a singer will do."""
    found = load(path)
    if not isinstance(found, Singer):
        raise InputError(f"{path}: this is a GPMixture on plain X, y; make a singer with mgpvol fit")
    return found


def _define_parts() -> None:
    """Import the parts that need torch, which a default singer performs without."""
    from mgpvol.mixture.likelihoods import student  # noqa: F401
    from mgpvol.singing import learning  # noqa: F401

"""Scoring a model on held-out singing, and comparing singers."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import spice
from mgpvol.alignment.folders import take_files
from mgpvol.alignment.names import take_names
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.takes import Take, read_takes
from mgpvol.analysis.attribution import attribute, shared_target
from mgpvol.analysis.comparison import Comparison
from mgpvol.analysis.evaluation import Evaluation, Split, evaluate_takes
from mgpvol.analysis.profile import Profile, profiles_of
from mgpvol.api.models import load_singer
from mgpvol.api.plan import Plan
from mgpvol.api.research import read_corpus
from mgpvol.backbone.audio import AUDIO_SUFFIXES
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.score.formats import naming
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.pitch import Pitch


def evaluate(
    folder: PathLike, preset: str = "default", *, split: Split = "songs", folds: int = 5, **options: Any
) -> Evaluation:
    """Cross-validate by song or, with `split="paper"`, train on the first 60% of each song's notes.

    The `options` are those of `fit`, with one target.
    """
    plan = Plan.of(preset, **options)
    target, *others = plan.targets
    if others:
        raise InputError(f"one target is scored at a time; evaluate {target.name} and {others[0].name} in turn")
    takes = [target.observe(take) for take in plan.read(folder)]
    with naming(folder):
        return evaluate_takes(takes, target, split, folds, plan.progress, **plan.learning)


def compare(
    singers: Mapping[str, Singer | PathLike] | Sequence[PathLike] | PathLike,
    takes: PathLike | None = None,
    *,
    target: str | Target | None = None,
    pattern: str | None = None,
    progress: bool = True,
    **reading: Any,
) -> Comparison:
    """Profile singers, and find who sang `takes`: a recording or a folder.

        print(mgpvol.compare(["her.mgpvol", "him.mgpvol"], "mystery.wav"))

    A singer is a model, its file, or a folder of recordings, whose singers are found as by `analyse` with `pattern`.
    `target` is that of the takes' log densities: by default the first singer's first. `reading` is as for `fit`.
    """
    given = _named(singers)
    paths = {name: Path(source) for name, source in given.items() if not isinstance(source, Singer)}
    folders = {name: path for name, path in paths.items() if path.is_dir()}
    models = {name: _loaded(source) for name, source in given.items() if name not in folders}
    measured = None
    if not folders and (takes is not None or target is not None):
        shared = shared_target(models, target.name if isinstance(target, Target) else target)
        measured = target if isinstance(target, Target) else shared  # A saved target of a user's own cannot measure.
    heard = [] if takes is None else _heard(takes, measured, progress, Reading.of(reading))
    profiles: dict[str, Profile] = {}
    for name in given:
        if name in models:
            profiles[name] = Profile.of_singer(models[name])
            continue
        found = profiles_of(read_corpus(folders[name], pattern, progress, **reading))
        if len(found) == 1 and not pattern:
            found = {name: next(iter(found.values()))}
        elif found.keys() & ({*profiles, *given} - {name}):
            found = {f"{name}/{singer}": profile for singer, profile in found.items()}
        profiles |= found
    habits = {name: profile.habits for name, profile in profiles.items()}
    return Comparison(profiles, attribute(heard, habits, models, measured), files_read([*paths.values(), takes]))


def files_read(paths: Sequence[PathLike | None]) -> tuple[Path, ...]:
    """The files that comparing these models, folders and takes may read."""
    named = [Path(path) for path in paths if path is not None]
    of_takes = [path for path in named if path.is_dir() or path.suffix.lower() in AUDIO_SUFFIXES]
    return (*(path.resolve() for path in named), *(file for path in of_takes for file in take_files(path)))


def _named(singers: Mapping[str, Singer | PathLike] | Sequence[PathLike] | PathLike) -> Mapping[str, Singer | PathLike]:
    if not singers:
        raise InputError("there are no singers to compare; give one or more models or folders")
    if isinstance(singers, Mapping):
        return singers
    paths = [singers] if isinstance(singers, str | os.PathLike) else singers
    if any(isinstance(path, Singer) for path in paths):
        raise InputError('singers that are not in files need names; give them as {"her": singer}')
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (a link keeps its own name)
    above_all = os.path.commonpath([path.parent for path in whole])
    return dict(zip(take_names([path.relative_to(above_all) for path in whole]), paths, strict=True))


def _loaded(source: Singer | PathLike) -> Singer:
    return source if isinstance(source, Singer) else load_singer(source)


def _heard(takes: PathLike, target: Target | None, progress: bool, reading: Reading) -> list[Take]:
    """Pitch is always measured, as a take's manner needs the fine track."""
    measures = {one.name: one.measure for one in (Pitch(), target) if one}
    return read_takes(takes, spice.estimate, measures, reading, progress)

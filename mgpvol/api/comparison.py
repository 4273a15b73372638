"""Comparing singers, given as models or as folders of recordings."""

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
from mgpvol.analysis.profile import Profile, profiles_of
from mgpvol.api.models import load_singer
from mgpvol.api.research import read_corpus
from mgpvol.backbone.audio import AUDIO_SUFFIXES
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.pitch import Pitch

Singers = Mapping[str, Singer | PathLike] | Sequence[PathLike] | PathLike


def compare(
    singers: Singers,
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
    given, options = _named(singers), Reading.of(reading)
    paths = {name: Path(source) for name, source in given.items() if not isinstance(source, Singer)}
    models = {name: _loaded(source) for name, source in given.items() if not (name in paths and paths[name].is_dir())}
    has_densities = len(models) == len(given) and not (takes is None and target is None)
    measured = _density_target(models, target) if has_densities else None
    heard = [] if takes is None else _heard(takes, measured, progress, options)
    profiles: dict[str, Profile] = {}
    for name in given:
        if name in models:
            profiles[name] = Profile.of_singer(models[name])
        else:
            found = profiles_of(read_corpus(paths[name], pattern, progress, **reading))
            profiles |= _renamed(found, name, taken={*profiles, *given} - {name}, by_pattern=bool(pattern))
    habits = {name: profile.habits for name, profile in profiles.items()}
    return Comparison(profiles, attribute(heard, habits, models, measured), files_read([*paths.values(), takes]))


def files_read(paths: Sequence[PathLike | None]) -> tuple[Path, ...]:
    """The files that comparing these models, folders and takes may read."""
    named = [Path(path) for path in paths if path is not None]
    of_takes = [path for path in named if path.is_dir() or path.suffix.lower() in AUDIO_SUFFIXES]
    return (*(path.resolve() for path in named), *(file for path in of_takes for file in take_files(path)))


def _named(singers: Singers) -> Mapping[str, Singer | PathLike]:
    if not singers:
        raise InputError("there are no singers to compare; give one or more models or folders")
    if isinstance(singers, Mapping):
        return singers
    paths = [singers] if isinstance(singers, str | os.PathLike) else singers
    if any(isinstance(path, Singer) for path in paths):
        raise InputError('singers that are not in files need names; give them as {"her": singer}')
    with_names = [path if path.name not in ("", "..") else path.resolve() for path in map(Path, paths)]
    return dict(zip(take_names(with_names), paths, strict=True))


def _renamed(found: dict[str, Profile], folder: str, taken: set[str], by_pattern: bool) -> dict[str, Profile]:
    """A folder's only singer has its name. Others keep their own, unless one of those is `taken`."""
    if len(found) == 1 and not by_pattern:
        return dict(zip([folder], found.values(), strict=True))
    prefix = f"{folder}/" if found.keys() & taken else ""
    return {prefix + singer: profile for singer, profile in found.items()}


def _density_target(models: Mapping[str, Singer], target: str | Target | None) -> Target:
    shared = shared_target(models, target.name if isinstance(target, Target) else target)
    return target if isinstance(target, Target) else shared  # A saved target of a user's own cannot measure.


def _loaded(source: Singer | PathLike) -> Singer:
    return source if isinstance(source, Singer) else load_singer(source)


def _heard(takes: PathLike, target: Target | None, progress: bool, reading: Reading) -> list[Take]:
    """Pitch is always measured, as a take's manner needs the fine track."""
    measures = {one.name: one.measure for one in (Pitch(), target) if one}
    return read_takes(takes, spice.estimate, measures, reading, progress)

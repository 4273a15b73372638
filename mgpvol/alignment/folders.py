"""Which recordings a folder holds, and the score of each."""

from pathlib import Path

from mgpvol.backbone.audio import AUDIO_SUFFIXES, audio_files
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, files_in
from mgpvol.score.formats import SCORE_SUFFIXES


def pair_files(folder: PathLike) -> dict[Path, Path | None]:
    """Each recording's score. In a folder, either all have one or none has."""
    if (one := Path(folder)).is_file() and one.suffix.lower() in AUDIO_SUFFIXES:
        beside = [path for path in files_in(one.parent, SCORE_SUFFIXES) if path.stem == one.stem]
        return {one: _by_stem(beside).get(one.stem)}
    scores = _by_stem(files_in(folder, SCORE_SUFFIXES))
    recordings = _by_stem(audio_files(folder))
    for stem in sorted(scores.keys() - recordings.keys()):
        raise InputError(f"{scores[stem]}: no recording has this name; add {stem}.wav, or move the score elsewhere")
    for stem in sorted(recordings.keys() - scores.keys()) if scores else ():
        raise InputError(f"{recordings[stem]}: no score has this name; add {stem}.csv, as mgpvol transcribe writes it")
    return {path: scores.get(stem) for stem, path in recordings.items()}


def take_files(folder: PathLike) -> tuple[Path, ...]:
    """Every file that `read_takes` reads."""
    return tuple(path.resolve() for pair in pair_files(folder).items() for path in pair if path)


def _by_stem(paths: list[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(path.stem, path)) != path:
            raise InputError(f"{path}: {other.name} belongs to the same take; keep one of the two in this folder")
    return found

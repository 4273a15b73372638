"""Score files. Each format has a module with `read(path, part) -> Song`, imported only when a file needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, existing_file
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName, Song

_MODULES = {
    **dict.fromkeys([".csv", ".tsv"], "table"),
    **dict.fromkeys([".mid", ".midi", ".kar"], "midi"),
    **dict.fromkeys([".musicxml", ".xml", ".mxl"], "musicxml"),
    ".ust": "ust",
    ".ustx": "ustx",
}
SCORE_SUFFIXES = tuple(_MODULES)


def read_score(
    path: PathLike, part: PartName = None, *, encoding: str | None = None, language: str | None = None
) -> Score:
    """The vocal line of a note table or of a MIDI, MusicXML, UST or USTX file.

    Of several parts, the only one with lyrics is read, unless `part` gives a name or a number counted from 1.
    """
    return read_song(path, part, encoding=encoding, language=language).score


def read_song(
    path: PathLike, part: PartName = None, *, encoding: str | None = None, language: str | None = None
) -> Song:
    """The vocal line with its tempo."""
    path = existing_file(path)
    with naming(path):
        song = format_of(path).read(path, part, encoding)
        return replace(song, score=replace(song.score, language=language)) if language else song


def holds_notes(path: PathLike) -> bool:
    """Whether a file is meant as a score, by a quick look. A broken score is, so that its error gets reported."""
    path = Path(path)
    if path.suffix.lower() not in _MODULES:
        return False
    try:
        return format_of(path).holds_notes(path) if path.suffix.lower() in (".csv", ".tsv", ".xml") else True
    except InputError:
        return True


def format_of(path: PathLike) -> ModuleType:
    if (suffix := Path(path).suffix.lower()) not in _MODULES:
        raise InputError(f"{path}: not a score format that can be read; export one of {', '.join(SCORE_SUFFIXES)}")
    return import_module(f"{__name__}.{_MODULES[suffix]}")


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before any mistake that lacks it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error

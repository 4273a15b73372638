"""Score files. Each format has a module with `read(path, part) -> Song`, imported only when a file needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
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


def read_score(path: PathLike, part: PartName = None) -> Score:
    """The vocal line of a note table or of a MIDI, MusicXML, UST or USTX file.

    Of several parts, the only one with lyrics is read, unless `part` gives a name or a number counted from 1.
    """
    return read_song(path, part).score


def read_song(path: PathLike, part: PartName = None) -> Song:
    """The vocal line with its tempo."""
    path = existing_file(path)
    with naming(path):
        return format_of(path).read(path, part)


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

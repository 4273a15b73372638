"""Score files. Each format has a module with `read(path, part)`, imported only when a file needs it."""

from importlib import import_module

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, existing_file
from mgpvol.score.notes import Score

_MODULES = {
    **dict.fromkeys([".csv", ".tsv"], "table"),
    **dict.fromkeys([".mid", ".midi", ".kar"], "midi"),
    **dict.fromkeys([".musicxml", ".xml", ".mxl"], "musicxml"),
    ".ust": "ust",
    ".ustx": "ustx",
}
SCORE_SUFFIXES = tuple(_MODULES)
MAX_MEGABYTES = 20


def read_score(path: PathLike, part: str | int | None = None) -> Score:
    """The vocal line of a note table or of a MIDI, MusicXML, UST or USTX file.

    Of several parts, the only one with lyrics is read, unless `part` gives a name or a number counted from 1.
    """
    path = existing_file(path)
    if path.suffix.lower() not in _MODULES:
        raise InputError(f"{path}: not a score format that can be read; export one of {', '.join(SCORE_SUFFIXES)}")
    try:
        return import_module(f"{__name__}.{_MODULES[path.suffix.lower()]}").read(path, part)
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error

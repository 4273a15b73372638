"""Score files. Each format has a module that is imported only when a file needs it.

Every module has `read(path, part, encoding) -> Song`. One whose suffix other files share has `holds_notes(path)`.
One that can be exported has a class `Project(data, part, encoding)`, whose `amended` gives the new file, and, if it can
be made from notes alone, `blank(songs) -> bytes`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, existing_file
from mgpvol.score.notes import BREATHS, Score
from mgpvol.score.song import PartName, Song

_MODULES = {
    **dict.fromkeys([".csv", ".tsv"], "table"),
    **dict.fromkeys([".mid", ".midi", ".kar"], "midi"),
    **dict.fromkeys([".musicxml", ".xml", ".mxl"], "musicxml"),
    ".ust": "ust",
    ".ustx": "ustx",
    ".ds": "ds",
    ".lab": "hts",
}
SCORE_SUFFIXES = tuple(_MODULES)
_SHARED_SUFFIXES = (".csv", ".tsv", ".xml", ".lab")  # Files that are no scores have these too.


def read_score(
    path: PathLike, part: PartName = None, *, encoding: str | None = None, language: str | None = None
) -> Score:
    """The vocal line of a note table, of a MIDI, MusicXML, UST, USTX or DiffSinger file, or of HTS full-context labels.

    Of several parts, the only one with lyrics is read, unless `part` gives a name or a number counted from 1.
    `encoding`, such as "gbk", is that of a file that declares none. `language`, such as "en", is that of the lyrics.
    Both are otherwise decided from the lyrics.
    """
    return read_song(path, part, encoding=encoding, language=language).score


def read_song(
    path: PathLike, part: PartName = None, *, encoding: str | None = None, language: str | None = None
) -> Song:
    """The vocal line with its tempo. The options are those of `read_score`."""
    path = existing_file(path)
    with naming(path):
        song = format_of(path).read(path, part, encoding)
        is_sung = np.array([not BREATHS.fullmatch(lyric) for lyric in song.score.lyric])
        score = song.score if is_sung.all() else song.score.select(is_sung)
    return replace(song, score=replace(score, language=language) if language else score)


def read_songs(path: PathLike, parts: Sequence[PartName] | None, **reading: str | None) -> list[Song]:
    """Each of the `parts` once or, if None, all that have lyrics; all of them if none has. Options are as above."""
    if parts is None:
        parts = [index + 1 for index in read_song(path, 1, **reading).part.voices]
    songs = [read_song(path, part, **reading) for part in parts]
    return list({song.part.index: song for song in songs}.values())


def holds_notes(path: PathLike) -> bool:
    """Whether a file is meant as a score, by a quick look. A broken score is, so that its error gets reported."""
    path = Path(path)
    if path.suffix.lower() in _SHARED_SUFFIXES:
        return format_of(path).holds_notes(path)
    return path.suffix.lower() in _MODULES


def format_of(path: PathLike) -> ModuleType:
    """The module for the format that the file's suffix names."""
    suffix = Path(path).suffix.lower()
    if suffix not in _MODULES:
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

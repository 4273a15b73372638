"""Notes, dynamics and pitch written into the files that synthesisers read, and read back from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import TABLE_SUFFIXES, PathLike, atomic_write, check_writable, existing_file, same_file
from mgpvol.backbone.tables import write_table
from mgpvol.backbone.text import read_bytes
from mgpvol.score.expression import EXPRESSION_CONTROLLER, Amendment, Expression
from mgpvol.score.formats import format_of, naming, read_song
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName, Song, Tempo

MIDI_SUFFIXES = (".mid", ".midi")
DYNAMICS_SUFFIXES = (*MIDI_SUFFIXES, ".ustx")
EXPORT_SUFFIXES = (*DYNAMICS_SUFFIXES, ".ds")
NOTE_SUFFIXES = (*TABLE_SUFFIXES, *MIDI_SUFFIXES)


def write_score(out: PathLike, score: Score) -> None:
    """Write the notes as a table or, if `out` ends in .mid or .midi, as a MIDI file at 120 beats a minute."""
    check_writable(out, NOTE_SUFFIXES)
    if Path(out).suffix.lower() in TABLE_SUFFIXES:
        write_table(out, score.columns())
        return
    with atomic_write(out) as draft:
        draft.write_bytes(format_of(out).blank([Song(score, Tempo())]))


def write_dynamics(
    out: PathLike,
    score_path: PathLike,
    times: np.ndarray,
    gain_db: np.ndarray,
    part: PartName = None,
    *,
    in_place: bool = False,
    encoding: str | None = None,
    language: str | None = None,
) -> None:
    """Write the score with a gain curve: MIDI's expression controller, or USTX's `dyn` centred on 0 dB.

    `times` in seconds and `gain_db` have shape (frames,). `gain_db` is NaN in rests, which are bridged and not
    muted, because consonants begin there. If `out` has the score's own format, the rest of the file is kept as it
    is. `out` may be the score itself only if `in_place`. `part`, `encoding` and `language` are as for `read_score`.
    """
    check_writable(out, DYNAMICS_SUFFIXES)
    check_export(out, score_path, in_place)
    song = read_song(score_path, part, encoding=encoding, language=language)
    expression = Expression(np.asarray(times, float), np.asarray(gain_db, float))
    write_expressions(out, score_path, {song: expression}, Amendment(), encoding)


def write_expressions(
    out: PathLike, source: PathLike | None, parts: Mapping[Song, Expression], how: Amendment, encoding: str | None
) -> list[int]:
    """Write each song's expression into a copy of the `source` that they were read from, or else into a new project.

    Returns the number that each song has among the parts of `out`.
    """
    out_format, songs = format_of(out), list(parts)
    with naming(source or out):
        if source is not None and format_of(source) is out_format:
            data, numbers = read_bytes(source, out_format.MAX_MEGABYTES), [song.part.index + 1 for song in songs]
        else:
            data, numbers = _new_project(out, source, songs, encoding), list(range(1, len(songs) + 1))
            encoding = "utf-8"
        for number, expression in zip(numbers, parts.values(), strict=True):
            data = out_format.Project(data, number, encoding).amended(_writable(out, expression), how)
    with atomic_write(out) as draft:
        draft.write_bytes(data)
    return numbers


def check_export(out: PathLike, score_path: PathLike | None, in_place: bool) -> None:
    """Refuse an output that cannot hold the score, or that is the score itself unless that was asked for."""
    check_writable(out, EXPORT_SUFFIXES)
    is_same_format = score_path is not None and format_of(out) is format_of(score_path)
    if Path(out).suffix.lower() == ".ds" and not is_same_format:
        raise InputError(f"{out}: DiffSinger needs phonemes, so only a .ds score can be amended; give one as the score")
    if score_path is not None and same_file(out, score_path) and not (in_place and is_same_format):
        raise InputError(
            f"{out}: this file is also an input; name another output, or amend it with --in-place (in_place=True)"
        )


def read_dynamics(
    path: PathLike,
    times: np.ndarray,
    part: PartName = None,
    *,
    controller: int = EXPRESSION_CONTROLLER,
    encoding: str | None = None,
    language: str | None = None,
) -> np.ndarray:
    """The gain in dB that a MIDI or USTX file applies at `times` in seconds, with their shape.

    It takes the options of `read_score`, so that one set serves both. The curve does not depend on `language`.
    """
    if Path(path).suffix.lower() not in DYNAMICS_SUFFIXES:
        raise InputError(f"{path}: this format holds no gain curve; name one of {', '.join(DYNAMICS_SUFFIXES)}")
    gain_db = read_expression(path, np.asarray(times, float), part, controller, encoding, with_pitch=False).gain_db
    assert gain_db is not None
    return gain_db


def read_expression(
    path: PathLike, times: np.ndarray, part: PartName, controller: int, encoding: str | None, with_pitch: bool = True
) -> Expression:
    """What a synthesiser makes of a part of an exported file, at `times` in seconds."""
    path, its_format = existing_file(path), format_of(path)
    with naming(path):
        project = its_format.Project(read_bytes(path, its_format.MAX_MEGABYTES), part, encoding)
        gain_db = project.dynamics(times, controller) if path.suffix.lower() in DYNAMICS_SUFFIXES else None
        return Expression(times, gain_db, project.pitch(times) if with_pitch else None)


def _new_project(out: PathLike, source: PathLike | None, songs: Sequence[Song], encoding: str | None) -> bytes:
    """The songs' notes in the output's format. A UST has more than notes that a USTX can hold."""
    if source is not None and (Path(source).suffix.lower(), Path(out).suffix.lower()) == (".ust", ".ustx"):
        return format_of(source).as_ustx(Path(source), encoding)
    return format_of(out).blank(songs)


def _writable(out: PathLike, expression: Expression) -> Expression:
    """As much of the expression as the output's format holds."""
    if any(curve is not None and not np.isfinite(curve).any() for curve in (expression.gain_db, expression.pitch)):
        raise InputError("no note is long enough to hold a frame of the curve; check the tempo")
    if Path(out).suffix.lower() in DYNAMICS_SUFFIXES:
        return expression
    if expression.pitch is None:
        raise InputError("only pitch goes into a .ds file, and there is none; use a singer that has learned pitch")
    return replace(expression, gain_db=None)

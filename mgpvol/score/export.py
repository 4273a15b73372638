"""Notes and dynamics written into the files that synthesisers read, and dynamics read back from them."""

from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import TABLE_SUFFIXES, PathLike, atomic_write, check_writable, existing_file, same_file
from mgpvol.backbone.tables import write_table
from mgpvol.score.formats import format_of, naming, read_song
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName, Song, Tempo

EXPORT_SUFFIXES = (".mid", ".midi", ".ustx")
NOTE_SUFFIXES = (*TABLE_SUFFIXES, ".mid", ".midi")


def write_score(out: PathLike, score: Score) -> None:
    """Write the notes as a table or, if `out` ends in .mid or .midi, as a MIDI file at 120 beats a minute."""
    check_writable(out, NOTE_SUFFIXES)
    if Path(out).suffix.lower() in TABLE_SUFFIXES:
        write_table(out, score.columns())
        return
    with atomic_write(out) as draft:
        draft.write_bytes(format_of(out).blank(Song(score, Tempo())))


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
    check_export(out, score_path, in_place)
    times, gain_db = np.asarray(times, float), np.asarray(gain_db, float)
    sung = np.isfinite(gain_db)
    if not sung.any():
        raise InputError(f"{score_path}: no note is long enough to hold a frame of dynamics; check the tempo")
    bridged = np.interp(times, times[sung], gain_db[sung]) - np.median(gain_db[sung])
    out_format, source = format_of(out), existing_file(score_path)
    with naming(source):
        if format_of(source) is out_format:
            project = out_format.open_project(source, part, encoding)
        else:
            song = read_song(source, part, encoding=encoding, language=language)
            project = out_format.Project(out_format.blank(song))
        data = project.with_dynamics(times, bridged)
    with atomic_write(out) as draft:
        draft.write_bytes(data)


def check_export(out: PathLike, score_path: PathLike, in_place: bool) -> None:
    """Refuse an output that cannot hold a score, or that is the score itself unless that was asked for."""
    check_writable(out, EXPORT_SUFFIXES)
    if same_file(out, score_path) and not (in_place and format_of(out) is format_of(score_path)):
        raise InputError(
            f"{out}: this file is also an input; name another output, or amend it with --in-place (in_place=True)"
        )


def read_dynamics(
    path: PathLike,
    times: np.ndarray,
    part: PartName = None,
    *,
    encoding: str | None = None,
    language: str | None = None,
) -> np.ndarray:
    """The gain in dB that a MIDI or USTX file applies at `times` in seconds, with their shape.

    It takes the options of `read_score`, so that one set serves both. The curve does not depend on `language`.
    """
    if Path(path).suffix.lower() not in EXPORT_SUFFIXES:
        raise InputError(f"{path}: this format holds no gain curve; name one of {', '.join(EXPORT_SUFFIXES)}")
    path = existing_file(path)
    with naming(path):
        return format_of(path).open_project(path, part, encoding).dynamics(np.asarray(times, float))

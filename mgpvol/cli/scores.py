"""The commands that work on one score or one recording."""

from pathlib import Path
from typing import Annotated

import typer

from mgpvol.backbone.files import TABLE_SUFFIXES, check_writable

ScorePath = Annotated[Path, typer.Argument(help="A note table, or a MIDI, MusicXML, UST or USTX file.")]
AudioPath = Annotated[Path, typer.Argument(help="A recording of one voice.")]
Part = Annotated[str | None, typer.Option(help="The part's name or number, where a score has several.")]
TableOut = Annotated[Path | None, typer.Option("-o", "--out", help="A .csv or .tsv file; by default standard output.")]


def notes(score: ScorePath, out: TableOut = None, part: Part = None) -> None:
    """Show the notes that are read from a score."""
    from mgpvol.backbone.tables import write_table
    from mgpvol.score.formats import read_score

    check_output(out, TABLE_SUFFIXES, score)
    write_table(out, read_score(score, part).columns())


def transcribe(audio: AudioPath, out: TableOut = None) -> None:
    """Make a note table from a recording."""
    check_output(out, TABLE_SUFFIXES, audio)
    from mgpvol.api import recordings
    from mgpvol.backbone.tables import write_table

    write_table(out, recordings.transcribe(audio).columns(), decimals=2)


def apply(
    model: Annotated[Path, typer.Argument(help="A singer made by fit.")],
    score: ScorePath,
    audio: AudioPath,
    out: Annotated[Path, typer.Option("-o", "--out", help="A .wav, .flac or .aiff file.")],
    strength: Annotated[float, typer.Option(help="0 keeps the recording's phrasing, and 1 replaces it.")] = 1.0,
    part: Part = None,
) -> None:
    """Give a recording another singer's dynamics."""
    check_output(out, (), model, score, audio)
    from mgpvol.api import recordings
    from mgpvol.api.models import load_singer

    recordings.apply(load_singer(model), score, audio, out, strength, part)


def check_output(path: Path | None, suffixes: tuple[str, ...], *inputs: Path | None) -> None:
    """Refuse an optional output that cannot be written, or that is one of the command's inputs."""
    if path:
        check_writable(path, suffixes, inputs)

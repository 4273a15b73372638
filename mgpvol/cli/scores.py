"""The commands that work on one score or one recording."""

from pathlib import Path
from typing import Annotated

import typer

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import TABLE_SUFFIXES
from mgpvol.cli.model_options import Scale
from mgpvol.cli.options import Options, ScorePath, check_output, with_options
from mgpvol.cli.reading_options import Channel, audio_options, score_options

AudioPath = Annotated[Path, typer.Argument(help="A recording of one voice.")]
TableOut = Annotated[Path | None, typer.Option("-o", "--out", help="A .csv or .tsv file; by default standard output.")]
NotesOut = Annotated[
    Path | None, typer.Option("-o", "--out", help="A .csv, .tsv or .mid file; by default standard output.")
]


@with_options(score_options)
def notes(score: ScorePath, out: TableOut = None, *, options: Options) -> None:
    """Show the notes that are read from a score."""
    from mgpvol.backbone.tables import write_table
    from mgpvol.score.formats import read_score

    check_output(out, TABLE_SUFFIXES, score)
    write_table(out, read_score(score, **options).columns())


@with_options(audio_options)
def transcribe(audio: AudioPath, out: NotesOut = None, *, options: Options) -> None:
    """Make a note table or a MIDI file from a recording."""
    from mgpvol.score.export import NOTE_SUFFIXES, write_score

    check_output(out, NOTE_SUFFIXES, audio)
    from mgpvol.api import recordings
    from mgpvol.backbone.tables import write_table

    score = recordings.transcribe(audio, **options)
    if out is None or out.suffix.lower() in TABLE_SUFFIXES:
        write_table(out, score.columns(), decimals=2)  # Times are in whole frames, and pitches to the cent.
    else:
        write_score(out, score)


@with_options(score_options, audio_options)
def apply(
    model: Annotated[Path, typer.Argument(help="A singer made by fit, or a ready-made one: nit or pjs.")],
    files: Annotated[
        list[Path], typer.Argument(metavar="[score] audio", help="A recording of one voice, after its score if any.")
    ],
    out: Annotated[Path, typer.Option("-o", "--out", help="A .wav, .flac or .aiff file.")],
    strength: Annotated[float, typer.Option(help="0 keeps the recording's phrasing, and 1 replaces it.")] = 1.0,
    *,
    options: Options,
) -> None:
    """Give a recording another singer's dynamics. Without a score, it is transcribed."""
    if len(files) > 2:
        raise InputError(f"{len(files)} files follow the model; give one recording, after its score if it has one")
    score, audio = files[0] if len(files) == 2 else None, files[-1]
    check_output(out, (), model, *files)
    from mgpvol.api import recordings
    from mgpvol.api.models import load_singer

    recordings.apply(load_singer(model), score, audio, out, strength, **options)


def volume(audio: AudioPath, out: TableOut = None, scale: Scale = "db", channel: Channel = None) -> None:
    """Measure a recording's volume every 10 ms."""
    check_output(out, TABLE_SUFFIXES, audio)
    from mgpvol.audio.volume import volume as measure
    from mgpvol.backbone.tables import write_table

    contour = measure(audio, scale, channel)
    decimals = 3 if scale == "db" else 9  # A pause's linear volume can be a millionth.
    write_table(out, {"time": contour.times, "volume": contour.values}, decimals)

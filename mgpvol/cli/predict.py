"""The command that performs a score."""

import math
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mgpvol.backbone.errors import InputError
from mgpvol.cli.options import ScorePath
from mgpvol.cli.reading_options import Encoding, Language

Model = Annotated[Path, Argument(help="A singer made by fit, or a ready-made one: nit or pjs.")]
_PLACE = r"\s*((?:\d+:)?\d+(?:\.\d*)?)?\s*"  # A number, or minutes and seconds.
_RANGE = re.compile(f"{_PLACE}(?:([-–]){_PLACE})?")


def predict(
    model: Model,
    score: ScorePath,
    out: Annotated[
        Path | None,
        Option("-o", "--out", help="A .ustx, .mid, .ds, .wav, .csv or .tsv file; by default a table is printed."),
    ] = None,
    plot: Annotated[Path | None, Option(help="Also draw what is written, as a .png, .svg or .pdf figure.")] = None,
    sample: Annotated[
        int | None, Option(metavar="SEED", help="Give one take, and not the singer at their best.")
    ] = None,
    strength: Annotated[float, Option(help="Scales everything: 0 is flat, and 1 is as the singer does.")] = 1.0,
    dynamics: Annotated[float | None, Option(help="The strength of the dynamics alone.")] = None,
    glides: Annotated[float | None, Option(help="The strength of glides and scoops alone.")] = None,
    vibrato: Annotated[float | None, Option(help="The strength of the vibrato alone.")] = None,
    intonation: Annotated[
        float | None, Option(help="How far held notes stray from their pitch; 0 by default, and 1 in a take.")
    ] = None,
    target: Annotated[str | None, Option(help="Write only this target, such as volume or pitch.")] = None,
    part: Annotated[list[str] | None, Option(help="A part's name or number. Repeat it for several.")] = None,
    all_parts: Annotated[bool, Option("--all-parts", help="Perform every part that has lyrics.")] = False,
    bars: Annotated[str | None, Option(metavar="FIRST-LAST", help="Write only these bars, such as 5-12 or 9-.")] = None,
    seconds: Annotated[str | None, Option(metavar="START-END", help="Or this stretch, such as 30-1:15.5.")] = None,
    add: Annotated[bool, Option("--add", help="Add to the curves that the project has.")] = False,
    retune: Annotated[bool, Option("--retune", help="Also give the pitch to notes that are tuned already.")] = False,
    controller: Annotated[int, Option(help="The MIDI controller for dynamics, such as 1, 2, 7 or 11.")] = 11,
    bend_range: Annotated[
        int | None, Option(help="The range of MIDI's pitch bend in semitones; by default one that fits.")
    ] = None,
    in_place: Annotated[bool, Option("--in-place", help="Amend the MIDI, USTX or .ds score itself.")] = False,
    encoding: Encoding = None,
    language: Language = None,
) -> None:
    """Perform a score as a singer would, into your project or a recording."""
    from mgpvol.api.destination import Destination
    from mgpvol.score.formats import read_songs

    if part and all_parts:
        raise InputError("both --part and --all-parts are given; choose one")
    destination = Destination(
        score if in_place and out is None else out,
        score,
        bars=_bars(bars),
        seconds=_seconds(seconds),
        add=add,
        retune=retune,
        controller=controller,
        bend_range=bend_range,
        in_place=in_place,
        plot=plot,
        encoding=encoding,
    )
    destination.check([model])
    songs = read_songs(score, None if all_parts else part or [None], encoding=encoding, language=language)
    destination.amendment(songs)  # A mistake in the range shows before the model is loaded.
    from mgpvol.api.models import load_singer
    from mgpvol.api.outputs import all_strengths, write_prediction

    sides = {"dynamics": dynamics, "glides": glides, "vibrato": vibrato, "intonation": intonation}
    strengths = all_strengths(strength, sample, **sides)
    write_prediction(load_singer(model), songs, destination, sample, strengths, target)


def _bars(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    found = _RANGE.fullmatch(text)
    if not found or not (found[1] or found[3]) or re.search("[.:]", text):
        raise InputError(f"--bars {text[:40]!r} is no range; give whole bars, as in 5-12, 9- or 7")
    first, dash, last = found.groups()
    return float(first or 0), float(last or (math.inf if dash else first))


def _seconds(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    found = _RANGE.fullmatch(text)
    if not found or not found[2] or not (found[1] or found[3]):
        raise InputError(f"--seconds {text[:40]!r} is no range; give its start and end, as in 30-45.5, 1:10- or -20")
    return _clock(found[1] or "0"), _clock(found[3] or "inf")


def _clock(text: str) -> float:
    minutes, _, seconds = text.rpartition(":")
    return 60 * float(minutes or 0) + float(seconds)

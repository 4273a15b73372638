"""The command that performs a score."""

from pathlib import Path
from typing import Annotated

import typer

from mgpvol.cli.models import FIGURE_SUFFIXES, Model, Plot, TargetName
from mgpvol.cli.options import Options, ScorePath, check_output, with_options
from mgpvol.cli.reading_options import score_options


@with_options(score_options)
def predict(
    model: Model,
    score: ScorePath,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="A .csv, .tsv, .mid or .ustx file; by default standard output.")
    ] = None,
    plot: Plot = None,
    strength: Annotated[float, typer.Option(help="Scales the effect: 0 is flat, and 1 is as the singer does.")] = 1.0,
    sample: Annotated[
        int | None, typer.Option(metavar="SEED", help="Give one performance instead of the mean.")
    ] = None,
    target: TargetName = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Amend the MIDI or USTX score itself.")] = False,
    *,
    options: Options,
) -> None:
    """Predict how a singer would perform a score."""
    check_output(plot, FIGURE_SUFFIXES, model, score)
    from mgpvol.api.models import load_singer
    from mgpvol.api.outputs import check_curve_output, write_curve

    if in_place and out is None:
        out = score
    check_curve_output(out, score, in_place, [model])
    curve = load_singer(model).predict(score, target=target, **options)
    write_curve(curve, out, score, strength, sample, in_place=in_place, **options)
    if plot:
        from mgpvol import plots

        plots.save(plots.plot_curve(curve), plot)

"""The commands that fit, use and judge models of singers."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from mgpvol.backbone.files import FIGURE_SUFFIXES, check_writable
from mgpvol.cli.model_options import model_options
from mgpvol.cli.options import Options, check_output, with_options
from mgpvol.cli.reading_options import reading_options

Folder = Annotated[Path, typer.Argument(help="A folder of recordings, with scores of the same names or with none.")]
Model = Annotated[Path, typer.Argument(help="A singer made by fit.")]
TargetName = Annotated[str | None, typer.Option("--target", help="Which of its targets; by default the first.")]
Plot = Annotated[Path | None, typer.Option(help="Also draw a .png, .svg or .pdf figure.")]


def demo(out: Annotated[Path, typer.Option("-o", "--out", help="A folder to write to.")] = Path("mgpvol-demo")) -> None:
    """Fit a synthetic singer, and hear a ready-made one."""
    from mgpvol.api.demo import run_demo

    run_demo(out, typer.echo)


@with_options(reading_options, model_options)
def fit(
    folder: Folder,
    out: Annotated[Path, typer.Option("-o", "--out", help="The model file to write.")],
    *,
    options: Options,
) -> None:
    """Learn a singer from a folder of takes."""
    check_writable(out)
    from mgpvol.alignment.folders import take_files
    from mgpvol.api import models

    check_writable(out, inputs=take_files(folder))
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    singer = models.fit(folder, **options, checkpoint=checkpoint)
    singer.save(out)
    typer.echo(f"Learned {singer.summary}, and wrote {out}.", err=True)


def share(model: Model, out: Annotated[Path, typer.Option("-o", "--out", help="The copy to write.")]) -> None:
    """Copy a singer without the trace, contours, notes, lyrics and names of its takes."""
    check_writable(out, inputs=[model])
    from mgpvol.api.models import load_singer
    from mgpvol.score.formats import naming

    singer = load_singer(model)
    with naming(model):
        copy = singer.for_sharing()
    copy.save(out)


@with_options(reading_options, model_options)
def evaluate(
    folder: Folder,
    split: Annotated[Literal["songs", "paper"], typer.Option(help="By song, or 60/40 within each song.")] = "songs",
    folds: Annotated[int, typer.Option(help="Folds of songs.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Plot = None,
    *,
    options: Options,
) -> None:
    """Score predictions for held-out singing: of volume, unless --target names others."""
    check_output(plot, FIGURE_SUFFIXES)
    from mgpvol.api import studies

    found = studies.evaluate(folder, split=split, folds=folds, **options)
    evaluations = list(found.values()) if isinstance(found, dict) else [found]
    if as_json:
        by_name = {one.target: one.as_dict() for one in evaluations}
        typer.echo(json.dumps(by_name if isinstance(found, dict) else found.as_dict()))
    else:
        typer.echo("\n\n".join(map(str, evaluations)))
    if plot:
        from mgpvol import plots

        axes = plots.new_axes(2 * len(evaluations), (9 * len(evaluations), 3.6))
        for k, evaluation in enumerate(evaluations):
            plots.plot_evaluation(evaluation, axes[2 * k : 2 * k + 2])
        plots.save(axes[0], plot)


def diagnose(
    model: Model,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Also write the trace, as a .nc file for ArviZ.")
    ] = None,
    target: TargetName = None,
) -> None:
    """Say whether a model's chains agree."""
    check_output(out, (".nc",), model)
    from mgpvol.api.models import load, load_singer
    from mgpvol.diagnostics import convergence
    from mgpvol.diagnostics.trace import write_trace
    from mgpvol.score.formats import naming

    with naming(model):
        if target is None:
            trace = load(model).to_arviz(checks=bool(out))
        else:
            trace = load_singer(model).to_arviz(target, checks=bool(out))
    typer.echo(convergence.diagnose(trace))
    if out:
        write_trace(out, trace)

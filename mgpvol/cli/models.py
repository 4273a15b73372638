"""The commands that fit, use and judge models of singers."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mgpvol.backbone.files import TABLE_SUFFIXES, check_writable
from mgpvol.cli.scores import AudioPath, Part, ScorePath, TableOut, check_output

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")

Folder = Annotated[Path, typer.Argument(help="Recordings, each with the score of the same stem or all without.")]
Model = Annotated[Path, typer.Argument(help="A singer made by fit.")]
Preset = Annotated[Literal["default", "paper"], typer.Option(help="The improved model, or the published one.")]
Target = Annotated[Literal["volume", "pitch"], typer.Option(help="What to model.")]
Scale = Annotated[Literal["db", "linear"], typer.Option(help="The scale of volume.")]
Contexts = Annotated[int, typer.Option(help="The paper's 3 or 7 inputs, for that preset.")]
Experts = Annotated[str | None, typer.Option(help="A number, or auto. By default the preset's.")]
Sweeps = Annotated[int | None, typer.Option(help="Gibbs sweeps in each chain, warm-up included.")]
Chains = Annotated[int | None, typer.Option(help="Gibbs chains; 2 by default.")]
Stickiness = Annotated[float | None, typer.Option(help="Log odds for a frame to keep its neighbour's expert.")]
Engine = Annotated[Literal["gibbs", "svi"], typer.Option(help="Gibbs sampling, or variational inference.")]
Device = Annotated[str, typer.Option(help="Where svi runs: cpu, cuda or auto.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Align = Annotated[bool, typer.Option(help="Check each take against its score, and correct its timing and key.")]
Plot = Annotated[Path | None, typer.Option(help="Also draw a .png, .svg or .pdf figure.")]


def demo(out: Annotated[Path, typer.Option("-o", "--out", help="A folder to write to.")] = Path("mgpvol-demo")) -> None:
    """Fit and predict a synthetic singer."""
    from mgpvol.api.demo import run_demo

    run_demo(out, typer.echo)


def fit(
    folder: Folder,
    out: Annotated[Path, typer.Option("-o", "--out", help="The model file to write.")],
    preset: Preset = "default",
    target: Target = "volume",
    scale: Scale = "db",
    contexts: Contexts = 3,
    experts: Experts = None,
    sweeps: Sweeps = None,
    chains: Chains = None,
    stickiness: Stickiness = None,
    engine: Engine = "gibbs",
    device: Device = "cpu",
    seed: Seed = 0,
    align: Align = True,
    part: Part = None,
) -> None:
    """Learn a singer from a folder of takes."""
    options = _fit_options(locals(), "out")
    check_writable(out)
    from mgpvol.api import models
    from mgpvol.singing.takes import take_files

    check_writable(out, inputs=take_files(folder))
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    singer = models.fit(**options, checkpoint=checkpoint)
    singer.save(out)
    typer.echo(f"Learned from {len(singer.time)} frames of {len(singer.takes)} takes, and wrote {out}.", err=True)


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
    part: Part = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Amend the MIDI or USTX score itself.")] = False,
) -> None:
    """Predict how a singer would perform a score."""
    check_output(plot, FIGURE_SUFFIXES, model, score)
    from mgpvol.api.models import load_singer
    from mgpvol.api.outputs import check_curve_output, write_curve

    if in_place and out is None:
        out = score
    check_curve_output(out, score, in_place, [model])
    curve = load_singer(model).predict(score, part)
    write_curve(curve, out, score, strength, sample, part, in_place=in_place)
    if plot:
        from mgpvol import plots

        plots.save(plots.plot_curve(curve), plot)


def evaluate(
    folder: Folder,
    split: Annotated[Literal["songs", "paper"], typer.Option(help="By song, or 60/40 within each song.")] = "songs",
    folds: Annotated[int, typer.Option(help="Folds of songs.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Plot = None,
    preset: Preset = "default",
    target: Target = "volume",
    scale: Scale = "db",
    contexts: Contexts = 3,
    experts: Experts = None,
    sweeps: Sweeps = None,
    chains: Chains = None,
    stickiness: Stickiness = None,
    engine: Engine = "gibbs",
    device: Device = "cpu",
    seed: Seed = 0,
    align: Align = True,
    part: Part = None,
) -> None:
    """Score predictions for held-out singing."""
    options = _fit_options(locals(), "as_json", "plot")
    check_output(plot, FIGURE_SUFFIXES)
    from mgpvol.api import studies

    evaluation = studies.evaluate(**options)
    typer.echo(json.dumps(evaluation.as_dict()) if as_json else evaluation)
    if plot:
        from mgpvol import plots

        plots.save(plots.plot_evaluation(evaluation)[0], plot)


def diagnose(
    model: Model,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Also write the trace, as a .nc file for ArviZ.")
    ] = None,
) -> None:
    """Say whether a model's chains agree."""
    check_output(out, (".nc",), model)
    from mgpvol.api.models import load
    from mgpvol.inference import diagnosis
    from mgpvol.inference.trace import write_trace

    trace = load(model).to_arviz()
    typer.echo(diagnosis.diagnose(trace))
    if out:
        write_trace(out, trace)


def compare(
    models: Annotated[list[Path], typer.Argument(help="Singers made by fit.")],
    take: Annotated[Path | None, typer.Option(help="A recording, or a folder of them: who explains it best?")] = None,
    plot: Plot = None,
) -> None:
    """Show what distinguishes singers."""
    check_output(plot, FIGURE_SUFFIXES, *models, take)
    from mgpvol.api import studies

    comparison = studies.compare(models, take)
    typer.echo(comparison)
    if plot:
        from mgpvol import plots

        plots.save(plots.plot_comparison(comparison)[0], plot)


def volume(audio: AudioPath, out: TableOut = None, scale: Scale = "db") -> None:
    """Measure a recording's volume every 10 ms."""
    check_output(out, TABLE_SUFFIXES, audio)
    from mgpvol.backbone.tables import write_table
    from mgpvol.singing.volume import volume as measure

    contour = measure(audio, scale)
    write_table(out, {"time": contour.times, "volume": contour.values}, 3 if scale == "db" else 9)


def _fit_options(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    """A command's arguments for `fit`, less `others` and those that are left to the preset."""
    options = {name: value for name, value in arguments.items() if value is not None and name not in others}
    if options.get("experts", "").isdecimal():
        options["experts"] = int(options["experts"])
    return options

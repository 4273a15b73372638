"""The `spice` command. Each command imports what it needs when it runs, so that help is instant."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import spice
from mgpvol.backbone.command import new_app, report_error, run_app
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import check_writable
from mgpvol.backbone.progress import progress_bar

app = new_app("Track the pitch of singing, speech and solo instruments.")

ModelOption = Annotated[Path | None, Option(help="A model file. By default, the shipped model.")]
ModelOutput = Annotated[Path, Option("--output", "-o", help="The model file to write.")]
LabelledFolder = Annotated[
    Path, Argument(metavar="DIR", help="Recordings, with time,frequency tables or .pv files of the same names.")
]
Device = Annotated[str, Option(help="cpu, cuda, mps or auto.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


@app.command()
def track(
    audio: Annotated[list[Path], Argument(help="Recordings, or folders of them.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A CSV file, or a folder for NAME.f0.csv. By default, the screen.")
    ] = None,
    hop: Annotated[float, Option(help="Seconds between frames.")] = 0.01,
    fmin: Annotated[float | None, Option(help="The lowest pitch to look for, in Hz.")] = None,
    fmax: Annotated[float | None, Option(help="The highest pitch to look for, in Hz.")] = None,
    channel: Annotated[int | None, Option(help="One channel, counted from 0. By default, their mean.")] = None,
    plot: Annotated[bool, Option("--plot", help="Also draw a PNG, beside the CSV file or else here.")] = False,
    model: ModelOption = None,
    device: Device = "cpu",
) -> None:
    """Write time, frequency, confidence and voicing as CSV."""
    from spice.batch import plan, print_tracks
    from spice.tracking import check_settings

    check_settings(hop, fmin, fmax)
    tracker = spice.load(model, device)
    jobs, errors = plan(audio, output, plot, model)
    to_print = {}
    with progress_bar("Tracking", len(jobs), show=len(jobs) > 1) as advance:
        for job in jobs:
            try:
                result = spice.estimate(job.recording, hop=hop, fmin=fmin, fmax=fmax, channel=channel, model=tracker)
                if job.table:
                    result.save(job.table)
                else:
                    to_print[job.recording] = result
                if job.picture:
                    spice.plot_track(result, job.recording, job.picture, channel)
            except (InputError, OSError) as error:
                errors.append(error)
            advance(1)
    print_tracks(to_print, named=len(audio) > 1 or audio[0].is_dir())
    for mistake in errors:
        report_error(mistake)
    raise typer.Exit(2 if errors else 0)


@app.command()
def train(
    folder: Annotated[Path, Argument(metavar="DIR", help="Solo recordings. Labels beside them are never read.")],
    output: ModelOutput,
    preset: Annotated[str, Option(help="default adapts the shipped model; paper trains SPICE anew.")] = "default",
    steps: Annotated[int | None, Option(help="Batches to learn from. By default, a few minutes' worth.")] = None,
    width: Annotated[int | None, Option(help="Of the paper's encoder: 8 by default, 64 as published.")] = None,
    backing: Annotated[Path | None, Option(help="A folder of music without voices, to mix in.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Learn from unlabelled recordings. Run it again to resume."""
    spice.train(
        folder,
        output,
        preset=preset,
        steps=steps,
        width=width,
        backing=backing,
        seed=seed,
        device=device,
        progress=True,
    )
    typer.echo(f"saved {output}", err=True)


@app.command()
def calibrate(
    model: Annotated[Path, Argument(help="A model file, or the word default for the shipped model.")],
    folder: LabelledFolder,
    output: ModelOutput,
    labels: Annotated[int, Option(help="How many labelled frames to use, at most.")] = 30,
    seed: Seed = 0,
) -> None:
    """Fit a model's pitch scale to a few labelled frames."""
    from spice.labels import recordings_and_labels

    check_writable(output, inputs=recordings_and_labels(folder))
    result = spice.calibrate(None if model == Path("default") and not model.exists() else model, folder, labels, seed)
    result.model.save(output)
    typer.echo(
        f"{len(result.labels)} labels, median residual {result.residual:.1f} cents, {len(result.outliers)} outliers"
    )
    for label in result.outliers:
        place = f"{label.source} at {label.time:g} s"
        typer.echo(f"outlier: {place}, {label.frequency:.1f} Hz; the model hears {label.cents:+.0f} cents")


@app.command()
def evaluate(
    folder: LabelledFolder,
    model: ModelOption = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a model against labels, in percent."""
    scores = asdict(spice.evaluate(folder, model, progress=True))
    typer.echo(json.dumps(scores) if as_json else "\n".join(f"{name:20} {value}" for name, value in scores.items()))


def main() -> None:
    run_app(app, "spice")

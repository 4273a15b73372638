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

PIPE = Path("-")

app = new_app("Track the pitch of singing, speech and solo instruments.")

ModelOption = Annotated[Path | None, Option(help="A model file. By default, the shipped model.")]
ModelOutput = Annotated[Path, Option("--output", "-o", help="The model file to write.")]
LabelledFolder = Annotated[
    Path,
    Argument(metavar="DIR", help="Recordings, with time,frequency tables, PitchTiers or .pv files of the same names."),
]
Channel = Annotated[int | None, Option(help="One channel, counted from 0. By default, their mean.")]
Unit = Annotated[str | None, Option(help="hz or midi, for labels whose heading does not say.")]
Device = Annotated[str, Option(help="cpu, cuda, mps or auto.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


@app.command()
def track(
    audio: Annotated[list[Path], Argument(help="Recordings, folders of them, or - for raw audio from a pipe.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A file, or a folder for NAME.f0.csv. By default, the screen.")
    ] = None,
    format: Annotated[
        str | None, Option(help="csv, praat (a PitchTier) or sonic (for Sonic Visualiser). By default, by the name.")
    ] = None,
    hop: Annotated[float, Option(help="Seconds between frames.")] = 0.01,
    fmin: Annotated[float | None, Option(help="The lowest pitch to look for, in Hz.")] = None,
    fmax: Annotated[float | None, Option(help="The highest pitch to look for, in Hz.")] = None,
    channel: Channel = None,
    plot: Annotated[bool, Option("--plot", help="Also draw a PNG, beside the track's file or else here.")] = False,
    model: ModelOption = None,
    device: Device = "cpu",
    jobs: Annotated[int | None, Option(min=1, help="Cores to use. By default, all.")] = None,
    rate: Annotated[int | None, Option("--rate", "--sr", help="Of a pipe: its samples a second.")] = None,
    channels: Annotated[int, Option(help="Of a pipe: how many are interleaved.")] = 1,
    sample_type: Annotated[str, Option(help="Of a pipe: s16le, s32le, f32le or u8.")] = "s16le",
    delay: Annotated[float, Option(help="Of a pipe: the most seconds that a frame waits. More is faster.")] = 0.06,
) -> None:
    """Write time, frequency, confidence and voicing."""
    from spice.batch import Batch
    from spice.pipe import track_pipe
    from spice.tracking import Tracker

    if PIPE in audio:
        if len(audio) > 1 or plot:
            raise InputError("a pipe is tracked alone and without --plot; save the audio to a file first")
        if rate is None:
            raise InputError("raw audio does not state its sample rate; give it, as in --rate 44100")
        loaded = spice.load(model, device)
        stream = spice.Stream(rate, hop, delay=delay, fmin=fmin, fmax=fmax, channel=channel, model=loaded)
        track_pipe(stream, sample_type, channels, output, format, model)
        return
    if rate is not None:
        raise InputError("--rate describes raw audio from a pipe, and a file states its own; leave it out")
    tracker = Tracker.checked(spice.load(model, device), hop, fmin, fmax)
    mistakes = Batch(audio, output, format, plot, model).run(tracker, channel, jobs)
    for mistake in mistakes:
        report_error(mistake)
    raise typer.Exit(2 if mistakes else 0)


@app.command()
def train(
    folder: Annotated[Path, Argument(metavar="DIR", help="Solo recordings. Labels beside them are never read.")],
    output: ModelOutput,
    preset: Annotated[str, Option(help="default adapts the shipped model; paper trains SPICE anew.")] = "default",
    steps: Annotated[int | None, Option(help="Batches to learn from. By default, a few minutes' worth.")] = None,
    width: Annotated[int | None, Option(help="Of the paper's encoder: 8 by default, 64 as published.")] = None,
    backing: Annotated[Path | None, Option(help="A folder of music without voices, to mix in.")] = None,
    channel: Channel = None,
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
        channel=channel,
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
    max_shift: Annotated[float, Option(min=0, help="Cents from true tuning beyond which labels are refused.")] = 50,
    unit: Unit = None,
    channel: Channel = None,
    seed: Seed = 0,
) -> None:
    """Fit a model's pitch scale to a few labelled frames."""
    from spice.labels import recordings_and_labels

    check_writable(output, inputs=recordings_and_labels(folder))
    is_shipped = model == Path("default") and not model.exists()
    result = spice.calibrate(
        None if is_shipped else model, folder, labels, seed, max_shift=max_shift, unit=unit, channel=channel
    )
    result.model.save(output)
    typer.echo(
        f"{len(result.labels)} labels, median residual {result.residual:.1f} cents, "
        f"{len(result.outliers)} outliers, shift {result.shift:+z.1f} cents"
    )
    for label in result.outliers:
        place = f"{label.source} at {label.time:g} s"
        typer.echo(f"outlier: {place}, {label.frequency:.1f} Hz; the model hears {label.cents:+.0f} cents")


@app.command()
def evaluate(
    folder: LabelledFolder,
    model: ModelOption = None,
    unit: Unit = None,
    channel: Channel = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a model against labels, in percent."""
    scores = asdict(spice.evaluate(folder, model, progress=True, unit=unit, channel=channel))
    typer.echo(json.dumps(scores) if as_json else "\n".join(f"{name:20} {value}" for name, value in scores.items()))


def main() -> None:
    """The program's entry point."""
    run_app(app, "spice")

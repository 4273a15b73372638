"""The commands that measure and compare singers."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mgpvol.backbone.files import TABLE_SUFFIXES
from mgpvol.cli.models import FIGURE_SUFFIXES, Plot
from mgpvol.cli.options import Options, check_output, with_options
from mgpvol.cli.reading_options import reading_options

Pattern = Annotated[
    str | None,
    typer.Option(help="Where paths name singer and song, such as '{singer}_{song}_*'. By default, sub-folders do."),
]


@with_options(reading_options)
def analyse(
    folder: Annotated[Path, typer.Argument(help="Recordings of one singer or several, with or without scores.")],
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", help="A .csv or .tsv file; by default standard output, unless there is a report."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="An .html page to write, about all the singers.")] = None,
    models: Annotated[bool, typer.Option(help="Whether the report tries a model on each singer.")] = True,
    pattern: Pattern = None,
    *,
    options: Options,
) -> None:
    """Measure every note: tuning, timing, attack, glide and vibrato."""
    check_output(out, TABLE_SUFFIXES)
    from mgpvol.alignment.folders import take_files
    from mgpvol.api import research
    from mgpvol.backbone.tables import write_table

    check_output(out, TABLE_SUFFIXES, *take_files(folder))
    notes = research.analyse(folder, pattern, report=report, models=models, **options)
    if out or not report:
        write_table(out, notes.to_dict("list"), decimals=3)


@with_options(reading_options)
def compare(
    singers: Annotated[list[Path], typer.Argument(help="Singers made by fit, or folders of recordings.")],
    take: Annotated[Path | None, typer.Option(help="A recording, or a folder of them: who sang it?")] = None,
    out: Annotated[Path | None, typer.Option("-o", "--out", help="Also write a .csv, .tsv or .json file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Plot = None,
    pattern: Pattern = None,
    target: Annotated[
        str | None, typer.Option(help="The target of a take's log density; by default the first.")
    ] = None,
    *,
    options: Options,
) -> None:
    """Show what distinguishes singers."""
    from mgpvol.analysis.comparison import SUFFIXES
    from mgpvol.api import comparison as comparing

    inputs = comparing.files_read([*singers, take])
    check_output(plot, FIGURE_SUFFIXES, *inputs)
    check_output(out, SUFFIXES, *inputs)
    comparison = comparing.compare(singers, take, target=target, pattern=pattern, **options)
    typer.echo(json.dumps(comparison.as_dict()) if as_json else comparison)
    if out:
        comparison.save(out)
    if plot:
        from mgpvol import plots

        plots.save(plots.plot_comparison(comparison)[0], plot)

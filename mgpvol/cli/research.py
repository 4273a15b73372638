"""The commands that measure and compare singers."""

from pathlib import Path
from typing import Annotated

import typer

from mgpvol.cli.models import FIGURE_SUFFIXES, Plot, TargetName
from mgpvol.cli.options import Options, check_output, with_options
from mgpvol.cli.reading_options import reading_options


@with_options(reading_options)
def compare(
    models: Annotated[list[Path], typer.Argument(help="Singers made by fit.")],
    take: Annotated[Path | None, typer.Option(help="A recording, or a folder of them: who explains it best?")] = None,
    plot: Plot = None,
    target: TargetName = None,
    *,
    options: Options,
) -> None:
    """Show what distinguishes singers."""
    check_output(plot, FIGURE_SUFFIXES, *models, take)
    from mgpvol.api import studies

    comparison = studies.compare(models, take, target=target, **options)
    typer.echo(comparison)
    if plot:
        from mgpvol import plots

        plots.save(plots.plot_comparison(comparison)[0], plot)

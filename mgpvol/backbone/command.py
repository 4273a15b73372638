"""How both command-line programs look, report and fail."""

import gc
import logging
import sys

import typer

from mgpvol.backbone.errors import InputError


def new_app(summary: str) -> typer.Typer:
    # Plain help, because importing rich would double the time that --help takes.
    return typer.Typer(
        help=summary, add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def report_error(error: InputError | OSError) -> None:
    """Print a mistake as one line on standard error."""
    named = isinstance(error, OSError) and error.filename
    message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else str(error)
    typer.echo(f"error: {' '.join(message.splitlines())}", err=True)


def run_app(app: typer.Typer, package: str) -> None:
    """Run a program: the package's log goes to standard error, and a mistake ends it with status 2."""
    log = logging.getLogger(package)
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    gc.set_threshold(100_000)  # Importing torch makes so many objects that collecting often doubles the time.
    try:
        app(prog_name=package)
    except (InputError, OSError) as error:
        report_error(error)
        sys.exit(2)
    finally:
        gc.freeze()  # Nor need they be searched again on the way out.

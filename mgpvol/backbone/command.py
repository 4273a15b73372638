"""How both command-line programs look, report and fail."""

import gc
import io
import logging
import sys

import typer

from mgpvol.backbone.errors import InputError

OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Importing torch makes so many that Python's 700 doubles the time.


def new_app(summary: str) -> typer.Typer:
    """A program without commands yet, whose --help opens with `summary`."""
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
    _print_any_text()
    log = logging.getLogger(package)
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app(prog_name=package)
    except (InputError, OSError) as error:
        report_error(error)
        sys.exit(2)
    finally:
        # Freezing spares one last search of all those objects on the way out. But triton, which torch's optimisers
        # import, would then print a page about its own having leaked.
        if "triton" not in sys.modules:
            gc.freeze()


def _print_any_text() -> None:
    """Write UTF-8 to standard output, as to files. Windows gives a pipe its code page, which lacks ψ and most lyrics.

    Bytes of a file's name that are not text are printed as escapes, as they are on standard error.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")

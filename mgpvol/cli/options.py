"""How commands share options, and check their outputs."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from mgpvol.backbone.files import check_writable

Options = dict[str, Any]  # Keyword arguments for the Python call that a command makes.
Command = Callable[..., None]
ScorePath = Annotated[Path, typer.Argument(help="A note table, or a MIDI, MusicXML, UST, USTX or .ds file.")]


def with_options(*groups: Callable[..., Options]) -> Callable[[Command], Command]:
    """Give a command the parameters of each group. It receives what the groups return, merged, as `options`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            options: Options = {}
            for group in groups:
                options |= group(**{name: arguments.pop(name) for name in inspect.signature(group).parameters})
            command(**arguments, options=options)

        parameters = [
            parameter
            for function in (command, *groups)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.name != "options"
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate


def check_output(path: Path | None, suffixes: tuple[str, ...], *inputs: Path | None) -> None:
    """Refuse an optional output that cannot be written, or that is one of the command's inputs."""
    if path:
        check_writable(path, suffixes, inputs)

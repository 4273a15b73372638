"""The options that say how scores and recordings are read."""

from typing import Annotated

from typer import Option

from mgpvol.cli.options import Options

Part = Annotated[str | None, Option(help="The part's name or number, where a score has several.")]
Align = Annotated[bool, Option(help="Check each take against its score, and correct its timing and key.")]


def score_options(part: Part = None) -> Options:
    """The arguments of `read_score`."""
    return {"part": part}


def reading_options(align: Align = True, part: Part = None) -> Options:
    """The fields of `Reading`."""
    return {"align": align, "part": part}

"""The options that say how scores and recordings are read."""

from typing import Annotated

from typer import Option

from mgpvol.backbone.errors import InputError
from mgpvol.cli.options import Options

Align = Annotated[bool, Option(help="Check each take against its score, and correct its timing and key.")]
Part = Annotated[list[str] | None, Option(help="The part's name or number, where a score has several.")]
Encoding = Annotated[str | None, Option(help="The encoding of a score that does not declare one, such as shift_jis.")]
Language = Annotated[str | None, Option(help="The lyrics' language, such as en or ja; by default it is detected.")]
Channel = Annotated[int | None, Option(help="The voice's channel, counted from 0; by default the mean of all.")]
KeepDamaged = Annotated[
    bool, Option("--keep-damaged", help="Use a recording in spite of backing, noise, compression, gating or reverb.")
]


def score_options(part: Part = None, encoding: Encoding = None, language: Language = None) -> Options:
    """The arguments of `read_score`."""
    if part and len(part) > 1:  # It is a list only to see this: of two plain options, the last would win.
        raise InputError(f"--part is given {len(part)} times, and this command reads one part; choose one")
    return {"part": part[0] if part else None, "encoding": encoding, "language": language}


def audio_options(channel: Channel = None, keep_damaged: KeepDamaged = False) -> Options:
    """The arguments of the calls that listen to one recording."""
    return {"channel": channel, "keep_damaged": keep_damaged}


def reading_options(
    align: Align = True,
    part: Part = None,
    encoding: Encoding = None,
    language: Language = None,
    channel: Channel = None,
    keep_damaged: KeepDamaged = False,
) -> Options:
    """The fields of `Reading`."""
    return {"align": align} | score_options(part, encoding, language) | audio_options(channel, keep_damaged)

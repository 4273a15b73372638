"""The options with which takes are read."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from mgpvol.backbone.errors import InputError
from mgpvol.score.song import PartName


@dataclass(frozen=True)
class Reading:
    """How takes are read. Each field is an option of `fit` and `evaluate`."""

    align: bool = True
    """Whether to check each take against its score: to correct timing and key, and leave out lyrics that do not fit."""
    part: PartName = None
    """The part's name or number, where a score has several."""
    encoding: str | None = None
    """That of the scores' text, such as "shift_jis", where a file does not declare one."""
    language: str | None = None
    """That of the lyrics, such as "en". By default it is decided for each song."""
    channel: int | None = None
    """The one that holds the voice, counted from 0. By default the channels are averaged."""
    keep_damaged: bool = False
    """Whether to use takes with backing, noise, heavy compression, gating or reverberation whatever else there is."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Reading:
        """From a call's keyword arguments, all of which must be fields."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            raise InputError(f"there is no option {name!r}; those for reading takes are {', '.join(known)}")
        return cls(**options)

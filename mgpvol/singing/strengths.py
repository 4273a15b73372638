"""How much of each side of a singer a performance uses."""

import math
from dataclasses import dataclass, fields

from mgpvol.backbone.errors import InputError


@dataclass(frozen=True)
class Strengths:
    """How much of each side of a singer to use: 0 is none, 1 is as they do, and more exaggerates."""

    dynamics: float = 1.0
    glides: float = 1.0
    vibrato: float = 1.0
    intonation: float | None = None
    """How far held notes lie from their written pitch. By default 0 for the singer at their best, and 1 in a take."""

    def __post_init__(self) -> None:
        for one in fields(self):
            if (strength := getattr(self, one.name)) is not None:
                check_strength(strength)


def check_strength(strength: float) -> None:
    """Refuse a strength that is negative or no number."""
    if not 0 <= strength < math.inf:
        raise InputError(f"a strength of {strength:g} is out of range; use 0 for no effect and 1 for the full one")

"""The pitch points and the vibrato of a UST's note, which UTAU calls its Mode 2."""

import math
import re
from collections.abc import Mapping
from itertools import accumulate, zip_longest

from mgpvol.score.formats.ustx.notes import PORTAMENTO, Point, UtauNote, Vibrato

_SHAPES = {"s": "l", "r": "o", "j": "i"}
# What a converted note loses, with the values that change nothing.
_NOT_CARRIED = {
    "Envelope": ("0,5,35,0,100,100,0", "0,5,35,0,100,100,0,%"),
    "Flags": (),
    "Intensity": ("100",),
    "Modulation": ("0",),
    "PitchBend": (),
    "Piches": (),  # So UTAU spells Mode 1's pitches.
    "PreUtterance": (),
    "StartPoint": ("0",),
    "Velocity": ("100",),
    "VoiceOverlap": (),
}


def with_tuning(note: UtauNote, fields: Mapping[str, str], touches_last: bool) -> UtauNote:
    """The note with the tuning in its section's `fields`. UTAU starts its glide on the note that it touches."""
    vibrato = Vibrato(*_numbers(fields.get("vbr", ""))[: len(Vibrato._fields)])
    widths = _numbers(fields.get("pbw", ""))
    if not any(widths):
        return note._replace(points=PORTAMENTO, vibrato=vibrato)
    start, height, *_ = [*_numbers(fields.get("pbs", "")), 0, 0]
    xs = list(accumulate(widths, initial=start))
    ys = [height, *_numbers(fields.get("pby", ""))[: len(widths)]]
    shapes = [_SHAPES.get(mark.strip(), "io") for mark in fields.get("pbm", "").split(",")[: len(widths)]]
    points = [Point(x or 0, y or 0, shape or "io") for x, y, shape in zip_longest(xs, ys, shapes)]
    return note._replace(points=points, snaps=touches_last, vibrato=vibrato)


def not_carried(fields: Mapping[str, str]) -> set[str]:
    """The names of the note's settings that a converted project will lack."""
    return {name for name, usual in _NOT_CARRIED.items() if fields.get(name.lower(), "") not in ("", *usual)}


def _numbers(text: str) -> list[float]:
    """As in UTAU, what is no number counts as 0."""
    numbers = []
    for word in re.split("[,;]", text) if text else []:
        try:
            numbers.append(float(word) if math.isfinite(float(word)) else 0.0)
        except ValueError:
            numbers.append(0.0)
    return numbers

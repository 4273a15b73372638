"""Praat's PitchTier files: a span of time, and the points in it that have a pitch, in seconds and Hz."""

import re
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.tables import MAX_MEGABYTES
from mgpvol.backbone.text import decode, read_bytes

SUFFIX = ".pitchtier"

# Praat reads only the numbers that stand free. The rest, such as `points [1]:` or what follows a `!`, is comment.
_FREE_NUMBER = re.compile(r"(?<![^\s=])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\S)")
_COMMENT = re.compile(r"!.*")
_START = re.compile(r'\W*(File type = )?"ooTextFile( short)?"\s+(Object class = )?"PitchTier"')


def header(end: float, points: int) -> str:
    """What precedes the rows of time and frequency, for a span from 0 to `end` seconds."""
    return f'File type = "ooTextFile"\nObject class = "PitchTier"\n\n0\n{end}\n{points}\n'


def read_points(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The (points,) times and frequencies in any of Praat's text forms: full, short or spreadsheet."""
    text = decode(read_bytes(path, MAX_MEGABYTES), errors="replace")
    if not _START.match(text):
        raise InputError(f"{path}: not a PitchTier in text; in Praat, select the PitchTier and Save as text file")
    numbers = np.array(_FREE_NUMBER.findall(_COMMENT.sub("", text)), float)
    preamble, points = numbers[:3], numbers[3:]  # The start, the end and the number of points come first.
    if len(preamble) < 3 or len(points) != 2 * preamble[2] or not np.isfinite(points).all():
        raise InputError(f"{path}: cut short or damaged, as it lacks the points that it declares; save it again")
    return points[0::2], points[1::2]

"""A prediction, written in the format that a file's extension asks for."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import TABLE_SUFFIXES, PathLike, check_writable, same_file
from mgpvol.backbone.tables import write_table
from mgpvol.score.export import EXPORT_SUFFIXES, check_export, write_dynamics
from mgpvol.score.song import PartName
from mgpvol.singing.curve import Curve


def write_curve(
    curve: Curve,
    out: PathLike | None,
    score: PathLike | None = None,
    strength: float = 1.0,
    sample: int | None = None,
    part: PartName = None,
    *,
    in_place: bool = False,
    **reading: Any,
) -> None:
    """Write a table, or the `score` file with the phrasing in it as MIDI or USTX.

    `strength` scales the departure from a flat performance. `sample` seeds a performance, written in place of the mean.
    `out` may be the score's own file only if `in_place`.
    """
    check_strength(strength)
    check_curve_output(out, score or curve.source, in_place, inputs=[curve.source] if score else [])
    flat = 1.0 if curve.quantity == "linear" else 0.0
    if out is None or Path(out).suffix.lower() not in EXPORT_SUFFIXES:
        if sample is None:
            low, high = curve.quantile([0.05, 0.95])
            columns = {"mean": curve.mean, "q05": low, "q95": high, "phrasing": curve.phrasing}
        else:
            columns = {"sample": curve.sample(1, sample)[0]}
        write_table(out, {"time": curve.times} | {k: flat + strength * (v - flat) for k, v in columns.items()}, 4)
    elif curve.quantity == "cents":
        raise InputError(f"{out}: this model predicts pitch, and only dynamics go into a score; write a .csv file")
    elif score is None:
        raise InputError(f"{out}: this format holds the score too; pass the score's file")
    else:
        values = curve.phrasing if sample is None else curve.legato.sample(1, sample)[0]
        write_dynamics(
            out, score, curve.times, strength * as_gain(values, curve.quantity), part, in_place=in_place, **reading
        )


def check_curve_output(
    out: PathLike | None, score: PathLike | None, in_place: bool, inputs: Sequence[PathLike | None] = ()
) -> None:
    """Refuse an output that cannot hold a curve, or that would destroy the score or one of the other `inputs`."""
    if out is None:
        return
    if score is not None and Path(out).suffix.lower() in EXPORT_SUFFIXES:
        check_export(out, score, in_place)
        check_writable(out, inputs=[] if same_file(out, score) else inputs)
    else:
        check_writable(out, TABLE_SUFFIXES + EXPORT_SUFFIXES, [score, *inputs])


def check_strength(strength: float) -> None:
    if not 0 <= strength < math.inf:
        raise InputError(f"a strength of {strength:g} is out of range; use 0 for no effect and 1 for the full one")


def as_gain(volume: np.ndarray, quantity: str) -> np.ndarray:
    """In dB. A linear prediction may reach zero or below, where its gain stops at −20 dB."""
    return 20 * np.log10(np.maximum(volume, 0.1)) if quantity == "linear" else volume

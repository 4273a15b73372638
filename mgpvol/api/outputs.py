"""A prediction, written in the format that a file's extension asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import TABLE_SUFFIXES, PathLike, check_writable, same_file
from mgpvol.backbone.tables import write_table
from mgpvol.score.export import EXPORT_SUFFIXES, check_export, write_dynamics
from mgpvol.score.formats import naming
from mgpvol.score.song import PartName
from mgpvol.singing.curve import Curve
from mgpvol.singing.performance import check_strength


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
    `out` may be the score's own file only if `in_place`. `part` and `reading` are as for `read_score`.
    """
    check_strength(strength)
    check_curve_output(out, score or curve.source, in_place, inputs=[curve.source] if score else [])
    if out is None or Path(out).suffix.lower() not in EXPORT_SUFFIXES:
        flat, columns = curve.target.flat, _columns(curve, sample)
        scaled = {name: flat + strength * (values - flat) for name, values in columns.items()}
        write_table(out, {"time": curve.times} | scaled, decimals=4)
        return
    with naming(out):
        gain = curve.target.gain_db(curve.phrasing if sample is None else curve.legato.sample(1, sample)[0])
    if score is None:
        raise InputError(f"{out}: this format holds the score too; pass the score's file")
    write_dynamics(out, score, curve.times, strength * gain, part, in_place=in_place, **reading)


def _columns(curve: Curve, sample: int | None) -> dict[str, np.ndarray]:
    if sample is not None:
        return {"sample": curve.sample(1, sample)[0]}
    low, high = curve.quantile([0.05, 0.95])
    return {"mean": curve.mean, "q05": low, "q95": high, "phrasing": curve.phrasing}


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

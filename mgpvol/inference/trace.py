"""The one adapter to ArviZ, 0.x or 1.x. It needs neither torch nor Pyro."""

import io
import warnings
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from mgpvol.backbone.files import PathLike, atomic_write

# The dimensions of each variable, after chain and draw where it has those.
DIMENSIONS = {
    "assignment": ["frame"],
    "probe": ["probe_input"],
    "share": ["rank"],
    "weights": ["expert", "kernel"],
    "noise": ["expert"],
    "gate_mean": ["expert", "gate_input"],
    "gate_precision": ["expert", "gate_input", "gate_input_bis"],
    "trend": ["trend_function"],
    "expert_coefficients": ["expert", "expert_function"],
    "y": ["frame"],
    "X": ["frame", "column"],
    "probe_X": ["probe_input", "column"],
    "time": ["frame"],
    "take": ["frame"],
}


@dataclass(frozen=True)
class Record:
    """A trace as plain arrays, by ArviZ's group names."""

    groups: dict[str, dict[str, np.ndarray]]
    attributes: dict[str, str]
    coordinates: dict[str, list[str]] = field(default_factory=dict)


def import_arviz() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.0 on import, and we work with both.
        import arviz
    return arviz


def to_arviz(record: Record) -> Any:
    """InferenceData under ArviZ 0.x, and a DataTree under 1.x."""
    arviz = import_arviz()
    labels = {"dims": DIMENSIONS, "coords": record.coordinates}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*chain.*draw")  # Its guess that the two axes were swapped.
        if arviz.__version__.startswith("0."):
            trace = arviz.from_dict(**record.groups, **labels)
        else:
            trace = arviz.from_dict(record.groups, **labels)
    trace.posterior.attrs.update(record.attributes)
    return trace


def write_trace(path: PathLike, trace: Any) -> None:
    """Write netCDF, which `arviz.from_netcdf` reads."""
    # HDF5 crashes on a full disk, so the file is made in memory.
    tree, buffer = trace.to_datatree() if hasattr(trace, "to_datatree") else trace, io.BytesIO()
    tree.to_netcdf(buffer, engine="h5netcdf")
    with atomic_write(path) as draft:
        draft.write_bytes(buffer.getbuffer())

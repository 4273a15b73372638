"""The one adapter to ArviZ. It needs neither torch nor Pyro."""

import io
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mgpvol.backbone.files import PathLike, atomic_write

# The dimensions of each variable, after chain and draw where it has those.
DIMENSIONS = {
    "assignment": ["frame"],
    "probe": ["probe_input"],
    "shares": ["expert"],
    "share": ["rank"],
    "weights": ["expert", "kernel"],
    "noise": ["expert"],
    "noise_coefficients": ["noise_function"],
    "noise_factor": ["frame"],
    "gate_mean": ["expert", "gate_input"],
    "gate_precision": ["expert", "gate_input", "gate_input_bis"],
    "gate_coefficients": ["expert", "gate_function"],
    "trend": ["trend_function"],
    "expert_coefficients": ["expert", "expert_function"],
    "y": ["frame"],
    "X": ["frame", "column"],
    "probe_X": ["probe_input", "column"],
    "time": ["frame"],
    "take": ["frame"],
}


@dataclass(frozen=True)
class TraceArrays:
    """A trace as plain arrays, by ArviZ's group names."""

    groups: dict[str, dict[str, np.ndarray]]
    attributes: dict[str, str]
    coordinates: dict[str, list] = field(default_factory=dict)
    dimensions: dict[str, list[str]] = field(default_factory=dict)
    """Those of variables that DIMENSIONS does not list."""
    likelihood_unit: str = "frame"
    """What the log likelihood has one value for."""


def to_arviz(arrays: TraceArrays) -> Any:
    """The trace as an xarray DataTree."""
    import arviz

    groups = dict(arrays.groups)
    # ArviZ gives one name the same dimensions in every group, and the log likelihood's y may have others.
    by_unit = {"log_likelihood": groups.pop("log_likelihood")} if "log_likelihood" in groups else {}

    def converted(some: dict[str, dict[str, np.ndarray]], **dimensions: list[str]) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*chain.*draw")  # Its guess that the two axes were swapped.
            return arviz.from_dict(some, dims=DIMENSIONS | arrays.dimensions | dimensions, coords=arrays.coordinates)

    trace = converted(groups)
    if by_unit:
        trace["log_likelihood"] = converted(by_unit, y=[arrays.likelihood_unit]).log_likelihood
    trace.posterior.attrs.update(arrays.attributes)
    return trace


def write_trace(path: PathLike, trace: Any) -> None:
    """Write netCDF, which `arviz.from_netcdf` reads."""
    # HDF5 crashes on a full disk, so the file is made in memory.
    buffer = io.BytesIO()
    trace.to_netcdf(buffer, engine="h5netcdf")
    with atomic_write(path) as draft:
        draft.write_bytes(buffer.getbuffer())

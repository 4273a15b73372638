"""Model files: safetensors arrays, with the kind, the format version and the settings as JSON in the header."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write, existing_file


def write_model(
    path: PathLike, kind: str, version: int, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write a model atomically. `kind` names what opens it, such as "spice"."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(settings)
    header = {"kind": kind, "version": str(version), "settings": text, "checksum": _checksum(text, packed)}
    with atomic_write(path) as draft:
        draft.write_bytes(safetensors.numpy.save(packed, header))


def read_model(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The settings and arrays of a whole file of this `kind`, in a format no newer than `version`."""
    path = existing_file(path)
    damaged = InputError(f"{path}: damaged, cut short or not a model file; copy it again or make a new one")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata()
            found_kind, found_version, text = header["kind"], int(header["version"]), header["settings"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if found_kind != kind:
        raise InputError(f"{path}: this is a model for {found_kind}, not for {kind}; open it with {found_kind}")
    if found_version > version:
        raise InputError(f"{path}: format version {found_version} is newer than this release's {version}; upgrade")
    if header.get("checksum") != _checksum(text, arrays):
        raise damaged
    return json.loads(text), arrays


def stored_version(path: PathLike) -> int:
    """The format version of a file that `read_model` has accepted."""
    with safetensors.safe_open(path, "numpy") as file:
        return int(file.metadata()["version"])


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    value = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        value = zlib.crc32(array.tobytes(), zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), value))
    return f"{value:08x}"

"""A model as one file: its records as JSON in the header, and their arrays after it."""

from typing import Any

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.modelfile import read_model, stored_version, write_model
from mgpvol.storage import format_1, kernels
from mgpvol.storage.schema import FORMAT_VERSION, Record, instance_of, record_of

KIND = "mgpvol"
MIGRATIONS = {1: format_1.migrate}  # Each turns the records of its version into those of the next.


def save_object(path: PathLike, root: object) -> None:
    """Write an object whose class is `@stored`, with all that it refers to."""
    packer = _Packer()
    try:
        tree = packer.pack(root)
    except InputError as error:
        raise InputError(f"{path}: cannot save this model: {error}") from error
    write_model(path, KIND, FORMAT_VERSION, {"root": tree, "objects": packer.objects}, packer.arrays)


def load_object(path: PathLike) -> Any:
    """What was saved, by this release or an earlier one."""
    header, arrays = read_model(path, KIND, FORMAT_VERSION)
    try:
        root = _Unpacker(header["objects"], arrays).unpack(header["root"])
        for version in range(stored_version(path), FORMAT_VERSION):
            root = MIGRATIONS[version](root)
        return _build(root, {})
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a model that this release can read ({error}); fit it again") from error


class _Packer:
    """Objects and arrays are stored once however often they are referred to, which also keeps their identity."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._seen: dict[int, tuple[Any, dict[str, Any]]] = {}  # Holding each value stops its id being reused.

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, tuple | list | range):
            return [self.pack(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {name: self.pack(item) for name, item in value.items()}}
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._store(value)
        _, reference = self._seen[id(value)]
        return reference

    def _store(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            name = str(len(self.arrays))
            self.arrays[name] = value
            return {"array": name}
        if isinstance(value, Kernel):
            entry: dict[str, Any] = {"kernel": kernels.describe_checked(value)}
        else:
            record = record_of(value)
            entry = {"class": record.kind, "fields": {key: self.pack(item) for key, item in record.values.items()}}
        self.objects.append(entry)
        return {"object": len(self.objects) - 1}


class _Unpacker:
    """From JSON and arrays to records, in any format version."""

    def __init__(self, objects: list[dict[str, Any]], arrays: dict[str, np.ndarray]) -> None:
        self._objects, self._arrays = objects, arrays
        self._unpacked: dict[int, Any] = {}

    def unpack(self, node: Any) -> Any:
        match node:
            case list():
                return tuple(map(self.unpack, node))
            case {"dict": items}:
                return {name: self.unpack(item) for name, item in items.items()}
            case {"array": name}:
                return self._arrays[name]
            case {"kernel": description}:
                return kernels.rebuild(description)
            case {"class": kind, "fields": items}:
                return Record(kind, self.unpack({"dict": items}))
            case {"object": number}:
                if number not in self._unpacked:
                    self._unpacked[number] = self.unpack(self._objects[number])
                return self._unpacked[number]
        return node


def _build(value: Any, built: dict[Record, Any]) -> Any:
    """The value with each record in it turned into its object, once."""
    if isinstance(value, tuple):
        return tuple(_build(item, built) for item in value)
    if isinstance(value, dict):
        return {name: _build(item, built) for name, item in value.items()}
    if not isinstance(value, Record):
        return value
    if value not in built:
        built[value] = instance_of(value.kind, _build(value.values, built))
    return built[value]

"""A model as one file: its records as JSON in the header, and their arrays after it."""

from typing import Any

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.modelfile import write_model
from mgpvol.storage import kernels
from mgpvol.storage.schema import FORMAT_VERSION, KIND, Deferred, record_of


def save_object(path: PathLike, root: object) -> None:
    """Write an object whose class is `@stored`, with all that it refers to."""
    packer = _Packer()
    try:
        tree = packer.pack(root)
    except InputError as error:
        raise InputError(f"{path}: cannot save this model: {error}") from error
    write_model(path, KIND, FORMAT_VERSION, {"root": tree, "objects": packer.objects}, packer.arrays)


class _Packer:
    """Objects and arrays are stored once however often they are referred to, which also keeps their identity."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._seen: dict[int, tuple[Any, dict[str, Any]]] = {}  # Holding each value stops its id being reused.

    def pack(self, value: Any) -> Any:
        if isinstance(value, Deferred):
            return self.pack(value.value)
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

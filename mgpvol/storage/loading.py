"""From a model's file back to its objects, importing no more than they need."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.modelfile import read_model, stored_version
from mgpvol.storage import format_1
from mgpvol.storage.schema import FORMAT_VERSION, KIND, LAYOUTS, Deferred, MayDefer, Record, layout_of

MIGRATIONS = {1: format_1.migrate}  # Each turns the records of its version into those of the next.


def load_object(path: PathLike, define_parts: Callable[[], None]) -> Any:
    """What was saved, by this release or an earlier one. `define_parts` is called if it holds any that are unknown."""
    header, arrays = read_model(path, KIND, FORMAT_VERSION)
    with _reading(path):
        root = _Unpacker(header["objects"], arrays).unpack(header["root"])
        for version in range(stored_version(path), FORMAT_VERSION):
            root = MIGRATIONS[version](root)
    return _Builder(path, define_parts).build(root)


@contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a model that this release can read ({error}); fit it again") from error


@dataclass(eq=False)
class _SavedKernel:
    description: dict[str, Any]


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
                return _SavedKernel(description)
            case {"class": kind, "fields": items}:
                return Record(kind, self.unpack({"dict": items}))
            case {"object": number}:
                if number not in self._unpacked:
                    self._unpacked[number] = self.unpack(self._objects[number])
                return self._unpacked[number]
        return node


class _Builder:
    """Turns each record into its object, once."""

    def __init__(self, path: PathLike, define_parts: Callable[[], None]) -> None:
        self._path, self._define_parts = path, define_parts
        self._built: dict[Record | _SavedKernel, Any] = {}

    def build(self, value: Any) -> Any:
        with _reading(self._path):
            return self._with_objects(value)

    def _with_objects(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._with_objects, value))
        if isinstance(value, dict):
            return {name: self._with_objects(item) for name, item in value.items()}
        if not isinstance(value, Record | _SavedKernel):
            return value
        if value not in self._built:
            self._built[value] = self._instance(value) if isinstance(value, Record) else _kernel(value)
        return self._built[value]

    def _instance(self, record: Record) -> Any:
        if record.kind not in LAYOUTS:
            self._define_parts()
        layout, arguments = layout_of(record.kind), {}
        for key, value in record.values.items():
            name = layout.attributes[key]
            is_deferred = isinstance(name, MayDefer) and value is not None
            arguments[str(name)] = Deferred(partial(self.build, value)) if is_deferred else self._with_objects(value)
        return layout.constructor(**arguments)


def _kernel(saved: _SavedKernel) -> Any:
    from mgpvol.storage.kernels import rebuild

    return rebuild(saved.description)

"""A fitted model as one file. Its frozen dataclasses become JSON, and their arrays go beside it.

The names of those classes and their fields are therefore the format. A new field needs a default; any other change
needs a new FORMAT_VERSION and a migration.
"""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.modelfile import read_model, write_model
from mgpvol.inference.chains import Samples
from mgpvol.inference.first_stage import FirstStage
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture import kernel_format
from mgpvol.mixture.basis import Basis, Factor, Term
from mgpvol.mixture.forecast import Draw
from mgpvol.mixture.gate import NormalWishart
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.settings import ModelSettings
from mgpvol.regression.fitted import Fitted

KIND, FORMAT_VERSION = "mgpvol", 1
CLASSES = (
    Basis, Draw, EngineSettings, Factor, FirstStage, Fitted, MixtureModel, ModelSettings, NormalWishart, Samples, Term,
)  # fmt: skip


def write_object(path: PathLike, root: object, fitted: Fitted) -> None:
    """Save `root`, which is or holds `fitted`, unless the file would not predict as `fitted` does."""
    encoder = _Encoder()
    try:
        tree, model_tree = encoder.encode(root), encoder.encode(fitted.model)
        twin = replace(fitted, model=_Decoder(encoder.objects, encoder.arrays, ()).decode(model_tree))
        ours, theirs = (one.probe_forecast().mean(fitted.draws[0]) for one in (fitted, twin))
        if not np.array_equal(ours, theirs):
            raise TypeError("a rebuilt kernel gives other values")
    except (InputError, KeyError, TypeError) as error:
        remedy = "" if isinstance(error, InputError) else "; use simpler kernels, with GPyTorch's own constraints"
        raise InputError(f"{path}: cannot save this model: {error}{remedy}") from error
    write_model(path, KIND, FORMAT_VERSION, {"root": tree, "objects": encoder.objects}, encoder.arrays)


def read_object(path: PathLike, more_classes: Sequence[type] = ()) -> Any:
    """What was saved. Only instances of CLASSES, of `more_classes` and of GPyTorch's kernels are ever made."""
    settings, arrays = read_model(path, KIND, FORMAT_VERSION)
    try:
        return _Decoder(settings["objects"], arrays, more_classes).decode(settings["root"])
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a model that this release can read ({error}); fit it again") from error


class _Encoder:
    """Objects and arrays are stored once however often they are referred to, which also keeps their identity."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._references: dict[int, dict[str, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, tuple | list | range):
            return [self.encode(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {name: self.encode(item) for name, item in value.items()}}
        if id(value) not in self._references:
            self._references[id(value)] = self._store(value)
        return self._references[id(value)]

    def _store(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            self.arrays[name := str(len(self.arrays))] = value
            return {"array": name}
        if isinstance(value, Kernel):
            self.objects.append({"kernel": kernel_format.describe(value)})
        elif is_dataclass(value):
            encoded = {field.name: self.encode(getattr(value, field.name)) for field in fields(value)}
            self.objects.append({"class": type(value).__name__, "fields": encoded})
        else:
            raise TypeError(f"a model file cannot hold a {type(value).__name__}")
        return {"object": len(self.objects) - 1}


class _Decoder:
    def __init__(self, objects: list[dict[str, Any]], arrays: dict[str, np.ndarray], more: Sequence[type]) -> None:
        self._objects, self._arrays, self._made = objects, arrays, dict[int, Any]()
        self._classes = {kind.__name__: kind for kind in (*CLASSES, *more)}

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return tuple(map(self.decode, node))
            case {"dict": items}:
                return {name: self.decode(item) for name, item in items.items()}
            case {"array": name}:
                return self._arrays[name]
            case {"kernel": description}:
                return kernel_format.rebuild(description)
            case {"class": name, "fields": items}:
                return self._classes[name](**self.decode({"dict": items}))
            case {"object": number}:
                if number not in self._made:
                    self._made[number] = self.decode(self._objects[number])
                return self._made[number]
        return node

"""What a model file holds: records of named kinds, each with named keys.

A class states its kind and keys with `@stored`. Those strings are the format, so classes and attributes can be renamed
freely. A new key needs a default. Any other change needs a new FORMAT_VERSION and a migration.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mgpvol.backbone.errors import InputError

KIND, FORMAT_VERSION = "mgpvol", 2


@dataclass(eq=False)
class Record:
    """One object as a file has it. Values are numbers, text, arrays, kernels, records, or tuples and dicts of those."""

    kind: str
    values: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.values[key]


class Deferred:
    """A part of a file that is built when it is first used, as its classes are slow to import."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._build = build

    @cached_property
    def value(self) -> Any:
        """The part."""
        return self._build()


class MayDefer(str):
    """The name of an attribute that a file fills with a `Deferred`: `@stored("kind", key=MayDefer("attribute"))`."""


@dataclass(frozen=True)
class Layout:
    """How the instances of one class are stored."""

    kind: str
    attributes: Mapping[str, str]  # By key. Each is also an argument of the constructor.
    constructor: type


LAYOUTS: dict[str, Layout] = {}


def stored[Class: type](kind: str, /, *keys: str, **renamed: str) -> Callable[[Class], Class]:
    """Let model files hold a class, as a record of this `kind`.

    Each of `keys` is an attribute that the constructor takes by name. `key="attribute"` stores one under another name.
    A file opens only where its classes have been defined, so import your own parts before loading.

        @mgpvol.stored("softmax gate", "columns")
        class SoftmaxGate(mgpvol.Gate): ...
    """

    def register(cls: Class) -> Class:
        # A notebook may define one class again, but no other class may take over its kind.
        if kind in LAYOUTS and _full_name(LAYOUTS[kind].constructor) != _full_name(cls):
            raise InputError(f"model files already have a kind {kind!r}; choose another name for {cls.__name__}")
        LAYOUTS[kind] = Layout(kind, {key: key for key in keys} | renamed, cls)
        return cls

    return register


def record_of(instance: object) -> Record:
    """The instance's kind and values, which may themselves be instances."""
    for layout in LAYOUTS.values():
        if _full_name(layout.constructor) == _full_name(type(instance)):
            return Record(layout.kind, {key: getattr(instance, name) for key, name in layout.attributes.items()})
    raise InputError(f"a model file cannot hold a {type(instance).__name__}; mark its class with @mgpvol.stored")


def layout_of(kind: str) -> Layout:
    """How a record of this kind becomes an object. Nothing but a class marked `@stored` is ever made."""
    if kind not in LAYOUTS:
        raise InputError(f"it holds a {kind!r}, which is not known here; import the code that defines it first")
    return LAYOUTS[kind]


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"

"""YAML as a tree of text that remembers where some values stand, so that they can be rewritten in place.

Nothing is ever constructed from a tag or guessed from a spelling: the lyric `no` stays a string. PyYAML's own tree of
nodes takes ten times the memory, which is gigabytes for the curves of a long song.
"""

import math
import sys
from collections.abc import Iterator
from typing import Any

import yaml

from mgpvol.backbone.errors import InputError

MAX_DEPTH = 32  # A project nests about 8 deep.
MAX_VALUES = 6_000_000  # 50,000 notes with the curves that we write have about 5 million.
MAX_ALIASED_VALUES = 2_000_000  # In a document with aliases, once they are written out. OpenUtau saves none.
_CHARACTERS_IN_A_VALUE = 100  # A longer text counts as several values, since each alias to it is written out too.

Node = Any  # A str, a list of nodes, or Fields.


class Fields(dict[str, Node]):
    """A mapping. Its first key is at `start` in the source, on a `line` that counts from 0.

    `span` is the place of the tree's editable key with its value, if the mapping has that key.
    """

    __slots__ = ("is_flow", "line", "span", "start")

    def __init__(self, line: int = 0, is_flow: bool = False) -> None:
        self.line, self.is_flow, self.start = line, is_flow, 0
        self.span: tuple[int, int] | None = None

    def number(self, key: str, whose: str = "project", default: float | None = None) -> float:
        """A finite number. `whose`, such as "note", is for the error."""
        if key not in self and default is not None:
            return default
        try:
            if math.isfinite(value := float(text(self.get(key)))):
                return value
        except ValueError:
            pass
        fault = "is not a number" if key in self else "is missing"
        raise InputError(f"the {key} of the {whose} that starts on line {self.line + 1} {fault}; correct it")


class Tree:
    """A document within the limits: its `root`, and whether it `has_aliases`, which make values share a place.

    The place of each key that is called `editable` is kept.
    """

    def __init__(self, source: str, editable: str) -> None:
        self.has_aliases, self._editable = False, editable
        self._check_size(source.count(","))  # Commas are counted much faster than the values between them.
        self._values, self._end = 0, 0  # So far, and where the text of the last one stops.
        self._anchored: dict[str, tuple[Node, int]] = {}  # Each with the number of values that it stands for.
        parser = yaml.CBaseLoader(source)
        self._events: Iterator[Any] = iter(parser.get_event, None)
        try:
            roots = [self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = f"{getattr(error, 'problem', '')}, line {mark.line + 1}" if mark else "it holds a control character"
            raise InputError(f"cannot be read as YAML ({cause}); save it again") from error
        if len(roots) > 1:
            raise InputError("cannot be read as YAML (it holds several documents); save it again")
        self.root = fields(roots[0] if roots else None)

    def _node(self, event: Any, depth: int) -> Node:
        """The node that starts with this event."""
        node: Node
        values_before, self._end = self._values, event.end_mark.index
        if isinstance(event, yaml.ScalarEvent):
            node, size = sys.intern(event.value), 1 + len(event.value) // _CHARACTERS_IN_A_VALUE
        elif isinstance(event, yaml.AliasEvent):
            self.has_aliases = True
            node, size = self._anchored.get(str(event.anchor), ("", MAX_VALUES))  # One in its own anchor never ends.
        elif depth == MAX_DEPTH:
            raise InputError(f"nested deeper than the limit of {MAX_DEPTH} levels; save it again")
        else:
            collect = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
            node, size = collect(event, depth + 1), 1
        self._values += size
        self._check_size(self._values)
        if event.anchor:
            self._anchored[event.anchor] = node, self._values - values_before
        return node

    def _sequence(self, start: Any, depth: int) -> list[Node]:
        nodes = []
        while event := self._next_inside(start):
            nodes.append(self._node(event, depth))
        return nodes

    def _mapping(self, start: Any, depth: int) -> Fields:
        mapping = Fields(start.start_mark.line, start.flow_style)
        while event := self._next_inside(start):
            key_start, key = event.start_mark.index, text(self._node(event, depth))
            mapping.start = mapping.start if mapping else key_start
            mapping[key] = self._node(next(self._events), depth)
            if key == self._editable:
                mapping.span = key_start, self._end
        return mapping

    def _next_inside(self, start: Any) -> Any:
        """The next event of the collection that has this `start`, or None at its end."""
        event = next(self._events)
        if not isinstance(event, yaml.CollectionEndEvent):
            return event
        if start.flow_style:  # A block's end mark would take in the comments after it.
            self._end = event.end_mark.index  # type: ignore[union-attr]
        return None

    def _check_size(self, values: int) -> None:
        if values > (limit := MAX_ALIASED_VALUES if self.has_aliases else MAX_VALUES):
            raise InputError(f"more than the limit of {limit:,} values, aliases included; split the project")


def fields(node: Node) -> Fields:
    """A mapping; an empty one if the node is none."""
    if not isinstance(node, Fields):
        return Fields()
    if "<<" in node:
        raise InputError(f"what starts on line {node.line + 1} is merged with <<; write the values out")
    return node


def items(node: Node) -> list[Node]:
    """A sequence's items; nothing if the node is no sequence."""
    return node if isinstance(node, list) else []


def text(node: Node) -> str:
    """A scalar's text; "" if the node is no scalar."""
    return node if isinstance(node, str) else ""

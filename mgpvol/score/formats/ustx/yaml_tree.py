"""YAML as a tree of text that remembers where each value stands, so that one value can be rewritten in place.

Nothing is ever constructed from a tag or guessed from a spelling: the lyric `no` stays a string.
"""

import math

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mgpvol.backbone.errors import InputError

MAX_DEPTH = 32  # A project nests about 8 deep; the parser would overflow its stack on thousands.
MAX_VALUES = 2_000_000  # With every alias written out.
_CHARACTERS_IN_A_VALUE = 100  # A longer text counts as several values, since each alias to it is written out too.
_UNWRAPPED = 1 << 30  # A width that no line reaches.


def parse(source: str) -> Node:
    """The document's root, if the document is within the limits."""
    try:
        _check_size(source)
        return yaml.compose(source, yaml.CBaseLoader) or ScalarNode("", "")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{getattr(error, 'problem', '')}, line {mark.line + 1}" if mark else "it holds a control character"
        raise InputError(f"cannot be read as YAML ({cause}); save it again") from error


def fields(node: Node | None) -> dict[str, Node]:
    """A mapping's values by key; nothing if the node is no mapping."""
    pairs = node.value if isinstance(node, MappingNode) else []
    found = {key.value: value for key, value in pairs if isinstance(key, ScalarNode)}
    if "<<" in found:
        raise InputError(f"line {found['<<'].start_mark.line + 1} is merged with <<; write the values out")
    return found


def items(node: Node | None) -> list[Node]:
    """A sequence's items; nothing if the node is no sequence."""
    return node.value if isinstance(node, SequenceNode) else []


def text(node: Node | None) -> str:
    """A scalar's text; "" if the node is no scalar."""
    return node.value if isinstance(node, ScalarNode) else ""


def number(node: Node | None, name: str, default: float | None = None) -> float:
    """A finite number. `name` is for the error."""
    if node is None and default is not None:
        return default
    try:
        if math.isfinite(value := float(text(node))):
            return value
    except ValueError:
        pass
    where = f"on line {node.start_mark.line + 1} is not a number" if node else "is missing"
    raise InputError(f"a {name} {where}; correct it")


def without_aliases(source: str) -> str:
    """The same document with shared values written out, so that each has a place of its own."""
    if "&" not in source:  # An alias needs an anchor.
        return source
    if not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(source, yaml.CBaseLoader)):
        return source
    return _serialized(_copied(parse(source)))


def on_one_line(node: Node) -> str:
    """The value's text in flow style, which all that stands in a flow sequence takes on."""
    in_brackets = _serialized(SequenceNode("tag:yaml.org,2002:seq", [node], flow_style=True))
    return in_brackets.strip()[1:-1]


def edit(source: str, mapping: Node, key: str, value: str) -> tuple[int, int, str]:
    """The span of `source` to replace, and its replacement, that set one key of a mapping to a one-line value."""
    for name, old in mapping.value:
        if name.value == key:
            return name.start_mark.index, _end(old), f"{key}: {value}"
    first = mapping.value[0][0].start_mark
    line_end = "\r\n" if "\r\n" in source else "\n"
    separator = ", " if mapping.flow_style else line_end + " " * first.column  # type: ignore[attr-defined]
    return first.index, first.index, f"{key}: {value}{separator}"


def _check_size(source: str) -> None:
    """Walk the events, which needs no recursion, before a tree is built from them."""
    total = 0
    sizes: dict[str | None, int] = {}  # How many values each anchor stands for.
    open_nodes: list[tuple[str | None, int]] = []  # The anchor of each, and the total before it.
    for event in yaml.parse(source, yaml.CBaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = size = 1 + len(event.value) // _CHARACTERS_IN_A_VALUE
            total += size
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            total += 1
            if len(open_nodes) > MAX_DEPTH:
                raise InputError(f"nested deeper than the limit of {MAX_DEPTH} levels; save it again")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, MAX_VALUES)  # An alias inside its own anchor never ends.
        if total > MAX_VALUES:
            raise InputError(f"more than the limit of {MAX_VALUES:,} values, aliases included; split the project")


def _copied(node: Node, depth: int = 0) -> Node:
    if depth > MAX_DEPTH:
        raise InputError(f"its aliases nest deeper than the limit of {MAX_DEPTH} levels; save it again")
    if isinstance(node, MappingNode):
        pairs = [(_copied(key, depth + 1), _copied(value, depth + 1)) for key, value in node.value]
        return MappingNode(node.tag, pairs)
    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, [_copied(item, depth + 1) for item in node.value], flow_style=node.flow_style)
    return ScalarNode(node.tag, node.value, style=node.style)  # type: ignore[attr-defined]


def _serialized(node: Node) -> str:
    return yaml.serialize(node, Dumper=yaml.CBaseDumper, width=_UNWRAPPED, allow_unicode=True)


def _end(node: Node) -> int:
    """Where a value's own text stops. A block's end mark would take in the comments after it."""
    if isinstance(node, ScalarNode) or node.flow_style:  # type: ignore[attr-defined]
        return node.end_mark.index
    return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])

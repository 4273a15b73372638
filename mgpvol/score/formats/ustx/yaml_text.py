"""Writing YAML: values on one line, and edits that leave the rest of a document as it is."""

import re
from functools import lru_cache
from typing import Any

import yaml
from yaml import MappingNode, ScalarNode, SequenceNode

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats.ustx.yaml_tree import MAX_DEPTH, Fields

_PLAIN = re.compile(r"(-?[\w.+~]+)?", re.ASCII)
_UNWRAPPED = 1 << 30  # A width that no line reaches.


def on_one_line(value: Any) -> str:
    """Numbers, words, and lists and mappings of them, in flow style. Other text is quoted."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{on_one_line(key)}: {on_one_line(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(on_one_line, value)) + "]"
    if isinstance(value, str):
        return value if _PLAIN.fullmatch(value) else quoted(value)
    return f"{value:.10f}".rstrip("0").rstrip(".")  # Not all readers take an exponent.


@lru_cache(4096)
def quoted(text: str) -> str:
    """Users' text is always quoted, because YAML's dialects disagree on which bare words are text."""
    return yaml.dump(text, None, yaml.CSafeDumper, default_style='"', allow_unicode=True, width=_UNWRAPPED).strip()


def edit(source: str, mapping: Fields, entry: str) -> tuple[int, int, str]:
    """The span of `source` to replace, and its replacement, that make a one-line `entry` the mapping's editable one."""
    if mapping.span:
        return *mapping.span, entry
    indent = " " * (mapping.start - source.rfind("\n", 0, mapping.start) - 1)
    separator = ", " if mapping.is_flow else ("\r\n" if "\r\n" in source else "\n") + indent
    return mapping.start, mapping.start, entry + separator


def without_aliases(source: str) -> str:
    """The same document with shared values written out, so that each has a place of its own."""
    root = _copied(yaml.compose(source, yaml.CBaseLoader))
    return yaml.serialize(root, Dumper=yaml.CBaseDumper, width=_UNWRAPPED, allow_unicode=True)


def _copied(node: Any, depth: int = 0) -> yaml.Node:
    if depth > MAX_DEPTH:
        raise InputError(f"its aliases nest deeper than the limit of {MAX_DEPTH} levels; save it again")
    if isinstance(node, MappingNode):
        pairs = [(_copied(key, depth + 1), _copied(value, depth + 1)) for key, value in node.value]
        return MappingNode(node.tag, pairs)
    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, [_copied(item, depth + 1) for item in node.value], flow_style=node.flow_style)
    return ScalarNode(node.tag, node.value, style=node.style)

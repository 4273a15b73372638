"""File names as people mean them, whatever system saved them."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

_WORD = re.compile(r"\d+|[^\W\d_]+")  # A number, or a run of letters.


def readable(name: str | Path) -> str:
    """A name as text. One that is not is taken for Shift-JIS, which archives of Japanese singers unpack to."""
    raw = os.fsencode(name)
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError:
        # Only some of the folders on the way may have come out of the archive.
        parts = Path(name).parts
        return str(Path(*map(readable, parts))) if len(parts) > 1 else raw.decode("cp932", "backslashreplace")


def key(name: str) -> str:
    """What is the same for names that differ only in case, Unicode form or encoding."""
    return unicodedata.normalize("NFKC", readable(name)).casefold()


def keys_within(name: str) -> Iterator[str]:
    """The keys of each run of whole words in a name, and of its start: `song` is within `Song (2)` and `take1_song`."""
    text = key(name)
    edges = {0, len(text), *(edge for word in _WORD.finditer(text) for edge in word.span())}
    edges |= {bracket.end() for bracket in re.finditer(r"[)\]]", text)}
    return (text[start:end] for start, end in combinations(sorted(edges), 2))


def take_names(paths: Sequence[Path]) -> list[str]:
    """A different name for each of these relative paths: the stem or, where stems repeat, the folders too."""
    stems = Counter(readable(path.stem) for path in paths)
    names, seen = [], Counter[str]()
    for path in paths:
        name = readable(path.stem if stems[readable(path.stem)] == 1 else path.with_suffix("").as_posix())
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names

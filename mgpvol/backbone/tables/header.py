"""Where a table starts in a text: its delimiter, and the name and unit of each column."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, islice
from typing import NamedTuple

import numpy as np

from mgpvol.backbone.tables.cells import parse_number
from mgpvol.backbone.text import OPENING_BYTES

DELIMITERS = "\t;, "  # The comma comes late because it may be a decimal mark.
HEADER_WITHIN_ROWS = 50  # Room for a title and the notes that programs put above a table.
UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["ms", "msec", "milliseconds"], "ms"),
    **dict.fromkeys(["hz", "hertz"], "hz"),
    **{unit: unit for unit in ["khz", "midi", "beats", "ticks", "frames", "samples", "min", "cents"]},
}
_REMARK = re.compile(r"#+(\s|$)|```")


class Row(NamedTuple):
    """The cells of one line of a table, with its number counted from 1."""

    line: int
    cells: list[str]


class Layout(NamedTuple):
    """What a kind of table holds.

    Its header names the `required` columns; `aliases` maps other lower-case headings to the names wanted. If
    `headerless`, bare rows are such a table too: numbers for the required columns in order, then any of `further`.
    """

    required: Sequence[str]
    aliases: Mapping[str, str] | None = None
    headerless: bool = False
    further: Sequence[str] = ()


class Header(NamedTuple):
    """How a table starts: its delimiter, the line after which the data start, and each column's name and unit.

    In a table of bare rows, `first_rows` are its first numbers, with shape (rows, required columns).
    """

    delimiter: str
    line: int
    names: list[str]
    units: list[str]
    first_rows: np.ndarray | None = None


def find_header(text: str, layout: Layout) -> Header | None:
    """The header, if the text starts as a table of this layout does."""
    aliases = layout.aliases or {}
    for delimiter in DELIMITERS:
        rows = list(islice(rows_in(text[:OPENING_BYTES], delimiter, strict=False), HEADER_WITHIN_ROWS))
        # A title is one cell, which cannot be told from a header where spaces divide the cells or rows have but one.
        may_have_title = delimiter != " " and len(layout.required) > 1
        body = list(dropwhile(_is_title, rows)) if may_have_title else rows
        if layout.headerless and (numbers := _bare_numbers(body, layout)):
            names = [*layout.required, *layout.further]
            return Header(delimiter, body[0].line - 1, names, [""] * len(names), np.array(numbers))
        for row in rows:
            headings = [_heading(cell) for cell in row.cells]
            names = [aliases.get(name, name) for name, _ in headings]
            if set(layout.required) <= set(names):
                return Header(delimiter, row.line, names, [unit for _, unit in headings])
    return None


def rows_in(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that hold something other than a remark."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        if "".join(cells).strip() and not _REMARK.match(cells[0]):
            yield Row(reader.line_num, cells)


def units_row(cells: Sequence[str]) -> list[str]:
    """Each cell's unit if this row holds units and no data, or else nothing."""
    units = [UNITS.get(_heading(cell)[0], "") for cell in cells]
    joined = "".join(cells)
    is_a_rule = not joined.strip("- ")  # The dashes under a header.
    return units if (any(units) or is_a_rule) and not re.search(r"\d", joined) else []


def _heading(cell: str) -> tuple[str, str]:
    """A heading's name and unit: `Start Time (ms)` is ("start_time", "ms")."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).lower())
    unit = UNITS[words.pop()] if len(words) > 1 and words[-1] in UNITS else ""
    return "_".join(words), unit


def _is_title(row: Row) -> bool:
    """Whether the row is one cell with a word in it, and not a row of data that lacks a value."""
    return not "".join(row.cells[1:]).strip() and bool(re.search(r"[^\W\d]{2}", row.cells[0]))


def _bare_numbers(rows: Sequence[Row], layout: Layout) -> list[list[float]]:
    """The required numbers of the leading rows that are bare rows of this layout."""
    width, numbers = len(layout.required), []
    for _, cells in rows:
        if len(cells) < width or "".join(cells[width + len(layout.further) :]).strip():
            break
        try:
            numbers.append([parse_number(cell, "") for cell in cells[:width]])
        except ValueError:
            break
    return numbers

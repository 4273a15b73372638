"""Delimited tables: read as people and spreadsheets save them, and written so that text stays text."""

import csv
import io
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, islice, zip_longest
from typing import NamedTuple

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write
from mgpvol.backbone.text import OPENING_BYTES, decode, read_bytes

DELIMITERS = "\t;, "  # The comma comes late because it may be a decimal mark.
MAX_MEGABYTES = 200  # A day of pitch labels, one every 10 ms.
HEADER_WITHIN_ROWS = 50  # Room for a title and the notes that programs put above a table.
SAMPLED_CELLS = 20  # Enough to tell a column of numbers from one of remarks.
UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["ms", "msec", "milliseconds"], "ms"),
    **dict.fromkeys(["hz", "hertz"], "hz"),
    **{unit: unit for unit in ["khz", "midi", "beats", "ticks", "frames", "samples", "min", "cents"]},
}
_MISSING = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--"])
_NOT_A_NUMBER = "is not a number; correct it or delete the row"
_REMARK = re.compile(r"#+(\s|$)|```")
# What a spreadsheet would take for a formula, a number or a date, and what reading would trim or skip.
_NEEDS_APOSTROPHE = re.compile(
    r"""'*+(                        # Text that starts with apostrophes of its own needs one more.
        [=@] | [+-].                # A formula.
        | [.(]?\d[\d.,/:%e\ )-]*$   # A number, a date or a time.
        | (true|false)$
        | [\#`]                     # A remark.
        | \s | .*\s$                # Spaces around it.
    )""",
    re.I | re.S | re.X,
)


class Row(NamedTuple):
    """The cells of one line of a table, with its number counted from 1."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Cells by lower-case column name, the unit that each heading states ("" if none), and each row's line.

    `unheaded` are the places, counted from 1, of columns that hold something and have no name to be asked for by.
    """

    path: PathLike
    cells: Mapping[str, Sequence[str]]
    units: Mapping[str, str]
    lines: Sequence[int]
    unheaded: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def text(self, name: str) -> list[str]:
        """A column as text, without the apostrophes that `write_table` adds."""
        return [cell[1:] if _is_guarded(cell) else cell.strip() for cell in self.cells[name]]

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's first filled cells are numbers, or say that one is missing."""
        filled = list(islice(filter(str.strip, self.cells[name]), SAMPLED_CELLS))
        numbers = 0
        for cell in filled:
            with suppress(ValueError):
                _number_or_missing(cell, self.units[name])
                numbers += 1
        return numbers > len(filled) / 2

    def numbers(self, name: str, missing: float | None = None, words: Callable[[str], float] = float) -> np.ndarray:
        """A column of finite numbers, with shape (rows,).

        An empty or NaN cell becomes `missing`, and is refused without one. `words` converts any other cell that
        is no number, such as a note name, or raises ValueError.
        """
        try:
            values = np.array(self.cells[name], float)
        except ValueError:
            values = np.array([self._number(name, row, words) for row in range(len(self))], float)
        self.refuse_where(~np.isfinite(values) if missing is None else np.isinf(values), name, _NOT_A_NUMBER)
        return values if missing is None else np.where(np.isnan(values), missing, values)

    def seconds(self, name: str) -> np.ndarray:
        """A column of times in seconds, converted where the heading says milliseconds."""
        if self.units[name] not in ("", "s", "ms"):
            raise InputError(f"{self.path}: {name} is in {self.units[name]}; convert it to seconds")
        return self.numbers(name) / (1000 if self.units[name] == "ms" else 1)

    def refuse_where(self, faulty: np.ndarray, name: str, cause: str) -> None:
        """Raise the mistake of the first row that the mask `faulty` marks, if it marks any."""
        if faulty.any():
            raise self.mistake(name, int(faulty.argmax()), cause)

    def mistake(self, name: str, row: int, cause: str) -> InputError:
        """An error that points at one cell."""
        return InputError(f"{self.path}, line {self.lines[row]}: {name} {self.cells[name][row][:40]!r} {cause}")

    def _number(self, name: str, row: int, words: Callable[[str], float]) -> float:
        cell = self.cells[name][row]
        with suppress(ValueError):
            return _number_or_missing(cell, self.units[name])
        with suppress(ValueError):
            return words(cell.strip())
        raise self.mistake(name, row, _NOT_A_NUMBER)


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


def read_table(
    path: PathLike,
    required: Sequence[str],
    aliases: Mapping[str, str] | None = None,
    headerless: bool = False,
    max_megabytes: int = MAX_MEGABYTES,
    encoding: str | None = None,
    further: Sequence[str] = (),
) -> Table:
    """The table in a file, which has at least one row. The arguments that describe it are those of `Layout`."""
    data, layout = read_bytes(path, max_megabytes), Layout(required, aliases, headerless, further)
    try:
        text = decode(data, encoding)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    header = find_header(text, layout)
    if not header:
        absent = [name for name in required if not find_header(text, Layout([name], aliases))] or required
        raise InputError(
            f"{path}: no column is headed {' or '.join(absent)}; the header must name {', '.join(required)}"
        )
    try:
        rows = [row for row in _rows(text, header.delimiter) if row.line > header.line]
    except csv.Error as error:
        raise InputError(f"{path}: cannot be read as a table ({error}); save it again as CSV") from error
    if rows and (units := _units_row(rows[0].cells)):
        stated = [own or below for own, below in zip_longest(header.units, units, fillvalue="")]
        header, rows = header._replace(units=stated[: len(header.names)]), rows[1:]
    return _table(path, header, rows)


def find_header(text: str, layout: Layout) -> Header | None:
    """The header, if the text starts as a table of this layout does."""
    aliases = layout.aliases or {}
    for delimiter in DELIMITERS:
        rows = list(islice(_rows(text[:OPENING_BYTES], delimiter, strict=False), HEADER_WITHIN_ROWS))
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


def write_table(path: PathLike | None, columns: Mapping[str, Sequence | np.ndarray], decimals: int = 6) -> None:
    """Write CSV (tabs for `.tsv`) atomically, or to standard output if `path` is None. NaN is an empty cell.

    Text that a spreadsheet would evaluate gets a leading apostrophe, which `Table.text` takes off again.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t" if str(path).lower().endswith(".tsv") else ",", lineterminator="\n")
    writer.writerow(_written(list(columns), decimals))
    writer.writerows(zip(*(_written(column, decimals) for column in columns.values()), strict=True))
    if path is not None:
        with atomic_write(path) as draft:
            draft.write_bytes(buffer.getvalue().encode())
    elif hasattr(sys.stdout, "buffer"):  # As bytes, so that a redirected table is UTF-8 in any locale.
        sys.stdout.flush()
        sys.stdout.buffer.write(buffer.getvalue().encode())
        sys.stdout.buffer.flush()
    else:
        sys.stdout.write(buffer.getvalue())


def _is_guarded(cell: str) -> bool:
    """Whether the cell's leading apostrophe is one that `write_table` adds."""
    return cell.startswith("'") and bool(_NEEDS_APOSTROPHE.match(cell[1:]))


def _written(column: Sequence | np.ndarray, decimals: int) -> list:
    """A column's cells as they are to stand in the file."""
    if len(column) and isinstance(column[0], str):
        texts = (re.sub("\r\n?", "\n", text) for text in column)  # The writer would leave a lone \r unquoted.
        return ["'" + text if _NEEDS_APOSTROPHE.match(text) else text for text in texts]
    values = np.asarray(column)
    if values.dtype.kind in "biu":
        return values.astype(int).tolist()
    rounded = values.astype(float).round(decimals) + 0.0  # Adding zero turns −0.0 into 0.0.
    return np.where(np.isnan(rounded), "", rounded.astype(object)).tolist()


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that hold something other than a remark."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        if "".join(cells).strip() and not _REMARK.match(cells[0]):
            yield Row(reader.line_num, cells)


def _table(path: PathLike, header: Header, rows: Sequence[Row]) -> Table:
    if not rows:
        raise InputError(f"{path}: the table has a header and no rows; export it again")
    width = len(header.names)
    for line, cells in rows:
        if len(cells) > width and "".join(cells[width:]).strip():
            advice = f"quote any cell that holds {header.delimiter!r}"
            raise InputError(f"{path}, line {line}: more cells than columns; {advice}")
    for name, count in Counter(header.names).items():
        if name and count > 1:
            raise InputError(f"{path}: two columns both mean {name[:40]!r}; rename or delete one")
    lines, body = zip(*rows, strict=True)
    columns, unheaded = {}, []
    for place, (name, *cells) in enumerate(zip_longest(header.names, *body, fillvalue=""), start=1):
        if name:
            columns[name] = cells
        elif "".join(cells).strip():
            unheaded.append(place)
    return Table(path, columns, dict(zip(header.names, header.units, strict=True)), lines, unheaded)


def _heading(cell: str) -> tuple[str, str]:
    """A heading's name and unit: `Start Time (ms)` is ("start_time", "ms")."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).lower())
    unit = UNITS[words.pop()] if len(words) > 1 and words[-1] in UNITS else ""
    return "_".join(words), unit


def _units_row(cells: Sequence[str]) -> list[str]:
    """Each cell's unit if this row holds units and no data, or else nothing."""
    units = [UNITS.get(_heading(cell)[0], "") for cell in cells]
    joined = "".join(cells)
    is_a_rule = not joined.strip("- ")  # The dashes under a header.
    return units if (any(units) or is_a_rule) and not re.search(r"\d", joined) else []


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
            numbers.append([_parse_number(cell, "") for cell in cells[:width]])
        except ValueError:
            break
    return numbers


def _number_or_missing(cell: str, unit: str) -> float:
    return math.nan if cell.strip().lower() in _MISSING else _parse_number(cell, unit)


def _parse_number(cell: str, unit: str) -> float:
    """A number with either decimal mark, thousands marks, a typographic minus, or its column's `unit` after it."""
    text = unicodedata.normalize("NFKC", re.sub("[\xa0\u202f]", "", cell))
    text = text.strip().lower().replace("−", "-").removesuffix(unit)
    if "," in text and "." in text:
        thousands_mark = min(",.", key=text.index)
        text = text.replace(thousands_mark, "")
    return float(text.replace(",", "."))

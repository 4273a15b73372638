"""Delimited tables: read as people and spreadsheets save them, and written so that text stays text."""

import csv
import io
import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write
from mgpvol.backbone.text import decode, read_bytes

DELIMITERS = "\t;, "  # The comma comes late because it may be a decimal mark.
HEADER_WITHIN_ROWS = 50
UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["ms", "msec", "milliseconds"], "ms"),
    **dict.fromkeys(["hz", "hertz"], "hz"),
    **{unit: unit for unit in ["khz", "midi", "beats", "ticks", "frames", "samples", "min", "cents"]},
}
_MISSING = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--"])
_REMARK = re.compile(r"#+(\s|$)|```")
# What a spreadsheet would take for a formula, a number or a date, and what reading would trim or skip.
_NEEDS_APOSTROPHE = re.compile(r"'*+([=@#`\s]|[+-].|[.(]?\d[\d.,/:%e )-]*$|(true|false)$|.*\s$)", re.I | re.S)

Row = tuple[int, list[str]]  # A line number and its cells.


@dataclass(frozen=True)
class Table:
    """Cells by lower-case column name, the unit that each heading states ("" if none), and each row's line."""

    path: PathLike
    cells: Mapping[str, Sequence[str]]
    units: Mapping[str, str]
    lines: Sequence[int]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def text(self, name: str) -> list[str]:
        """A column as text, without the apostrophes that `write_table` adds."""
        return [
            cell[1:] if cell[:1] == "'" and _NEEDS_APOSTROPHE.match(cell[1:]) else cell.strip()
            for cell in self.cells[name]
        ]

    def numbers(self, name: str, missing: float | None = None, words: Callable[[str], float] = float) -> np.ndarray:
        """A column of finite numbers.

        An empty or NaN cell becomes `missing`, and is refused without one. `words` converts any other cell that
        is no number, such as a note name, or raises ValueError.
        """
        try:
            values = np.array(self.cells[name], float)
        except ValueError:
            values = np.array([self._number(name, row, words) for row in range(len(self))], float)
        for row in np.flatnonzero(~np.isfinite(values) if missing is None else np.isinf(values))[:1]:
            raise self.mistake(name, row, "is not a number; correct it or delete the row")
        return values if missing is None else np.where(np.isnan(values), missing, values)

    def seconds(self, name: str) -> np.ndarray:
        """A column of times in seconds, converted where the heading says milliseconds."""
        if self.units[name] not in ("", "s", "ms"):
            raise InputError(f"{self.path}: {name} is in {self.units[name]}; convert it to seconds")
        return self.numbers(name) / (1000 if self.units[name] == "ms" else 1)

    def mistake(self, name: str, row: int, cause: str) -> InputError:
        """An error that points at one cell."""
        return InputError(f"{self.path}, line {self.lines[row]}: {name} {self.cells[name][row][:40]!r} {cause}")

    def _number(self, name: str, row: int, words: Callable[[str], float]) -> float:
        cell = self.cells[name][row]
        if cell.strip().lower() in _MISSING:
            return math.nan
        try:
            return _parse_number(cell, self.units[name])
        except ValueError:
            try:
                return words(cell.strip())
            except ValueError:
                raise self.mistake(name, row, "is not a number; correct it or delete the row") from None


def read_table(
    path: PathLike,
    required: Sequence[str],
    aliases: Mapping[str, str] | None = None,
    headerless: bool = False,
    max_megabytes: int = 200,
    encoding: str | None = None,
) -> Table:
    """The table whose header names the `required` columns. It has at least one row.

    `aliases` maps other lower-case headings to the names wanted. With `headerless`, bare rows of exactly the
    required columns, in that order, are a table too.
    """
    text = decode(read_bytes(path, max_megabytes), encoding)
    try:
        delimiter, header_line, header = _find_header(path, text, required, aliases or {}, headerless)
        rows = [row for row in _rows(text, delimiter) if row[0] > header_line]
    except csv.Error as error:
        raise InputError(f"{path}: cannot be read as a table ({error}); save it again as CSV") from error
    if rows and (units := _units_row(rows[0][1])):
        header = [(name, unit or below) for (name, unit), below in zip(header, units + [""] * len(header))]  # noqa: B905
        del rows[0]
    if not rows:
        raise InputError(f"{path}: the table has a header and no rows; export it again")
    for line, cells in rows:
        if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
            raise InputError(f"{path}, line {line}: more cells than columns; quote any cell that holds {delimiter!r}")
    names = [name for name, _ in header]
    for name in {name for name in names if name and names.count(name) > 1}:
        raise InputError(f"{path}: two columns both mean {name[:40]!r}; rename or delete one")
    lines, body = zip(*rows, strict=True)
    columns = zip_longest(names, *body, fillvalue="")
    return Table(path, {column[0]: column[1:] for column in columns if column[0]}, dict(header), lines)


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


def _written(column: Sequence | np.ndarray, decimals: int) -> list:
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
        if (joined := "".join(cells).strip()) and not (joined[0] in "#`" and _REMARK.match(cells[0])):
            yield reader.line_num, cells


def _find_header(
    path: PathLike, text: str, required: Sequence[str], aliases: Mapping[str, str], headerless: bool
) -> tuple[str, int, list[tuple[str, str]]]:
    """The delimiter, the line after which the data start, and each column's name and unit."""
    top, nearest = text[:20_000], set[str]()
    for delimiter in DELIMITERS:
        for position, (line, cells) in enumerate(islice(_rows(top, delimiter, strict=False), HEADER_WITHIN_ROWS)):
            header = [(aliases.get(name, name), unit) for name, unit in map(_heading, cells)]
            found = {name for name, _ in header} & set(required)
            if len(found) == len(required):
                return delimiter, line, header
            if headerless and position == 0 and _is_bare_row(cells, len(required)):
                return delimiter, line - 1, [(name, "") for name in required]
            nearest = max(nearest, found, key=len)
    absent = " or ".join(name for name in required if name not in nearest)
    raise InputError(f"{path}: no column is headed {absent}; the header must name {', '.join(required)}")


def _heading(cell: str) -> tuple[str, str]:
    """A heading's name and unit: `Start Time (ms)` is ("start_time", "ms")."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).lower())
    unit = UNITS[words.pop()] if len(words) > 1 and words[-1] in UNITS else ""
    return "_".join(words), unit


def _units_row(cells: Sequence[str]) -> list[str]:
    """Each cell's unit if this row holds units and no data, or else nothing."""
    units = [UNITS.get(_heading(cell)[0], "") for cell in cells]
    joined = "".join(cells)
    return units if (any(units) or not joined.strip("- ")) and not re.search(r"\d", joined) else []


def _is_bare_row(cells: Sequence[str], width: int) -> bool:
    try:
        return len([_parse_number(cell, "") for cell in cells if cell.strip()]) == width
    except ValueError:
        return False


def _parse_number(cell: str, unit: str) -> float:
    """A number with either decimal mark, thousands marks, a typographic minus, or its column's `unit` after it."""
    text = unicodedata.normalize("NFKC", re.sub("[\xa0\u202f]", "", cell))
    text = text.strip().lower().replace("−", "-").removesuffix(unit)
    if "," in text and "." in text:
        text = text.replace(min(",.", key=text.index), "")
    return float(text.replace(",", "."))

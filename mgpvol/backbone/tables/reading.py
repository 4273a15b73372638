"""Reading a table as people and spreadsheets save it."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.tables.header import Header, Layout, Row, find_header, rows_in, units_row
from mgpvol.backbone.tables.table import Table
from mgpvol.backbone.text import decode, read_bytes

MAX_MEGABYTES = 200  # A day of pitch labels, one every 10 ms.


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
        rows = [row for row in rows_in(text, header.delimiter) if row.line > header.line]
    except csv.Error as error:
        raise InputError(f"{path}: cannot be read as a table ({error}); save it again as CSV") from error
    if rows and (units := units_row(rows[0].cells)):
        stated = [own or below for own, below in zip_longest(header.units, units, fillvalue="")]
        header, rows = header._replace(units=stated[: len(header.names)]), rows[1:]
    return _table(path, header, rows)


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

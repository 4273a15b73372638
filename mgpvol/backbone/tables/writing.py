"""Writing a table so that text stays text."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from mgpvol.backbone.files import PathLike, atomic_write
from mgpvol.backbone.tables.cells import guarded

ROWS_AT_ONCE = 20_000  # A cell takes ten times the memory as an object that it does in an array.

Column = Sequence | np.ndarray


def write_table(path: PathLike | None, columns: Mapping[str, Column], decimals: int = 6) -> None:
    """Write CSV (tabs for `.tsv`) atomically, or to standard output if `path` is None. NaN is an empty cell.

    Text that a spreadsheet would evaluate gets a leading apostrophe, which `Table.text` takes off again.
    """
    blocks = _blocks(columns, "\t" if str(path).lower().endswith(".tsv") else ",", decimals)
    if path is not None:
        with atomic_write(path) as draft, draft.open("wb") as file:
            file.writelines(map(str.encode, blocks))
    elif hasattr(sys.stdout, "buffer"):  # As bytes, so that a redirected table is UTF-8 in any locale.
        sys.stdout.flush()
        sys.stdout.buffer.writelines(map(str.encode, blocks))
        sys.stdout.buffer.flush()
    else:
        sys.stdout.writelines(blocks)


def _blocks(columns: Mapping[str, Column], delimiter: str, decimals: int) -> Iterator[str]:
    """The header's text, and then that of some rows at a time."""

    def text_of(rows: Iterable[Iterable]) -> str:
        csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
        return buffer.getvalue()

    yield text_of([map(guarded, columns)])
    for first in range(0, max(map(len, columns.values())), ROWS_AT_ONCE):
        cells = (_cells(column[first : first + ROWS_AT_ONCE], decimals) for column in columns.values())
        yield text_of(zip(*cells, strict=True))


def _cells(column: Column, decimals: int) -> list:
    if len(column) and isinstance(column[0], str):
        return [guarded(text) for text in column]
    values = np.asarray(column)
    if values.dtype.kind in "biu":
        return values.astype(int).tolist()
    rounded = values.astype(float).round(decimals) + 0.0  # Adding zero turns −0.0 into 0.0.
    return np.where(np.isnan(rounded), "", rounded.astype(object)).tolist()

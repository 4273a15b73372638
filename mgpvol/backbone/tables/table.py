"""A table that has been read, whose mistakes name their line."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.tables.cells import number_or_missing, unguarded

SAMPLED_CELLS = 20  # Enough to tell a column of numbers from one of remarks.
_NOT_A_NUMBER = "is not a number; correct it or delete the row"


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
        return [unguarded(cell) for cell in self.cells[name]]

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's first filled cells are numbers, or say that one is missing."""
        filled = list(islice(filter(str.strip, self.cells[name]), SAMPLED_CELLS))
        numbers = 0
        for cell in filled:
            with suppress(ValueError):
                number_or_missing(cell, self.units[name])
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
            return number_or_missing(cell, self.units[name])
        with suppress(ValueError):
            return words(cell.strip())
        raise self.mistake(name, row, _NOT_A_NUMBER)

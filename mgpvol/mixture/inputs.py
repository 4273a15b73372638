"""A table of inputs with named columns, and the data set that it belongs to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.storage.schema import stored

Column = str | int  # A name, or a place in the table. The columns of a bare array are named by their places.
Columns = tuple[Column, ...]


@stored("inputs", "values", "names")
@dataclass(frozen=True, eq=False)
class Inputs:
    """`values` is (frames, columns), with NaN where one is unknown.

    `evaluated` keeps what bases have computed at these rows, so that nothing is computed twice.
    """

    values: np.ndarray
    names: Columns
    evaluated: dict[Any, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        _check_distinct(self.names)

    @classmethod
    def of(cls, X: Any, names: Columns = ()) -> Inputs:
        """From a data frame, or an array of (rows, columns) or (rows,).

        `names` are the columns wanted, if a model has fixed them. A data frame may have them in any order.
        """
        if isinstance(X, Inputs):
            return X
        labels: Columns = ()
        if hasattr(X, "columns"):
            X = _numeric_frame(X, names if all(isinstance(name, str) for name in names) else ())
            labels = tuple(X.columns)
        values = as_matrix(X, "X")
        if names and values.shape[1] != len(names):
            raise InputError(f"X has {values.shape[1]} columns; give the {len(names)} that the model was fitted on")
        return cls(values, names or labels or tuple(range(values.shape[1])))

    def __len__(self) -> int:
        return len(self.values)

    def place(self, column: Column) -> int:
        """Where a column stands, counted from 0."""
        if column in self.names:
            return self.names.index(column)
        if isinstance(column, int | np.integer) and -len(self.names) <= column < len(self.names):
            return int(column) % len(self.names)
        known = list(map(str, self.names))
        guess = get_close_matches(str(column), known, 1) if isinstance(column, str) else []
        remedy = f"did you mean {guess[0]}?" if guess else f"choose from {', '.join(known)}"
        raise InputError(f"X has no column {column!r}; {remedy}")

    def named(self, columns: Iterable[Column]) -> Columns:
        """The names of columns that were given by name or by place."""
        return tuple(self.names[self.place(column)] for column in columns)

    def select(self, columns: Iterable[Column]) -> np.ndarray:
        """Some columns, as (frames, columns)."""
        return self.values.take([self.place(column) for column in columns], axis=1)

    def known(self, columns: Columns) -> np.ndarray:
        """Like `select`, for a part that cannot do without a value."""
        values = self.select(columns)
        for row, column in np.argwhere(np.isnan(values))[:1]:
            raise InputError(f"X is NaN in row {row}, column {columns[column]}; fill it in or drop the row")
        return values

    def scales(self, columns: Columns) -> np.ndarray:
        """Each column's standard deviation, or 1 where it is constant to within rounding."""
        values = self.select(columns)
        spread, size = np.nanstd(values, axis=0), np.nanmax(np.abs(values), axis=0)
        return np.where(spread > 1e-12 * size, spread, 1.0)

    def standardised(self) -> np.ndarray:
        """The values in standard deviations from their columns' means, and 0 where they are unknown."""
        return np.nan_to_num((self.values - np.nanmean(self.values, axis=0)) / self.scales(self.names))

    def rows(self, rows: slice | np.ndarray) -> Inputs:
        """Some of the rows."""
        return Inputs(self.values[rows], self.names)

    def filled(self, stand_ins: np.ndarray) -> Inputs:
        """The table with these values, as (columns,) or (frames, columns), in place of any that are unknown."""
        return Inputs(np.where(np.isnan(self.values), stand_ins, self.values), self.names)

    def appended(self, columns: Mapping[str, np.ndarray]) -> Inputs:
        """The same rows with further columns."""
        return Inputs(np.column_stack([self.values, *columns.values()]), (*self.names, *columns), self.evaluated)

    def replaced(self, columns: Columns, values: np.ndarray) -> Inputs:
        """The table with new values in some columns."""
        changed = self.values.copy()
        changed[:, [self.place(column) for column in columns]] = values
        return Inputs(changed, self.names)


@stored("data", "inputs", "y", "groups")
@dataclass(frozen=True, eq=False)
class Data:
    """What a model is fitted to: inputs, y as (frames,), and the group of each frame if there are groups."""

    inputs: Inputs
    y: np.ndarray
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, X: Any, y: ArrayLike, groups: ArrayLike | None = None, names: Columns = ()) -> Data:
        """Check and convert what a user gave. `names` are as for `Inputs.of`."""
        inputs, outputs = Inputs.of(X, names), as_matrix(y, "y")
        if outputs.shape != (len(inputs), 1) or np.isnan(outputs).any():
            unknown = np.isnan(outputs).sum()
            raise InputError(f"y has shape {outputs.shape} and {unknown} NaN; give one number for each row of X")
        return cls(inputs, outputs[:, 0], group_numbers(groups, len(inputs)))

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def links(self) -> np.ndarray:
        """Whether each frame follows another of its group."""
        return links_of(self.groups, len(self))

    def uncached(self) -> Data:
        """The same frames, for work whose evaluated bases are too large to keep afterwards."""
        return self.rows(slice(None))

    def rows(self, rows: slice | np.ndarray) -> Data:
        """Some of the frames."""
        return Data(self.inputs.rows(rows), self.y[rows], None if self.groups is None else self.groups[rows])


def as_columns(columns: Column | Iterable[Column]) -> Columns:
    """One column or several, as a tuple of plain names and places."""
    several = columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    return tuple(str(column) if isinstance(column, str) else int(column) for column in several)


def as_matrix(values: Any, name: str) -> np.ndarray:
    """A float64 copy, as (rows, columns). `name` is for errors."""
    try:
        matrix = np.array(_as_array(values), float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table of numbers ({error}); convert it first") from error
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or not matrix.size or np.isinf(matrix).any():
        raise InputError(f"{name} has shape {matrix.shape}; give one or more rows of finite numbers")
    return matrix


def group_numbers(groups: ArrayLike | None, rows: int) -> np.ndarray | None:
    """Labels of any kind, as integers."""
    if groups is None:
        return None
    labels = _as_array(groups)
    if labels.shape != (rows,):
        raise InputError(f"groups has shape {labels.shape}; give one label for each of the {rows} rows")
    return np.unique(labels, return_inverse=True)[1]


def links_of(groups: np.ndarray | None, frames: int) -> np.ndarray:
    """Whether each frame follows another of its group. Without groups, all frames form one sequence."""
    if groups is None:
        return np.arange(frames) > 0
    links = np.r_[False, groups[1:] == groups[:-1]]
    if len(np.unique(groups)) != np.count_nonzero(~links):
        raise InputError("groups: the rows of each group must be adjacent; sort the rows by group")
    return links


def change_points(values: np.ndarray) -> np.ndarray:
    """Bounds of the runs of equal rows in (frames, columns): 0, each row that differs from the last, and the end."""
    before, after = values[:-1], values[1:]
    differs = (before != after) & ~(np.isnan(before) & np.isnan(after))
    return np.r_[0, np.flatnonzero(differs.any(axis=1)) + 1, len(values)]


def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in sorted order, and the place of each row of X among them."""
    order = np.lexsort(X.T[::-1]) if X.shape[1] else np.arange(len(X))
    ordered = X[order]
    is_new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)][: len(X)]
    index = np.empty(len(X), np.uint32)
    index[order] = np.cumsum(is_new) - 1
    return ordered[is_new], index


def _numeric_frame(frame: Any, names: Columns) -> Any:
    """A data frame with each column of text or categories as one `column=value` of 0 and 1 for each of its values.

    With `names`, it has just those columns, in that order.
    """
    import pandas

    frame = pandas.DataFrame(frame, columns=frame.columns).rename(columns=str).infer_objects()
    _check_distinct(tuple(frame.columns))
    for label in frame.select_dtypes(["object", "string", "category"]).columns:
        known = [name for name in map(str, names) if name.startswith(f"{label}=")]
        if names and not known:
            continue
        values = frame.pop(label)
        if values.isna().any():
            raise InputError(
                f"X has no value for {label!r} in row {values.isna().argmax()}; fill it in or drop the row"
            )
        indicators = pandas.get_dummies(values.astype(str), prefix=label, prefix_sep="=")
        for name in indicators.columns.difference(known) if names else ():
            raise InputError(f"X has {name}, which was not in training; use one of {', '.join(known)}")
        frame = pandas.concat([frame, indicators.reindex(columns=known or None, fill_value=False)], axis=1)
    for name in (name for name in names if name not in frame.columns):
        raise InputError(f"X has no column {name!r}; give {', '.join(map(str, names))}")
    return frame[list(names)] if names else frame


def _check_distinct(names: Columns) -> None:
    for name in {name for name in names if names.count(name) > 1}:
        raise InputError(f"X has two columns named {name!r}; rename one")


def _as_array(values: Any) -> np.ndarray:
    return values.detach().cpu().numpy() if hasattr(values, "detach") else np.asarray(values)

"""One GPyTorch kernel on a finite basis: its leading eigenfunctions over the training inputs."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from mgpvol.mixture.closed_form import ClosedForm
from mgpvol.mixture.design import row_products
from mgpvol.mixture.inputs import Columns, Inputs, as_columns, change_points, distinct_rows
from mgpvol.storage.schema import stored

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

MOST_CANDIDATES = 400  # For inducing points. Their Gram matrix is factorised, at cubic cost.
PIVOT_SHARE = 0.01  # Inducing points are chosen this much more finely than eigenfunctions are kept.
UNKNOWN = -1

Rows = slice | np.ndarray
Covariance = Callable[..., np.ndarray]  # Called as a ClosedForm is.


class Features(NamedTuple):
    """φ(x) = Λ^-½ Uᵀ k(Z, x) as (rows, width), and k(x, x), of which φᵀφ is the part that the basis explains."""

    values: np.ndarray
    variance: np.ndarray

    @classmethod
    def constant(cls, rows: int) -> Features:
        """Those of the kernel k = 1."""
        return cls(np.ones((rows, 1)), np.ones(rows))

    def times(self, other: Features) -> Features:
        """Those of the product of the two kernels."""
        return Features(row_products(self.values, other.values), self.variance * other.variance)

    @property
    def explained(self) -> np.ndarray:
        """φᵀφ"""
        return np.einsum("tp,tp->t", self.values, self.values)


@stored("factor", "kernel", "columns", "embedding", "tolerance", "rank", "inducing", "projection", "average")
@dataclass(frozen=True, eq=False)
class Factor:
    """A kernel on some columns of X, given by name or by place: `Factor(RBFKernel(), ("pitch",))`.

    The columns may hold NaN where a value is unknown. With an `embedding` of (classes, dimensions), the one column is
    a class number, and the kernel sees that class's row. The basis keeps at most `rank` eigenfunctions, down to
    `tolerance` times the largest eigenvalue. `covering` sets `inducing`, `projection` and `average`. The inducing
    points are training rows plus noise of standard deviation `blur` in each column, if a file must give no row away.
    """

    kernel: Kernel | ClosedForm
    columns: Columns
    embedding: np.ndarray | None = None
    tolerance: float = 0.02
    rank: int = 100
    inducing: np.ndarray | None = None  # Z, as (points, columns).
    projection: np.ndarray | None = None  # U Λ^-½, as (points, width).
    average: np.ndarray | None = None  # The mean of φ in training, which an unknown input gets.
    blur: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", as_columns(self.columns))

    def covering(self, inputs: Inputs, counted: Rows = slice(None)) -> Factor | None:
        """This factor with a basis that covers the inputs, or None where they tell nothing about it.

        The average is over the `counted` rows.
        """
        from mgpvol.mixture.kernels import in_double

        distinct, place = self._distinct(inputs)
        counts = np.bincount(place[counted][place[counted] != UNKNOWN], minlength=len(distinct))
        kernel = in_double(self.kernel)
        points = _blurred(distinct, self.blur) if self.blur else distinct
        basis = _eigenbasis(_covariance(kernel), points, self.tolerance, self.rank) if counts.any() else None
        if basis is None:
            return None
        inducing, projection = basis
        features = _project(_covariance(kernel), distinct, inducing, projection)
        average = counts @ features.values / counts.sum()
        columns = inputs.named(self.columns)
        found = replace(self, kernel=kernel, columns=columns, inducing=inducing, projection=projection, average=average)
        inputs.evaluated[found] = found._with_unknown(features), place
        return found

    def in_closed_form(self) -> Factor:
        """The same basis, for predicting only. It needs no torch if its kernel is one of the usual ones."""
        from mgpvol.mixture.kernels import closed_form

        return replace(self, kernel=closed_form(self.kernel) or self.kernel)

    @property
    def width(self) -> int:
        """The number of basis functions."""
        assert self.average is not None
        return len(self.average)

    def features(self, inputs: Inputs, rows: Rows = slice(None)) -> Features:
        """The basis at some rows of the inputs, or at all."""
        if self not in inputs.evaluated:
            distinct, place = self._distinct(inputs)
            inputs.evaluated[self] = self._at(distinct) if self.embedding is None else self._classes, place
        table, place = inputs.evaluated[self]
        return Features(table.values[place[rows]], table.variance[place[rows]])

    @cached_property
    def _classes(self) -> Features:
        assert self.embedding is not None
        return self._at(self.embedding)

    def _at(self, distinct: np.ndarray) -> Features:
        assert self.inducing is not None and self.projection is not None
        return self._with_unknown(_project(_covariance(self.kernel), distinct, self.inducing, self.projection))

    def _with_unknown(self, features: Features) -> Features:
        """The features with a last row, which is where the place UNKNOWN points."""
        assert self.average is not None
        return Features(
            np.vstack([features.values, self.average]), np.r_[features.variance, self.average @ self.average]
        )

    def _distinct(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The distinct inputs to the kernel, and each row's place among them."""
        values = inputs.select(self.columns)
        bounds = change_points(values)  # A note's contexts repeat on all its frames, so only changes are sorted.
        values = values[bounds[:-1]]
        known, place = ~np.isnan(values).any(axis=1), np.full(len(values), UNKNOWN, np.int32)
        if self.embedding is None:
            distinct, place[known] = distinct_rows(values[known])
        else:
            distinct, place[known] = self.embedding, values[known, 0]
        return distinct, np.repeat(place, np.diff(bounds))


def _covariance(kernel: Kernel | ClosedForm) -> Covariance:
    if isinstance(kernel, ClosedForm):
        return kernel
    from mgpvol.mixture.kernels import covariance

    return partial(covariance, kernel)


def _blurred(points: np.ndarray, blur: tuple[float, ...]) -> np.ndarray:
    """The noise is seeded by the points, so it repeats, yet cannot be taken away by one who lacks them."""
    seed = hashlib.sha256(points.round(3).tobytes()).digest()
    return np.random.default_rng(list(seed)).normal(points, blur)


def _eigenbasis(
    covariance: Covariance, distinct: np.ndarray, tolerance: float, rank: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Inducing points by pivoted Cholesky, and the projection onto their Gram matrix's leading eigenvectors."""
    evenly_spaced = np.linspace(0, len(distinct) - 1, MOST_CANDIDATES).round().astype(int)
    candidates = distinct[np.unique(evenly_spaced)]
    gram = covariance(candidates, candidates)
    _, pivots, count, _ = dpstrf(gram, tol=PIVOT_SHARE * tolerance * gram.diagonal().max())
    if count == 0:
        return None
    chosen = pivots[:count] - 1  # LAPACK counts from 1.
    values, vectors = np.linalg.eigh(gram[np.ix_(chosen, chosen)])
    kept = np.flatnonzero(values > tolerance * values[-1])[-rank:]
    return candidates[chosen], vectors[:, kept] / np.sqrt(values[kept])


def _project(covariance: Covariance, points: np.ndarray, inducing: np.ndarray, projection: np.ndarray) -> Features:
    if not len(points):
        return Features(np.zeros((0, projection.shape[1])), np.zeros(0))
    return Features(covariance(points, inducing) @ projection, covariance(points))

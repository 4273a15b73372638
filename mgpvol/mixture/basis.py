"""Additive Gaussian processes on a fixed basis, whose cost is linear in the frames.

A term is a product of kernels: a *shape*, which varies from frame to frame, times *contexts*, which stay the same
over a run of frames. Its basis is the Kronecker product of theirs, and is never written out for every frame.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from gpytorch.kernels import Kernel
from scipy.linalg.lapack import dpstrf

from mgpvol.mixture.kernels import covariance, distinct_rows, in_double

LONGEST_RUN = 1024  # Bounds the memory that one run needs.
MOST_CANDIDATES = 400


class Features(NamedTuple):
    """φ(x) = Λ^-½ Uᵀ k(Z, x) as (rows, width), and k(x, x), of which φᵀφ is the part that the basis explains."""

    values: np.ndarray
    variance: np.ndarray

    @classmethod
    def constant(cls, rows: int) -> "Features":
        return cls(np.ones((rows, 1)), np.ones(rows))

    def times(self, other: "Features") -> "Features":
        return Features(row_products(self.values, other.values), self.variance * other.variance)

    @property
    def explained(self) -> np.ndarray:
        return np.einsum("tp,tp->t", self.values, self.values)


@dataclass(frozen=True, eq=False)
class Factor:
    """A kernel on some columns of X, which may hold NaN where a value is unknown.

    With an `embedding` the one column is a class number, and the kernel sees that class's row of the embedding.
    The basis keeps at most `rank` eigenfunctions, down to `tolerance` times the largest eigenvalue.
    """

    kernel: Kernel
    columns: tuple[int, ...]
    embedding: np.ndarray | None = None
    tolerance: float = 0.02
    rank: int = 100
    inducing: np.ndarray | None = None  # These three are set by `fitted`.
    projection: np.ndarray | None = None
    average: np.ndarray | None = None

    def fitted(self, X: np.ndarray) -> "Factor | None":
        """This factor with inducing points that cover X, or None where X tells nothing about it."""
        kernel, (inputs, index) = in_double(self.kernel), self._inputs(X)
        counts = np.bincount(index[index >= 0], minlength=len(inputs))
        if not counts.any():
            return None
        cover = inputs[np.unique(np.linspace(0, len(inputs) - 1, MOST_CANDIDATES).round().astype(int))]
        gram = covariance(kernel, cover, cover)
        _, pivots, rank, _ = dpstrf(gram, tol=0.01 * self.tolerance * gram.diagonal().max())
        if rank == 0:
            return None
        chosen = pivots[:rank] - 1
        values, vectors = np.linalg.eigh(gram[np.ix_(chosen, chosen)])
        kept = np.flatnonzero(values > self.tolerance * values[-1])[-self.rank :]
        projection = vectors[:, kept] / np.sqrt(values[kept])
        average = counts @ covariance(kernel, inputs, cover[chosen]) @ projection / counts.sum()
        return replace(self, kernel=kernel, inducing=cover[chosen], projection=projection, average=average)

    @property
    def width(self) -> int:
        assert self.average is not None
        return len(self.average)

    def features(self, X: np.ndarray) -> Features:
        """An unknown input gets the training average."""
        assert self.average is not None
        inputs, index = self._inputs(X)
        values, variance = self._classes if self.embedding is not None else self._project(inputs)
        return Features(np.vstack([values, self.average])[index], np.r_[variance, self.average @ self.average][index])

    @cached_property
    def _classes(self) -> Features:
        assert self.embedding is not None
        return self._project(self.embedding)

    def _project(self, inputs: np.ndarray) -> Features:
        if not len(inputs):
            return Features(np.zeros((0, self.width)), np.zeros(0))
        return Features(
            covariance(self.kernel, inputs, self.inducing) @ self.projection, covariance(self.kernel, inputs)
        )

    def _inputs(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct inputs to the kernel, and each row's place among them: −1 if it is unknown."""
        values, index = X[:, self.columns], np.full(len(X), -1)
        known = ~np.isnan(values).any(axis=1)
        inputs, index[known] = (
            distinct_rows(values[known]) if self.embedding is None else (self.embedding, values[known, 0])
        )
        return inputs, index


@dataclass(frozen=True)
class Term:
    """variance × shape × contexts, where a missing shape is constant.

    Away from the training inputs the variance is at least `novelty`: the evidence speaks only for where data are.
    """

    name: str
    shape: Factor | None = None
    contexts: tuple[Factor, ...] = ()
    variance: float = 1.0
    novelty: float = 0.0

    @property
    def factors(self) -> tuple[Factor, ...]:
        return self.contexts if self.shape is None else (self.shape, *self.contexts)


@dataclass(frozen=True)
class Design:
    """A basis at some inputs. Run n is the frames `runs[n]:runs[n + 1]`.

    Terms of one shape form a family f, whose functions are `shapes[:, slices[f]]` ⊗ `contexts[f][n]`.
    `unexplained` is the variance that the basis misses at each frame.
    """

    runs: np.ndarray
    shapes: np.ndarray
    slices: tuple[slice, ...]
    contexts: tuple[np.ndarray, ...]
    unexplained: np.ndarray

    @property
    def size(self) -> int:
        return sum((part.stop - part.start) * context.shape[1] for part, _, context in self.families())

    def families(self) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """For each family: its columns of `shapes`, its place among the coefficients, and its contexts."""
        start = 0
        for part, context in zip(self.slices, self.contexts, strict=True):
            stop = start + (part.stop - part.start) * context.shape[1]
            yield part, slice(start, stop), context
            start = stop

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        """Φ · coefficients, as (frames,)."""
        loadings = np.empty((len(self.runs) - 1, self.shapes.shape[1]))
        for part, place, context in self.families():
            loadings[:, part] = context @ coefficients[place].reshape(-1, context.shape[1]).T
        return np.einsum("tp,tp->t", self.shapes, np.repeat(loadings, np.diff(self.runs), axis=0))

    def dense(self, frames: np.ndarray | None = None) -> np.ndarray:
        """Φ written out for some frames or all, as (frames, size)."""
        frames = np.arange(len(self.shapes)) if frames is None else frames
        shapes, run = self.shapes[frames], np.searchsorted(self.runs, frames, side="right") - 1
        return np.hstack([shapes[:, :0], *(row_products(shapes[:, part], c[run]) for part, _, c in self.families())])


@dataclass(frozen=True)
class Basis:
    """A sum of fitted terms, with coefficients that are standard normal a priori."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def covering(cls, terms: Sequence[Term], X: np.ndarray) -> "Basis":
        """Fit each factor once, and leave out the terms about which X says nothing."""
        starts = X[cls(tuple(terms)).runs(X)[:-1]]
        shapes = {term.shape for term in terms}
        factors = dict.fromkeys(factor for term in terms for factor in term.factors)
        found = {factor: factor.fitted(X if factor in shapes else starts) for factor in factors}
        fitted = {factor: result for factor, result in found.items() if result is not None}
        return cls(
            tuple(
                replace(term, shape=term.shape and fitted[term.shape], contexts=tuple(fitted[f] for f in term.contexts))
                for term in terms
                if all(factor in fitted for factor in term.factors)
            )
        )

    @cached_property
    def owners(self) -> np.ndarray:
        """For each coefficient, the place of its term in `terms`."""
        owners = [np.zeros(0, int)]
        for shape, members in self._families.items():
            widths = [int(np.prod([factor.width for factor in self.terms[k].contexts])) for k in members]
            owners.append(np.tile(np.repeat(members, widths), shape.width if shape else 1))
        return np.concatenate(owners)

    @property
    def size(self) -> int:
        return len(self.owners)

    def runs(self, X: np.ndarray) -> np.ndarray:
        """Bounds of the runs of rows over which every context stays the same."""
        columns = sorted({column for term in self.terms for factor in term.contexts for column in factor.columns})
        before, after = X[:-1, columns], X[1:, columns]
        changed = ((before != after) & ~(np.isnan(before) & np.isnan(after))).any(axis=1)
        return split_long(np.r_[0, np.flatnonzero(changed) + 1, len(X)], LONGEST_RUN)

    def design(self, X: np.ndarray) -> Design:
        runs = self.runs(X)
        starts, lengths = X[runs[:-1]], np.diff(runs)
        at_runs = {factor: factor.features(starts) for factor in {f for term in self.terms for f in term.contexts}}
        shapes, contexts, unexplained = [np.zeros((len(X), 0))], [], np.zeros(len(X))
        for factor, members in self._families.items():
            shape, family = factor.features(X) if factor else Features.constant(len(X)), []
            full, explained = np.zeros((2, len(starts)))
            for term in (self.terms[k] for k in members):
                context = reduce(
                    Features.times, [at_runs[f] for f in term.contexts] or [Features.constant(len(starts))]
                )
                family.append(np.sqrt(term.variance) * context.values)
                full += max(term.variance, term.novelty) * context.variance
                explained += max(term.variance, term.novelty) * context.explained
            unexplained += shape.variance * np.repeat(full, lengths) - shape.explained * np.repeat(explained, lengths)
            shapes.append(shape.values)
            contexts.append(np.hstack(family))
        edges = np.cumsum([shape.shape[1] for shape in shapes]).tolist()
        slices = tuple(map(slice, edges[:-1], edges[1:]))
        return Design(runs, np.hstack(shapes), slices, tuple(contexts), np.maximum(unexplained, 0))

    @cached_property
    def _families(self) -> dict[Factor | None, list[int]]:
        families: dict[Factor | None, list[int]] = {}
        for k, term in enumerate(self.terms):
            families.setdefault(term.shape, []).append(k)
        return families


def row_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Kronecker product of each pair of rows."""
    return np.einsum("na,nb->nab", first, second).reshape(len(first), -1)


def split_long(bounds: np.ndarray, longest: int) -> np.ndarray:
    """The bounds, with each stretch above `longest` cut into equal pieces."""
    lengths = np.diff(bounds)
    cuts = [
        np.linspace(bounds[k], bounds[k + 1], -(-lengths[k] // longest) + 1).astype(int)
        for k in np.flatnonzero(lengths > longest)
    ]
    return np.unique(np.concatenate([bounds, *cuts]))

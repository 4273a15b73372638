"""A design matrix Φ of Kronecker products, which is never written out for every frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Family(NamedTuple):
    """The terms of one shape. On run n their functions are `shapes[:, part]` ⊗ `contexts[n]`."""

    part: slice  # Its columns of the design's shapes.
    place: slice  # Its coefficients.
    contexts: np.ndarray  # (runs, width)


@dataclass(frozen=True)
class Design:
    """A basis at some inputs. Run n is the frames `runs[n]:runs[n + 1]`, over which every context stays the same.

    `shapes` is (frames, all families' shapes). `unexplained` is the variance that the basis misses at each frame.
    """

    runs: np.ndarray
    shapes: np.ndarray
    parts: tuple[slice, ...]
    contexts: tuple[np.ndarray, ...]
    unexplained: np.ndarray

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return max((family.place.stop for family in self.families()), default=0)

    def families(self) -> Iterator[Family]:
        """Each family, in the order of the coefficients."""
        start = 0
        for part, contexts in zip(self.parts, self.contexts, strict=True):
            stop = start + (part.stop - part.start) * contexts.shape[1]
            yield Family(part, slice(start, stop), contexts)
            start = stop

    def __matmul__(self, coefficients: np.ndarray) -> np.ndarray:
        """Φ · coefficients, as (frames,)."""
        loadings = np.empty((len(self.runs) - 1, self.shapes.shape[1]))
        for part, place, contexts in self.families():
            loadings[:, part] = contexts @ coefficients[place].reshape(-1, contexts.shape[1]).T
        if (loadings == loadings[0]).all():  # As where no term has contexts.
            return self.shapes @ loadings[0]
        return np.einsum("tp,tp->t", self.shapes, np.repeat(loadings, np.diff(self.runs), axis=0))

    def dense(self, frames: np.ndarray | None = None) -> np.ndarray:
        """Φ written out for some frames or all, as (frames, size)."""
        frames = np.arange(len(self.shapes)) if frames is None else frames
        shapes, run = self.shapes[frames], np.searchsorted(self.runs, frames, side="right") - 1
        blocks = [row_products(shapes[:, part], contexts[run]) for part, _, contexts in self.families()]
        return np.hstack([np.zeros((len(frames), 0)), *blocks])

    def variances(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """φᵀΣφ and φᵀB at each frame, where `rows` is the coefficients' covariance Σ and then any further columns B.

        The contexts are summed out once for each run, which leaves a small matrix between shapes for its frames.
        """
        run_count, width, size = len(self.runs) - 1, self.shapes.shape[1], self.size
        by_run = np.zeros((run_count, width, width + rows.shape[1] - size))
        families = list(self.families())
        for k, (part, place, contexts) in enumerate(families):
            # By symmetry, the families from this one on are enough.
            onward = rows[place, place.start :].reshape(part.stop - part.start, contexts.shape[1], -1)
            partial = contexts @ onward  # (shapes, runs, onward columns)
            by_run[:, part, width:] = partial[..., size - place.start :].swapaxes(0, 1)
            for other in families[k:]:
                block = partial[..., other.place.start - place.start : other.place.stop - place.start]
                block = block.reshape(len(block), run_count, -1, other.contexts.shape[1])
                pairs = np.einsum("anbq,nq->nab", block, other.contexts)
                by_run[:, part, other.part] = pairs if other.part == part else 2 * pairs
        loaded = np.vstack([self.shapes[start:stop] @ by_run[n] for n, (start, stop) in enumerate(pairwise(self.runs))])
        return np.einsum("tp,tp->t", loaded[:, :width], self.shapes), loaded[:, width:]


def row_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Kronecker product of each pair of rows."""
    return np.einsum("na,nb->nab", first, second).reshape(len(first), -1)


def split_long(bounds: np.ndarray, longest: int) -> np.ndarray:
    """The bounds, with each stretch above `longest` cut into equal pieces."""
    pieces = np.ceil(np.diff(bounds) / longest).astype(int)
    cuts = [np.linspace(bounds[k], bounds[k + 1], pieces[k] + 1).astype(int) for k in np.flatnonzero(pieces > 1)]
    return np.unique(np.concatenate([bounds, *cuts]))

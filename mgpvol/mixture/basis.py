"""Additive Gaussian processes on a fixed basis, whose cost is linear in the frames.

A term is a product of kernels: a *shape*, which varies from frame to frame, times *contexts*, which stay the same
over a run of frames. Its basis is the Kronecker product of theirs.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.design import Design, split_long
from mgpvol.mixture.factor import Factor, Features
from mgpvol.mixture.inputs import Columns, Inputs, change_points
from mgpvol.storage.schema import stored

LONGEST_RUN = 1024  # Frames. It bounds the memory that one run needs.


@stored("term", "name", "shape", "contexts", "variance", "novelty")
@dataclass(frozen=True)
class Term:
    """A GP with the kernel variance × shape × contexts, in units of standardised y. A missing shape is constant.

    Away from the training inputs the variance is at least `novelty`: the evidence speaks only for where data are.
    An `optional` term is left out if the data say little or nothing about it.

        Term("attack by pitch", Factor(RBFKernel(), ("since",)), (Factor(RBFKernel(), ("pitch",)),))
    """

    name: str
    shape: Factor | None = None
    contexts: tuple[Factor, ...] = ()
    variance: float = 1.0
    novelty: float = 0.0
    optional: bool = False

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The shape, if there is one, and the contexts."""
        return tuple(self.contexts) if self.shape is None else (self.shape, *self.contexts)


@stored("basis", "terms")
@dataclass(frozen=True, eq=False)
class Basis:
    """A sum of terms, with coefficients that are standard normal a priori."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, terms: Basis | Iterable[Term]) -> Basis:
        """The sum of these terms."""
        return terms if isinstance(terms, Basis) else cls(tuple(terms))

    @property
    def columns(self) -> Columns:
        """Every column that a term uses."""
        return tuple(dict.fromkeys(column for factor in self._factors for column in factor.columns))

    def covering(self, inputs: Inputs) -> Basis:
        """Give each factor a basis that covers the inputs. Optional terms about which they say nothing are left out."""
        starts, shapes = self.runs(inputs)[:-1], {term.shape for term in self.terms}
        covered: dict[Factor, Factor] = {}
        for factor in self._factors:
            if found := factor.covering(inputs, slice(None) if factor in shapes else starts):
                covered[factor] = found
        for term in self.terms:
            if not (term.optional or all(factor in covered for factor in term.factors)):
                raise InputError(f"the term {term.name!r} is unknown or zero on every row; leave it out")
        return self._with_factors(covered)

    def in_closed_form(self) -> Basis:
        """The same functions, with each factor `in_closed_form`."""
        return self._with_factors({factor: factor.in_closed_form() for factor in self._factors})

    def _with_factors(self, new: Mapping[Factor, Factor]) -> Basis:
        """With each factor replaced, and without the terms that have one for which there is no replacement."""
        terms = [
            replace(term, shape=term.shape and new[term.shape], contexts=tuple(new[one] for one in term.contexts))
            for term in self.terms
            if all(factor in new for factor in term.factors)
        ]
        return Basis(tuple(terms))

    @property
    def _factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term.factors))

    @cached_property
    def owners(self) -> np.ndarray:
        """For each coefficient, the place of its term in `terms`."""
        owners = [np.zeros(0, int)]
        for shape, members in self._families.items():
            widths = [math.prod(factor.width for factor in self.terms[k].contexts) for k in members]
            owners.append(np.tile(np.repeat(members, widths), shape.width if shape else 1))
        return np.concatenate(owners)

    @cached_property
    def labels(self) -> list[str]:
        """For each coefficient, its term's name and its number within the term."""
        seen: Counter[int] = Counter()
        labels = []
        for owner in self.owners:
            labels.append(f"{self.terms[owner].name} [{seen[owner]}]")
            seen[owner] += 1
        return labels

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.owners)

    def runs(self, inputs: Inputs) -> np.ndarray:
        """Bounds of the runs of rows over which every context stays the same."""
        columns = {column for term in self.terms for factor in term.contexts for column in factor.columns}
        return split_long(change_points(inputs.select(columns)), LONGEST_RUN)

    def design(self, inputs: Inputs) -> Design:
        """The basis at the inputs."""
        if self not in inputs.evaluated:
            inputs.evaluated[self] = self._evaluate(inputs)
        return inputs.evaluated[self]

    def _evaluate(self, inputs: Inputs) -> Design:
        runs = self.runs(inputs)
        starts, lengths = runs[:-1], np.diff(runs)
        shapes, contexts, unexplained = [np.zeros((len(inputs), 0))], [], np.zeros(len(inputs))
        for factor, members in self._families.items():
            shape = factor.features(inputs) if factor else Features.constant(len(inputs))
            family, full, explained = [], np.zeros(len(starts)), np.zeros(len(starts))
            for term in (self.terms[k] for k in members):
                factors = [context.features(inputs, starts) for context in term.contexts]
                context = reduce(Features.times, factors or [Features.constant(len(starts))])
                family.append(np.sqrt(term.variance) * context.values)
                full += max(term.variance, term.novelty) * context.variance
                explained += max(term.variance, term.novelty) * context.explained
            unexplained += shape.variance * np.repeat(full, lengths) - shape.explained * np.repeat(explained, lengths)
            shapes.append(shape.values)
            contexts.append(np.hstack(family))
        edges = np.cumsum([shape.shape[1] for shape in shapes]).tolist()
        parts = tuple(slice(start, stop) for start, stop in pairwise(edges))
        return Design(runs, np.hstack(shapes), parts, tuple(contexts), np.maximum(unexplained, 0))

    @cached_property
    def _families(self) -> dict[Factor | None, list[int]]:
        """The places in `terms` of the terms of each shape."""
        families: dict[Factor | None, list[int]] = {}
        for k, term in enumerate(self.terms):
            families.setdefault(term.shape, []).append(k)
        return families

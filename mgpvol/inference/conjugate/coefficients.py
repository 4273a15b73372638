"""The Gaussian conditional of the trend's and the experts' coefficients, all at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from mgpvol.backbone.compiled import compiled, compiled_leaf
from mgpvol.inference.conjugate.expert_state import Spans
from mgpvol.inference.conjugate.lapack import add_gram, cholesky, invert, solve
from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.inference.conjugate.tables import KernelTables, factorise, members_of, new_mixed
from mgpvol.mixture.design import Family, row_products

BATCH_ENTRIES = 1_500_000  # Runs are summed in batches that stay in the processor's cache.


@dataclass(frozen=True)
class Gaussian:
    """N(mean, (L Lᵀ)⁻¹), where L is the lower triangle of `factor`."""

    mean: np.ndarray
    factor: np.ndarray

    @classmethod
    def from_precision(cls, precision: np.ndarray, shift: np.ndarray) -> Gaussian:
        """The mean is precision⁻¹ shift. The lower triangle of `precision` is read, and overwritten."""
        mean = shift[:, None].copy()
        cholesky(precision)
        solve(precision, mean, False)
        solve(precision, mean, True)
        return cls(mean[:, 0], precision)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One random vector."""
        deviation = rng.standard_normal((len(self.mean), 1))
        solve(self.factor, deviation, True)
        return self.mean + deviation[:, 0]

    def covariance(self) -> np.ndarray:
        """(L Lᵀ)⁻¹"""
        inverse = self.factor.copy()
        invert(inverse)
        return np.tril(inverse) + np.tril(inverse, -1).T


def conditional(problem: Problem, state: State) -> Gaussian:
    """p(coefficients | y, z, variances)"""
    gram, shift = normal_equations(problem, state, problem.data.y)
    gram.flat[:: len(gram) + 1] += 1
    return Gaussian.from_precision(gram, shift)


def normal_equations(problem: Problem, state: State, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower triangle of ΦᵀC⁻¹Φ, and ΦᵀC⁻¹y, for Φ = (the trend's basis, each expert's basis on its frames).

    Over a run, two families contribute (shapesᵀ C⁻¹ shapes') ⊗ (context context'ᵀ). So the cost of the large
    product grows with the runs, which are far fewer than the frames.
    """
    (trend, own), tables = problem.features, problem.tables_at(state)
    if problem.independent_rows:
        noise = state.variances[state.assignment, -1] * tables.noise_factors
        return problem.independent_rows.normal_equations(state.assignment, noise, y)
    size, run_count, shape_count = len(state.coefficients), len(trend.runs) - 1, trend.shapes.shape[1]
    # The experts' columns and y are one more family, without contexts.
    rest = Family(slice(shape_count, None), slice(trend.size, None), np.ones((run_count, 1)))
    families, gram = [*trend.families(), rest], np.zeros((size + 1, size + 1))
    width = shape_count + size - trend.size + 1
    step = max(1, BATCH_ENTRIES // width**2)
    for first in range(0, run_count, step):
        batch, runs = slice(first, first + step), trend.runs[first : first + step + 1]
        grams = _run_grams(tables, problem.spans, state.variances, state.assignment, trend.shapes, own, y, runs)
        add_run_grams(gram, families, grams, batch)
    return gram[:size, :size].copy(), gram[size, :size]


def add_run_grams(gram: np.ndarray, families: Sequence[Family], grams: np.ndarray, batch: slice) -> None:
    """Add a batch of runs to the lower triangle of `gram`. `grams` is between their shapes: (runs, shapes, shapes)."""
    for right, left in combinations_with_replacement(families, 2):
        gram[left.place, right.place] += kronecker_sum(
            grams[:, left.part, right.part], left.contexts[batch], right.contexts[batch]
        )


def kronecker_sum(shape_grams: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Σ_n shape_grams[n] ⊗ left[n] right[n]ᵀ, as one matrix product over the runs n."""
    runs, rows, columns = shape_grams.shape
    product = shape_grams.reshape(runs, -1).T @ row_products(left, right)
    product = product.reshape(rows, columns, left.shape[1], right.shape[1])
    return product.transpose(0, 2, 1, 3).reshape(rows * left.shape[1], columns * right.shape[1])


@compiled
def _run_grams(
    tables: KernelTables,
    spans: Spans,
    variances: np.ndarray,
    assignment: np.ndarray,
    shapes: np.ndarray,
    features: np.ndarray,
    y: np.ndarray,
    runs: np.ndarray,
) -> np.ndarray:
    """UᵀC⁻¹U over each run, where a row of U is the shapes, the features in their expert's place, and y."""
    P, F, R = shapes.shape[1], features.shape[1], len(variances)
    grams, mixed = np.zeros((len(runs) - 1, P + R * F + 1, P + R * F + 1)), new_mixed(tables)
    span = spans.of_frame[runs[0]]
    for n in range(len(grams)):
        whitened, filled = np.zeros((runs[n + 1] - runs[n], P + R * F + 1)), 0
        if tables.position.shape[1] == 0:  # No kernels, and so no blocks to factorise.
            for t in range(runs[n], runs[n + 1]):
                r = assignment[t]
                noise = variances[r, -1] * tables.noise_factors[t]
                _place(shapes[t], features[t], y[t], r, noise**-0.5, whitened[t - runs[n]])
            filled = len(whitened)
        while filled < len(whitened):
            for r in range(R):
                members = members_of(spans.order[spans.bounds[span] : spans.bounds[span + 1]], assignment, r)
                if len(members) == 0:
                    continue
                rows = np.empty((len(members), P + F + 1))
                for i, t in enumerate(members):
                    _place(shapes[t], features[t], y[t], 0, 1.0, rows[i])
                solve(factorise(tables, variances[r], members, mixed)[0], rows, False)
                for row in rows:
                    _place(row[:P], row[P:-1], row[-1], r, 1.0, whitened[filled])
                    filled += 1
            span += 1
        add_gram(whitened, grams[n])
        for i in range(grams.shape[1]):
            for j in range(i):
                grams[n, j, i] = grams[n, i, j]
    return grams


@compiled_leaf
def _place(shapes: np.ndarray, features: np.ndarray, y: float, expert: int, scale: float, row: np.ndarray) -> None:
    """Fill a row of U, times the scale."""
    for j in range(len(shapes)):
        row[j] = scale * shapes[j]
    for j in range(len(features)):
        row[len(shapes) + expert * len(features) + j] = scale * features[j]
    row[-1] = scale * y

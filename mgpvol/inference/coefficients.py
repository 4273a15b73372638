"""The Gaussian conditional of the trend's and the experts' coefficients, all at once."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from mgpvol.backbone.compiled import compiled
from mgpvol.inference.lapack import cholesky, invert, solve
from mgpvol.inference.problem import Problem, State
from mgpvol.inference.sweep import Spans
from mgpvol.inference.tables import Tables, factorise, members_of, new_mixed
from mgpvol.mixture.basis import row_products

BATCH_ENTRIES = 1_500_000  # Runs are summed in batches that stay in the processor's cache.


@dataclass(frozen=True)
class Gaussian:
    """N(mean, (L Lᵀ)⁻¹), where L is the lower triangle of `factor`."""

    mean: np.ndarray
    factor: np.ndarray

    @classmethod
    def from_precision(cls, precision: np.ndarray, shift: np.ndarray) -> "Gaussian":
        """The mean is precision⁻¹ shift. The lower triangle of `precision` is read, and overwritten."""
        mean = shift[:, None].copy()
        cholesky(precision)
        solve(precision, mean, False)
        solve(precision, mean, True)
        return cls(mean[:, 0], precision)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        deviation = rng.standard_normal((len(self.mean), 1))
        solve(self.factor, deviation, True)
        return self.mean + deviation[:, 0]

    def covariance(self) -> np.ndarray:
        inverse = self.factor.copy()
        invert(inverse)
        return np.tril(inverse) + np.tril(inverse, -1).T


def conditional(problem: Problem, state: State) -> Gaussian:
    """p(coefficients | y, z, variances)"""
    gram, shift = normal_equations(problem, state, problem.y)
    gram.flat[:: len(gram) + 1] += 1
    return Gaussian.from_precision(gram, shift)


def normal_equations(problem: Problem, state: State, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower triangle of ΦᵀC⁻¹Φ, and ΦᵀC⁻¹y, for Φ = (the trend's basis, each expert's basis on its frames).

    Over a run, two families contribute (shapesᵀ C⁻¹ shapes') ⊗ (context context'ᵀ). So the cost of the large
    product grows with the runs, which are far fewer than the frames.
    """
    trend, size, run_count = problem.trend, len(state.coefficients), len(problem.trend.runs) - 1
    shapes, own = trend.shapes.shape[1], size - trend.size
    # The experts' columns and y are one more family, without contexts.
    families = [*trend.families(), (slice(shapes, None), slice(trend.size, None), np.ones((run_count, 1)))]
    gram = np.zeros((size + 1, size + 1))
    step = max(1, BATCH_ENTRIES // (shapes + own + 1) ** 2)
    for first in range(0, run_count, step):
        batch = slice(first, first + step)
        grams = _run_grams(
            problem.tables, problem.spans, state.variances, state.assignment, trend.shapes, problem.expert_features,
            y, trend.runs[first : first + step + 1],
        )  # fmt: skip
        for (part_b, place_b, context_b), (part_a, place_a, context_a) in combinations_with_replacement(families, 2):
            shape_pairs = grams[:, part_a, part_b]
            product = shape_pairs.reshape(len(grams), -1).T @ row_products(context_a[batch], context_b[batch])
            product = product.reshape(*shape_pairs.shape[1:], context_a.shape[1], context_b.shape[1])
            block = gram[place_a, place_b]
            block += product.transpose(0, 2, 1, 3).reshape(block.shape)
    return gram[:size, :size].copy(), gram[size, :size]


@compiled
def _run_grams(
    tables: Tables,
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
    grams, mixed = np.empty((len(runs) - 1, P + R * F + 1, P + R * F + 1)), new_mixed(tables)
    span = np.searchsorted(spans.bounds, runs[0])
    for n in range(len(grams)):
        whitened, filled = np.zeros((runs[n + 1] - runs[n], P + R * F + 1)), 0
        while spans.bounds[span] < runs[n + 1]:
            for r in range(R):
                members = members_of(spans.order[spans.bounds[span] : spans.bounds[span + 1]], assignment, r)
                if len(members) == 0:
                    continue
                rows = np.empty((len(members), P + F + 1))
                for i, t in enumerate(members):
                    for j in range(P):
                        rows[i, j] = shapes[t, j]
                    for j in range(F):
                        rows[i, P + j] = features[t, j]
                    rows[i, P + F] = y[t]
                solve(factorise(tables, variances[r], members, mixed)[0], rows, False)
                for i in range(len(members)):
                    for j in range(P):
                        whitened[filled, j] = rows[i, j]
                    for j in range(F):
                        whitened[filled, P + r * F + j] = rows[i, P + j]
                    whitened[filled, P + R * F] = rows[i, P + F]
                    filled += 1
            span += 1
        np.dot(whitened.T, whitened, grams[n])
    return grams

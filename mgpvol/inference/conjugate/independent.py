"""The normal equations of a plain table, whose rows are independent."""

import numpy as np

from mgpvol.backbone.compiled import compiled
from mgpvol.inference.conjugate.lapack import add_gram
from mgpvol.mixture.design import row_products

BATCH_ROWS = 256  # They are weighted and multiplied while they are in the processor's cache.


class IndependentRows:
    """The trend's basis and the experts', each written out as (rows, functions)."""

    def __init__(self, trend: np.ndarray, own: np.ndarray, experts: int) -> None:
        self.trend, self.own, self.experts = trend, own, experts

    def normal_equations(
        self, assignment: np.ndarray, noise: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower triangle of ΦᵀC⁻¹Φ, and ΦᵀC⁻¹y, where `noise` is the diagonal of C."""
        rest = np.column_stack([row_products(np.eye(self.experts)[assignment], self.own), y])
        gram = _weighted_gram(self.trend, rest, noise**-0.5)
        return gram[:-1, :-1].copy(), gram[-1, :-1]


@compiled
def _weighted_gram(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The lower triangle of UᵀU, where a row of U is that of `left` and of `right`, times its weight."""
    split, width = left.shape[1], left.shape[1] + right.shape[1]
    gram, batch = np.zeros((width, width)), np.empty((BATCH_ROWS, width))
    for first in range(0, len(weights), BATCH_ROWS):
        count = min(BATCH_ROWS, len(weights) - first)
        for i in range(count):
            weight = weights[first + i]
            for j in range(split):
                batch[i, j] = weight * left[first + i, j]
            for j in range(split, width):
                batch[i, j] = weight * right[first + i, j - split]
        add_gram(batch[:count], gram)
    return gram

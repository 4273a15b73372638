"""The normal equations of a plain table, whose rows are independent and differ in noise only by their expert."""

import numpy as np

from mgpvol.mixture.design import row_products


class IndependentRows:
    """The trend's basis and the experts', each written out as (rows, functions)."""

    def __init__(self, trend: np.ndarray, own: np.ndarray) -> None:
        self.trend, self.own, self.gram = trend, own, trend.T @ trend

    def normal_equations(
        self, assignment: np.ndarray, noise: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower triangle of ΦᵀC⁻¹Φ, and ΦᵀC⁻¹y.

        The largest expert's rows are never multiplied out, since their Gram matrix is the whole less the others'.
        """
        width, largest = len(self.gram), np.bincount(assignment).argmax()
        rest = np.column_stack([row_products(np.eye(len(noise))[assignment], self.own), y])
        weighted, gram = rest.T / noise[assignment], np.zeros((width + rest.shape[1],) * 2)
        shared = self.gram / noise[largest]
        for expert in np.delete(np.arange(len(noise)), largest):
            rows = self.trend[assignment == expert]
            shared += (1 / noise[expert] - 1 / noise[largest]) * (rows.T @ rows)
        gram[:width, :width], gram[width:, :width], gram[width:, width:] = (
            shared,
            weighted @ self.trend,
            weighted @ rest,
        )
        return gram[:-1, :-1].copy(), gram[-1, :-1]

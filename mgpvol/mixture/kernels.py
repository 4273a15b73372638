"""GPyTorch kernels: making the usual ones, evaluating any, and tabulating them on distinct inputs."""

import copy
from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from gpytorch.kernels import Kernel, PolynomialKernel, ProductKernel, RBFKernel

NEGLIGIBLE = 1e-20  # Smaller entries become zero, as denormal numbers slow a processor down.


def rbf(*lengthscales: float, columns: Sequence[int] | None = None) -> Kernel:
    """exp(−½ Σ (x_d − x'_d)² / l_d²), with one lengthscale for all inputs or one for each."""
    dimensions = len(lengthscales) if len(lengthscales) > 1 else None
    kernel = RBFKernel(ard_num_dims=dimensions, active_dims=columns).double()
    kernel.lengthscale = torch.tensor(lengthscales, dtype=torch.float64)
    return kernel


def linear(columns: Sequence[int] | None = None) -> Kernel:
    """x · x'"""
    kernel = PolynomialKernel(1, active_dims=columns).double()  # LinearKernel's lazy result is slower to evaluate.
    kernel.offset = torch.zeros(1, dtype=torch.float64)
    return kernel


def in_double(kernel: Kernel) -> Kernel:
    """A float64 copy, so that neither the model nor the caller can change the other's kernel."""
    return copy.deepcopy(kernel).double()


def covariance(kernel: Kernel, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    """k(first, second) as a matrix or, without `second`, k(x, x) for each row of `first`."""
    columns = slice(None) if kernel.active_dims is None else kernel.active_dims.numpy()
    first, second = first[:, columns], None if second is None else second[:, columns]
    # Calling `forward` on each part skips GPyTorch's lazy wrappers, which cost more than a small kernel does.
    if type(kernel) is ProductKernel:
        return reduce(np.multiply, [covariance(part, first, second) for part in kernel.kernels])
    with torch.no_grad():
        a, b = torch.tensor(first), torch.tensor(first if second is None else second)
        return kernel.forward(a, b, diag=second is None).to_dense().numpy()


def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in sorted order, and the place of each row of X among them."""
    order = np.lexsort(X.T[::-1]) if X.shape[1] else np.arange(len(X))
    ordered = X[order]
    is_new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)][: len(X)]
    index = np.empty(len(X), np.uint32)
    index[order] = np.cumsum(is_new) - 1
    return ordered[is_new], index


class KernelTable:
    """Several kernels between two sets of inputs, evaluated once for each pair of distinct rows.

    Kernel k between first[i] and second[j] is `values[rows[i], k, columns[j]]`.
    """

    def __init__(self, kernels: Sequence[Kernel], first: np.ndarray, second: np.ndarray) -> None:
        (left, self.rows), (right, self.columns) = distinct_rows(first), distinct_rows(second)
        self.values = np.ones((len(left), len(kernels), len(right)))
        if first.shape[1]:  # With no inputs to tell frames apart, a kernel is constant.
            for k, kernel in enumerate(kernels):
                values = covariance(kernel, left, right)
                self.values[:, k] = np.where(np.abs(values) < NEGLIGIBLE, 0, values)

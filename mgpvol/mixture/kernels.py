"""GPyTorch kernels: making the usual ones, evaluating any, and tabulating them on distinct inputs."""

import copy
from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from gpytorch.kernels import Kernel, MaternKernel, PolynomialKernel, ProductKernel, RBFKernel
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.closed_form import ClosedForm, Form
from mgpvol.mixture.inputs import distinct_rows

MOST_TABLE_BYTES = 2e9
NEGLIGIBLE = 1e-20  # Smaller entries become zero, as denormal numbers slow a processor down.


def rbf(*lengthscales: float, columns: Sequence[int] | None = None) -> Kernel:
    """exp(−½ Σ (x_d − x'_d)² / l_d²), with one lengthscale for all inputs or one for each."""
    dimensions = len(lengthscales) if len(lengthscales) > 1 else None
    kernel = RBFKernel(ard_num_dims=dimensions, active_dims=columns).double()
    kernel.lengthscale = torch.tensor(lengthscales, dtype=torch.float64)
    return kernel


def matern(*lengthscales: float) -> Kernel:
    """The Matérn 5/2 kernel, with a lengthscale for each input."""
    kernel = MaternKernel(2.5, ard_num_dims=len(lengthscales)).double()
    kernel.lengthscale = torch.tensor(lengthscales, dtype=torch.float64)
    return kernel


def linear(columns: Sequence[int] | None = None) -> Kernel:
    """x · x'"""
    kernel = PolynomialKernel(1, active_dims=columns).double()  # LinearKernel's lazy result is slower to evaluate.
    kernel.offset = torch.zeros(1, dtype=torch.float64)
    return kernel


def in_double(kernel: Kernel) -> Kernel:
    """A float64 copy, so that neither the model nor the caller can change the other's kernel."""
    for name, *_ in kernel.named_priors():
        raise InputError(f"a kernel's parameters stay as given, so its {name} would have no effect; remove that prior")
    return copy.deepcopy(kernel).double()


def covariance(kernel: Kernel, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    """k(first, second) as a matrix or, without `second`, k(x, x) for each row of `first`."""
    columns = slice(None) if kernel.active_dims is None else kernel.active_dims.numpy()
    first = first[:, columns]
    second = None if second is None else second[:, columns]
    # Calling `forward` on each part skips GPyTorch's lazy wrappers, which cost more than a small kernel does.
    if type(kernel) is ProductKernel:
        return reduce(np.multiply, [covariance(part, first, second) for part in kernel.kernels])
    with torch.no_grad():
        a, b = torch.tensor(first), torch.tensor(first if second is None else second)
        return kernel.forward(a, b, diag=second is None).to_dense().numpy()


def closed_form(kernel: Kernel) -> ClosedForm | None:
    """The same kernel in NumPy, if it is a product of those that this module makes."""
    is_product = type(kernel) is ProductKernel and kernel.active_dims is None
    parts = []
    for part in kernel.kernels if is_product else [kernel]:
        if not (form := _form_of(part)):
            return None
        lengthscales = part.lengthscale.ravel().tolist() if part.has_lengthscale else [1.0]
        places = None if part.active_dims is None else tuple(part.active_dims.tolist())
        parts.append((form, places, tuple(lengthscales)))
    return ClosedForm(tuple(parts))


def _form_of(kernel: Kernel) -> Form | None:
    if type(kernel) is RBFKernel:
        return "rbf"
    if type(kernel) is MaternKernel and kernel.nu == 2.5:
        return "matern"
    return "linear" if type(kernel) is PolynomialKernel and kernel.power == 1 and kernel.offset == 0 else None


def diagonals(kernels: Sequence[Kernel], inputs: np.ndarray) -> np.ndarray:
    """k(x, x) for each row and each kernel, as (rows, kernels). On no columns, a kernel is 1."""
    distinct, place = distinct_rows(inputs)
    values = np.ones((len(distinct), len(kernels)))
    if inputs.shape[1]:
        for k, kernel in enumerate(kernels):
            values[:, k] = covariance(kernel, distinct)
    return values[place]


class KernelTable:
    """Several kernels between two sets of inputs, evaluated once for each pair of distinct rows.

    Kernel k between first[i] and second[j] is `values[rows[i], k, columns[j]]`.
    """

    def __init__(self, kernels: Sequence[Kernel], first: np.ndarray, second: np.ndarray) -> None:
        left, self.rows = distinct_rows(first)
        right, self.columns = distinct_rows(second)
        self.values = np.ones((len(left), len(kernels), len(right)))
        if first.shape[1]:  # With no inputs to tell frames apart, a kernel is constant.
            for k, kernel in enumerate(kernels):
                values = covariance(kernel, left, right)
                self.values[:, k] = np.where(np.abs(values) < NEGLIGIBLE, 0, values)

    def block(self, rows: Tensor, columns: Tensor) -> Tensor:
        """The kernels between some of `first` and some of `second`, as (rows, kernels, columns)."""
        values, left, right = self.distinct_block(rows, columns)
        return values[:, :, right][left]

    def distinct_block(self, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`block` between distinct inputs only, and the place there of each of the rows and columns."""
        left, left_place = np.unique(self.rows[rows.numpy()], return_inverse=True)
        right, right_place = np.unique(self.columns[columns.numpy()], return_inverse=True)
        values = self.values[left].take(right, axis=2)
        return torch.from_numpy(values), torch.from_numpy(left_place), torch.from_numpy(right_place)


def check_table_size(families: Sequence[Sequence[Kernel]], inputs: Sequence[np.ndarray], remedy: str) -> None:
    """Refuse to tabulate each family of kernels on its inputs, if that would take too much memory."""
    temporaries = 3  # Matrices that GPyTorch makes while it evaluates one kernel.
    size = 0
    for kernels, values in zip(families, inputs, strict=True):
        distinct, _ = distinct_rows(values)
        size += 8 * (len(kernels) + temporaries) * len(distinct) ** 2
    if size > MOST_TABLE_BYTES:
        raise InputError(f"kernels between so many distinct inputs need {size / 1e9:.0f} GB; {remedy}")

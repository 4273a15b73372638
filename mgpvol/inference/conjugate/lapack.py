"""LAPACK routines that numba lacks, callable from compiled code. Matrices are lower triangles in C order."""

from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from mgpvol.backbone.compiled import compiled


def _routine(library: str, name: str, arguments: int) -> Any:
    # Code that calls a named symbol can be cached, unlike code that holds an address.
    llvmlite.binding.add_symbol(f"mgpvol_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"mgpvol_{name}", types.void(*[types.voidptr] * arguments))


_potrf = _routine("lapack", "dpotrf", arguments=5)
_potri = _routine("lapack", "dpotri", arguments=5)
_trsm = _routine("blas", "dtrsm", arguments=11)
_trtri = _routine("lapack", "dtrtri", arguments=6)
_trmv = _routine("blas", "strmv", arguments=8)
_syrk = _routine("blas", "dsyrk", arguments=10)
# Fortran sees a matrix transposed, so that our lower triangle is its upper one.
_UPPER, _RIGHT, _PLAIN, _TRANSPOSED = (np.frombuffer(letter, np.uint8) for letter in (b"U", b"R", b"N", b"T"))
_ONE = np.ones(1)


@compiled
def cholesky(matrix: np.ndarray) -> float:
    """Overwrite a covariance with its factor L, and return its log determinant."""
    size, status = np.full(1, len(matrix), np.int32), np.zeros(1, np.int32)
    _potrf(_UPPER.ctypes, size.ctypes, matrix.ctypes, size.ctypes, status.ctypes)
    if status[0]:
        raise np.linalg.LinAlgError("a covariance is not positive definite; check the kernels, or raise the noise")
    log_determinant = 0.0
    for i in range(len(matrix)):
        log_determinant += 2 * np.log(matrix[i, i])
    return log_determinant


@compiled
def invert(factor: np.ndarray) -> None:
    """Overwrite L with the inverse of L Lᵀ."""
    size, status = np.full(1, len(factor), np.int32), np.zeros(1, np.int32)
    _potri(_UPPER.ctypes, size.ctypes, factor.ctypes, size.ctypes, status.ctypes)


@compiled
def solve(factor: np.ndarray, right: np.ndarray, transposed: bool) -> None:
    """Overwrite the matrix `right` with L⁻¹ right, or L⁻ᵀ right."""
    rows, columns = np.full(1, right.shape[0], np.int32), np.full(1, right.shape[1], np.int32)
    form = _TRANSPOSED if transposed else _PLAIN
    _trsm(
        _RIGHT.ctypes, _UPPER.ctypes, form.ctypes, _PLAIN.ctypes, columns.ctypes, rows.ctypes, _ONE.ctypes,
        factor.ctypes, rows.ctypes, right.ctypes, columns.ctypes,
    )  # fmt: skip


@compiled
def add_gram(rows: np.ndarray, gram: np.ndarray) -> None:
    """Add rowsᵀ rows to the lower triangle of `gram`, in half the time of a general product."""
    count, width = np.full(1, rows.shape[0], np.int32), np.full(1, rows.shape[1], np.int32)
    _syrk(
        _UPPER.ctypes, _PLAIN.ctypes, width.ctypes, count.ctypes, _ONE.ctypes, rows.ctypes, width.ctypes,
        _ONE.ctypes, gram.ctypes, width.ctypes,
    )  # fmt: skip


@compiled
def invert_factor(factor: np.ndarray) -> None:
    """Overwrite L with L⁻¹."""
    size, status = np.full(1, len(factor), np.int32), np.zeros(1, np.int32)
    _trtri(_UPPER.ctypes, _PLAIN.ctypes, size.ctypes, factor.ctypes, size.ctypes, status.ctypes)


@compiled
def multiplied(lower: np.ndarray, vector: np.ndarray, transposed: bool) -> np.ndarray:
    """A single-precision lower triangle, or its transpose, times a vector."""
    size, one, product = np.full(1, len(lower), np.int32), np.ones(1, np.int32), vector.astype(np.float32)
    side = _PLAIN if transposed else _TRANSPOSED
    _trmv(_UPPER.ctypes, side.ctypes, _PLAIN.ctypes, size.ctypes, lower.ctypes, size.ctypes, product.ctypes, one.ctypes)
    return product

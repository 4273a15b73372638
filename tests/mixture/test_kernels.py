"""One contract that every kernel keeps: evaluated, tabulated, put on a basis, and saved."""

import json

import gpytorch.kernels as gk
import numpy as np
import pytest
import torch
from gpytorch.constraints import Interval

from mgpvol import BasisExperts, Factor, Term
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.inputs import Inputs
from mgpvol.mixture.kernels import KernelTable, covariance, in_double, linear, rbf
from mgpvol.singing.copula import vibrato
from mgpvol.storage.kernels import describe, rebuild

X = np.random.default_rng(0).normal(size=(40, 2))[np.arange(60) % 40]
KERNELS = {
    "rbf": rbf(0.7),
    "ard": rbf(0.7, 2.0),
    "product": rbf(0.5, columns=[0]) * linear(columns=[1]),
    "sum": gk.ScaleKernel(gk.MaternKernel(0.5, active_dims=[1])) + gk.PeriodicKernel(),
    "polynomial": gk.PolynomialKernel(3),
    "constrained": gk.RQKernel(lengthscale_constraint=Interval(0.1, 3.0)),
    "vibrato": gk.ScaleKernel(vibrato(2.0), active_dims=[0]),
}


def covering(terms, X):
    return Basis.of(terms).covering(Inputs.of(X))


@pytest.fixture(params=KERNELS)
def kernel(request):
    return in_double(KERNELS[request.param])


@pytest.fixture
def gram(kernel):
    return kernel(torch.tensor(X)).to_dense().detach().numpy()


def test_values_are_gpytorchs(kernel, gram):
    np.testing.assert_allclose(covariance(kernel, X, X), gram, atol=1e-7)
    np.testing.assert_allclose(covariance(kernel, X), gram.diagonal(), atol=1e-7)


def test_a_table_holds_distinct_rows_only(kernel, gram):
    table = KernelTable([kernel], X, X[:5])
    assert table.values.shape == (40, 1, 5)
    np.testing.assert_allclose(table.values[table.rows, 0][:, table.columns], gram[:, :5], atol=1e-7)


def test_a_description_rebuilds_it_exactly(kernel):
    twin = rebuild(json.loads(json.dumps(describe(kernel))))
    np.testing.assert_array_equal(covariance(twin, X, X), covariance(kernel, X, X))


def test_a_basis_and_what_it_misses_add_up_to_the_kernel(kernel, gram):
    fine, coarse = (
        covering([Term("t", Factor(kernel, (0, 1), tolerance=t), variance=2.0)], X).design(Inputs.of(X))
        for t in (1e-9, 0.3)
    )
    np.testing.assert_allclose(fine.dense() @ fine.dense().T, 2 * gram, atol=1e-4)
    np.testing.assert_allclose((coarse.dense() ** 2).sum(1) + coarse.unexplained, 2 * gram.diagonal(), atol=1e-6)


def test_a_crossed_term_is_the_product_of_its_kernels():
    inputs = np.c_[X[:, 0], np.repeat([0, 2, 1], 20)]
    embedding = np.array([[0.0], [0.5], [2.0]])
    term = Term("t", Factor(rbf(1.0), (0,), tolerance=1e-10), (Factor(rbf(1.0), (1,), embedding, 1e-10),))
    design, classes = covering([term], inputs).design(Inputs.of(inputs)), embedding[inputs[:, 1].astype(int)]
    expected = np.exp(-0.5 * ((inputs[:, :1] - inputs[:, 0]) ** 2 + (classes - classes.T) ** 2))
    np.testing.assert_allclose(design.dense() @ design.dense().T, expected, atol=1e-6)
    coefficients = np.arange(design.size)
    np.testing.assert_allclose(design @ coefficients, design.dense() @ coefficients)


def test_far_from_the_data_the_variance_is_the_novelty():
    basis = covering([Term("t", Factor(rbf(1.0), (0,)), variance=0.01, novelty=3.0)], X)
    near, far = basis.design(Inputs.of(np.array([[0.0, 0], [50, 0]]))).unexplained
    assert (near, far) == pytest.approx((0, 3), abs=0.03)


def test_the_experts_keep_a_float64_copy_of_a_lone_kernel():
    (kept,) = BasisExperts(position_kernels=(kernel := gk.RBFKernel())).position_kernels
    kernel.lengthscale = 3.0
    assert (kept.lengthscale.dtype, kernel.lengthscale.dtype) == (torch.float64, torch.float32)
    assert kept.lengthscale.item() == pytest.approx(np.log(2))

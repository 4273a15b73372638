import numpy as np
import pytest
from gpytorch.kernels import MaternKernel, PeriodicKernel, PolynomialKernel, ScaleKernel

from mgpvol.mixture.kernels import closed_form, covariance, linear, matern, rbf

FIRST, SECOND = np.random.default_rng(0).normal(size=(2, 7, 2))


@pytest.mark.parametrize(
    "kernel", [rbf(0.7), rbf(0.5, 2), matern(0.8, 3), linear(), rbf(0.4, columns=[1]) * linear(columns=[0])]
)
def test_a_closed_form_gives_what_gpytorch_does(kernel):
    np.testing.assert_allclose(
        closed_form(kernel)(FIRST, SECOND[:4]), covariance(kernel, FIRST, SECOND[:4]), atol=1e-12
    )
    np.testing.assert_allclose(closed_form(kernel)(FIRST), covariance(kernel, FIRST), atol=1e-12)


@pytest.mark.parametrize(
    "kernel", [MaternKernel(1.5), PolynomialKernel(1), ScaleKernel(rbf(1)), rbf(1) + rbf(2), rbf(1) * PeriodicKernel()]
)
def test_other_kernels_have_none(kernel):
    assert closed_form(kernel) is None

import gpytorch
import numpy as np
import pytest
import torch

from mgpvol.inference.relevance import Relevance, log_evidence


def test_the_evidence_and_its_gradient_are_those_of_gpytorch():
    rng = np.random.default_rng(0)
    x, y, logs = rng.normal(size=(30, 3)), rng.normal(size=30), rng.normal(size=5)
    values = torch.tensor(logs, requires_grad=True)
    kernel = gpytorch.kernels.MaternKernel(2.5).double()
    kernel.lengthscale = 1.0
    covariance = (
        values[3].exp() * kernel(torch.tensor(x) / values[:3].exp()).to_dense()
        + values[4].exp() * torch.eye(30).double()
    )
    expected = torch.distributions.MultivariateNormal(torch.zeros(30).double(), covariance).log_prob(torch.tensor(y))
    expected.backward()
    value, gradient = log_evidence(logs, x, y)
    assert value == pytest.approx(expected.item() + 15 * np.log(2 * np.pi))
    np.testing.assert_allclose(gradient, values.grad, rtol=1e-5)


def test_a_column_that_does_not_matter_gets_a_long_lengthscale():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    found = Relevance.of(x, np.sin(3 * x[:, 1]) + 0.2 * rng.normal(size=200))
    assert found.lengthscales[0] > 20 * found.lengthscales[1]
    assert found.noise == pytest.approx(0.04, rel=0.3)

"""Any distribution of noise as a mixture of a few normals."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from pyro.distributions.torch_distribution import TorchDistributionMixin
from scipy.special import softmax
from torch import Tensor

from mgpvol.backbone.errors import InputError

# The grid is even in asinh ε: fine about 0, and out to ±1,500 for heavy tails.
GRID = np.sinh(np.linspace(-8, 8, 801))
STARTING_SCALES = np.geomspace(0.1, 30, 7)
ROUNDS = 100  # Of EM. They bring a Laplace, logistic or Student-t distribution function within 0.005.


class NormalMixture(NamedTuple):
    """Component c is N(means[c], scales[c]²), with probability weights[c]."""

    weights: np.ndarray
    means: np.ndarray
    scales: np.ndarray


def approximate(family: Callable[[Tensor, Tensor], TorchDistributionMixin]) -> NormalMixture:
    """The mixture that is nearest to `family(0, 1)` in Kullback-Leibler divergence, by EM on a grid."""
    return _nearest_mixture(tuple(_standard_log_density(family)))


@lru_cache(maxsize=1)  # Most likelihoods are the same in every draw.
def _nearest_mixture(log_density: tuple[float, ...]) -> NormalMixture:
    mass = np.exp(log_density) * np.gradient(GRID)
    mass /= mass.sum()
    weights, scales = np.ones(len(STARTING_SCALES)), STARTING_SCALES
    means, finest = np.zeros(len(scales)), np.diff(GRID).min()
    for _ in range(ROUNDS):
        log_fit = np.log(weights / scales) - 0.5 * ((GRID[:, None] - means) / scales) ** 2
        owned = mass[:, None] * softmax(log_fit, axis=1) + np.finfo(float).tiny
        weights = owned.sum(axis=0)
        means = GRID @ owned / weights
        scales = np.maximum(np.sqrt(np.sum(owned * (GRID[:, None] - means) ** 2, axis=0) / weights), finest)
    return NormalMixture(weights, means, scales)


def _standard_log_density(family: Callable[[Tensor, Tensor], TorchDistributionMixin]) -> np.ndarray:
    """The log density of ε on the grid. Predictions only shift and stretch it, so the family must do the same."""

    def standardised(latent: float, scale: float) -> np.ndarray:
        distribution = family(*torch.tensor([latent, scale], dtype=torch.float64))
        return distribution.log_prob(torch.from_numpy(latent + scale * GRID)).numpy() + np.log(scale)

    try:
        standard, moved = standardised(0, 1), standardised(0.7, 0.4)
        is_location_scale = np.allclose(np.exp(standard), np.exp(moved), atol=1e-6)
    except ValueError:  # Pyro refuses values outside a distribution's support.
        is_location_scale = False
    if not is_location_scale:
        raise InputError("a likelihood must be y = latent + scale · noise, with noise on the whole line; transform y")
    return standard

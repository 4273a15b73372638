"""The same model in the form in which Pyro can sum out the assignments.

Given the coefficients, and each span's residual GP on a fixed basis, frames are independent. So minibatches are whole
spans, padded to one length and masked, with their frames nested inside.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from pyro.infer import config_enumerate
from pyro.ops.indexing import Vindex
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.experts.base import MeanFeatures
from mgpvol.mixture.inputs import Data, distinct_rows
from mgpvol.mixture.kernels import covariance
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import Sites

RESIDUAL_TOLERANCE = 1e-3  # Eigenfunctions of a position kernel with less variance than this are left out.


@dataclass(frozen=True)
class Batch:
    """Some spans, as (spans, frames, ...). `spans` holds their numbers, and `mask` is False on padding."""

    spans: Tensor
    mask: Tensor
    x: Tensor  # The gate's features.
    y: Tensor
    mean_features: MeanFeatures
    noise_features: Tensor
    residual_features: Tensor


class EnumerableMixture:
    """A Pyro model of one data set: call it with a `batch`. Beyond its parts' sites it has `residual`."""

    def __init__(self, model: MixtureModel, data: Data, device: torch.device) -> None:
        check_enumerable(model)
        inputs, experts = model.inputs(data.inputs), model.experts
        self.model, self.device = model, device
        self.x = torch.tensor(model.gate.features(inputs), device=device)
        self._y, self._features = data.y, experts.features(inputs)
        self._noise_features = experts.noise_gp.features(inputs)

        bounds = experts.spans(inputs, data.groups)
        places = bounds[:-1, None] + np.arange(np.diff(bounds).max())
        self.mask = places < bounds[1:, None]
        self.rows = np.minimum(places, bounds[1:, None] - 1)  # Padding repeats a span's last frame.

        # Spans whose frames lie at the same positions share a basis.
        positions, _ = experts.kernel_inputs(inputs)
        patterns, self._pattern = distinct_rows(positions[self.rows].reshape(len(self.rows), -1))
        bases = [
            _eigenfunctions([covariance(kernel, pattern, pattern) for pattern in patterns[..., None]])
            for kernel in experts.position_kernels
        ]
        self._residual_features = np.concatenate([np.zeros((len(patterns), places.shape[1], 0)), *bases], axis=-1)
        widths = [basis.shape[-1] for basis in bases]
        self.kernel_of_function = torch.tensor(np.repeat(np.arange(len(bases)), widths), device=device)

    def __call__(self, batch: Batch) -> None:
        model, sites = self.model, self.sample_parameters()
        latent = model.experts.means(sites, batch.mean_features)
        scale = model.experts.noise_gp.noise(sites, batch.noise_features).sqrt()
        with self.span_plate(batch):
            if functions := len(self.kernel_of_function):
                standard = dist.Normal(batch.y.new_zeros(model.experts.count, functions), 1)
                residual = pyro.sample("residual", standard.to_event(2))[:, 0]
                latent = latent + torch.einsum("nrtb,nrb->ntr", self.loadings(batch, sites["weights"]), residual)
            with pyro.plate("frame", batch.y.shape[1], dim=-1), poutine.mask(mask=cast(torch.BoolTensor, batch.mask)):
                z = config_enumerate(model.gate.choose)(sites, batch.x)
                noisy = model.likelihood.distribution(sites, Vindex(latent)[..., z], Vindex(scale)[..., z])
                pyro.sample("y", noisy, obs=batch.y)

    def sample_parameters(self) -> Sites:
        """All that the spans share."""
        model = self.model
        return model.gate.sample(model.experts.count, self.x) | model.sample_experts_and_noise(self.device)

    def batch(self, spans: np.ndarray) -> Batch:
        """The spans of these numbers."""

        def tensor(values: np.ndarray) -> Tensor:
            return torch.tensor(values, device=self.device)

        rows, (trend, own) = self.rows[spans], self._features
        features = MeanFeatures(tensor(trend.dense(rows.ravel()).reshape(*rows.shape, -1)), tensor(own[rows]))
        residual = tensor(self._residual_features[self._pattern[spans]])
        mask, y, noise = tensor(self.mask[spans]), tensor(self._y[rows]), tensor(self._noise_features[rows])
        return Batch(tensor(spans), mask, self.x[tensor(rows)], y, features, noise, residual)

    def span_plate(self, batch: Batch) -> pyro.plate:
        """The plate of spans, which scales a batch up to the whole data."""
        return pyro.plate("span", len(self.rows), subsample=batch.spans, dim=-2)

    def loadings(self, batch: Batch, weights: Tensor) -> Tensor:
        """Each expert's basis for the residual GP, scaled by its weights: (spans, experts, frames, functions)."""
        return batch.residual_features[:, None] * weights[:, None, self.kernel_of_function].sqrt()


def check_enumerable(model: MixtureModel) -> None:
    """Refuse a model in which one frame's assignment is tied to too many others."""
    if not (model.gate.enumerable and model.experts.enumerable):
        raise InputError('exact experts, stickiness and experts="auto" cannot be enumerated; use engine="gibbs"')


def _eigenfunctions(grams: list[np.ndarray]) -> np.ndarray:
    """B with B Bᵀ ≈ K for each Gram matrix, all of one width."""
    values, vectors = np.linalg.eigh(np.array(grams))
    kept = (values > RESIDUAL_TOLERANCE * np.max(grams)).any(axis=0)
    return vectors[..., kept] * np.sqrt(np.maximum(values[:, None, kept], 0))

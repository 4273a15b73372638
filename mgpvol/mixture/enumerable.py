"""The same model in the form in which Pyro can sum out the assignments.

Given the coefficients, and each span's take term on a fixed basis, frames are independent. So minibatches are whole
spans, padded to one length and masked, with their frames nested inside.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from pyro.ops.indexing import Vindex
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.kernels import covariance, distinct_rows
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.partition import spans_of

TAKE_TOLERANCE = 1e-3  # Eigenfunctions of a take kernel with less variance than this are left out.


@dataclass(frozen=True)
class Batch:
    """Some spans, as (spans, frames, ...). `spans` holds their numbers, and `mask` is False on padding."""

    spans: Tensor
    mask: Tensor
    x: Tensor
    y: Tensor
    trend_features: Tensor
    expert_features: Tensor
    take_features: Tensor


class EnumerableMixture:
    """A Pyro model of one data set: call it with a `batch`. Beyond MixtureModel's sites it has `shares` and `take`."""

    def __init__(
        self, model: MixtureModel, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, device: torch.device
    ) -> None:
        settings = model.settings
        if settings.exact or settings.stickiness or settings.experts == "auto":
            raise InputError('exact experts, stickiness and experts="auto" cannot be enumerated; use engine="gibbs"')
        self.model, self.device, self._y, self._x = model, device, y, settings.gate_inputs(X)
        self._trend, self._expert_features = model.trend.design(X), model.expert_basis.design(X).dense()
        bounds = spans_of(settings, groups, self._trend.runs)
        places = bounds[:-1, None] + np.arange(np.diff(bounds).max())
        self.mask, self.rows = places < bounds[1:, None], np.minimum(places, bounds[1:, None] - 1)
        # Spans whose frames lie at the same positions share a basis.
        patterns, self._pattern = distinct_rows(X[self.rows, settings.position])
        bases = [_eigenfunctions([covariance(k, p, p) for p in patterns[..., None]]) for k in settings.position_kernels]
        self._take_features = np.concatenate([np.zeros((*patterns.shape, 0)), *bases], axis=-1)
        self.take_kernel = torch.tensor([m for m, basis in enumerate(bases) for _ in basis.T], device=device).long()

    def batch(self, spans: np.ndarray) -> Batch:
        rows = self.rows[spans]
        trend = self._trend.dense(rows.ravel()).reshape(*rows.shape, -1)
        take = self._take_features[self._pattern[spans]]
        parts = spans, self.mask[spans], self._x[rows], self._y[rows], trend, self._expert_features[rows], take
        return Batch(*(torch.tensor(part, device=self.device) for part in parts))

    def span_plate(self, batch: Batch) -> pyro.plate:
        return pyro.plate("span", len(self.rows), subsample=batch.spans, dim=-2)

    def take_loadings(self, batch: Batch, weights: Tensor) -> Tensor:
        """Each expert's take basis, scaled by its kernel weights: (spans, experts, frames, functions)."""
        return batch.take_features[:, None] * weights[:, None, self.take_kernel].sqrt()

    def __call__(self, batch: Batch) -> None:
        model, R = self.model, self.model.settings.slots
        shares = pyro.sample("shares", dist.Dirichlet(batch.y.new_full((R,), model.settings.concentration / R)))
        gate_mean, precision = model.gate_parameters(self.device)
        weights, noise = model.variances(self.device)
        means = model.expert_means(batch.trend_features, batch.expert_features)
        with self.span_plate(batch):
            if len(self.take_kernel):
                take = pyro.sample("take", dist.Normal(batch.y.new_zeros(R, len(self.take_kernel)), 1).to_event(2))
                means = means + torch.einsum("nrtb,nrb->ntr", self.take_loadings(batch, weights), take[:, 0])
            with pyro.plate("frame", batch.y.shape[1], dim=-1), poutine.mask(mask=cast(torch.BoolTensor, batch.mask)):
                z = pyro.sample("assignment", dist.Categorical(shares), infer={"enumerate": "parallel"})
                pyro.sample("x", dist.MultivariateNormal(gate_mean[z], precision_matrix=precision[z]), obs=batch.x)
                pyro.sample("y", dist.Normal(Vindex(means)[..., z], noise[z].sqrt()), obs=batch.y)


def _eigenfunctions(grams: list[np.ndarray]) -> np.ndarray:
    """B with B Bᵀ ≈ K for each Gram matrix, all of one width."""
    values, vectors = np.linalg.eigh(np.array(grams))
    kept = (values > TAKE_TOLERANCE * np.max(grams)).any(axis=0)
    return vectors[..., kept] * np.sqrt(np.maximum(values[:, None, kept], 0))

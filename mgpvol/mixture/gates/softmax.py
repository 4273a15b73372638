"""A gate that is a softmax of Gaussian processes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyro
import pyro.distributions as dist
import scipy.linalg
from polyagamma import random_polyagamma
from scipy.special import softmax
from torch import Tensor

from mgpvol.mixture.basis import Basis, Term
from mgpvol.mixture.factor import Factor
from mgpvol.mixture.gates.base import Gate, kmeans
from mgpvol.mixture.gates.sampler import GateSampler
from mgpvol.mixture.inputs import Columns, Inputs
from mgpvol.mixture.kernels import rbf
from mgpvol.mixture.sites import SiteArrays, Sites
from mgpvol.storage.schema import stored

# Variances of each expert's logit. A standard deviation of 3 lets an expert own one region and be absent from another.
LEVEL_VARIANCE, COLUMNS_VARIANCE = 1.0, 9.0
COLUMN_LENGTHSCALE, COLUMN_RANK = 0.7, 6  # In standard deviations: a few regions along each column.


@stored("gp gate", "columns", "terms")
@dataclass(frozen=True)
class GPGate(Gate):
    """p(z = r | x) = softmax_r(φ(x)ᵀu_r) with u_r ~ N(0, I), where φ is the basis of the `terms`.

    Without terms, each expert's logit is a level plus a smooth function of each of the `columns`. Unlike the
    Normal-Wishart gate it is no model of the inputs, so a column that says nothing about y cannot capture it.
    """

    terms: Basis | Iterable[Term] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", Basis.of(self.terms))
        if self._basis.terms:
            object.__setattr__(self, "columns", self._basis.columns)

    def covering(self, inputs: Inputs) -> Self:
        gate = super().covering(inputs)
        basis = self._basis if self._basis.terms else additive_basis(inputs, gate.columns or ())
        return replace(gate, terms=basis.covering(inputs))

    def features(self, inputs: Inputs) -> np.ndarray:
        return self._basis.design(inputs).dense()

    def sample(self, experts: int, x: Tensor) -> Sites:
        standard = dist.Normal(x.new_zeros(experts, x.shape[-1]), 1)
        return {"gate_coefficients": pyro.sample("gate_coefficients", standard.to_event())}

    def logits(self, sites: Sites, x: Tensor) -> Tensor:
        return x @ sites["gate_coefficients"].T

    def update(self, sites: SiteArrays, x: np.ndarray, assignment: np.ndarray, rng: np.random.Generator) -> SiteArrays:
        """Each expert's u in turn is a logistic regression against the rest, made Gaussian by Pólya-Gamma weights."""
        coefficients = sites["gate_coefficients"].copy()
        logits = coefficients @ x.T
        count = len(coefficients)
        for r in range(count if count > 2 else count - 1):  # Two experts have one difference between them.
            rest = np.logaddexp.reduce(np.delete(logits, r, axis=0))
            # The library's default method is wrong for log odds beyond about 180.
            weights = random_polyagamma(1, logits[r] - rest, method="alternate", random_state=rng)
            scaled = x * np.sqrt(weights)[:, None]
            factor = np.linalg.cholesky(scaled.T @ scaled + np.eye(x.shape[1]))
            shift = x.T @ ((assignment == r) - 0.5 + weights * rest) + factor @ rng.standard_normal(x.shape[1])
            coefficients[r] = scipy.linalg.cho_solve((factor, True), shift, check_finite=False)
            logits[r] = x @ coefficients[r]
        # The softmax cannot see what all experts share, so that is drawn afresh from its prior.
        shared = rng.standard_normal(x.shape[1]) / np.sqrt(count)
        return {"gate_coefficients": coefficients - coefficients.mean(axis=0) + shared}

    def sampler(self, x: np.ndarray, links: np.ndarray, experts: int) -> GateSampler:
        kind = type(self)  # A subclass may have changed the prior or the logits.
        is_standard = kind.sample is GPGate.sample and kind.logits is GPGate.logits
        return (_StandardSampler if is_standard else GateSampler)(self, x, experts)

    def start(self, x: np.ndarray, experts: int, rng: np.random.Generator) -> np.ndarray:
        return kmeans(x, experts, rng)

    @property
    def _basis(self) -> Basis:
        return Basis.of(self.terms)


class _StandardSampler(GateSampler):
    def draw_unassigned(self, sites: SiteArrays, log_fits: np.ndarray, rng: np.random.Generator) -> SiteArrays:
        """By elliptical slice sampling. Where experts overlap, the assignments and the gate hold each other back."""
        here = sites["gate_coefficients"]
        other, fits = rng.standard_normal(here.shape), np.exp(log_fits.T - log_fits.max(axis=1))
        logits, other_logits = here @ self.x.T, other @ self.x.T

        def log_likelihood(angle: float) -> float:
            return np.log(np.sum(softmax(np.cos(angle) * logits + np.sin(angle) * other_logits, 0) * fits, 0)).sum()

        level, angle = log_likelihood(0) - rng.standard_exponential(), rng.uniform(0, 2 * np.pi)
        low, high = angle - 2 * np.pi, angle
        while log_likelihood(angle) < level:
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = rng.uniform(low, high)
        return {"gate_coefficients": np.cos(angle) * here + np.sin(angle) * other}

    def log_prior(self, sites: SiteArrays) -> float:
        """In closed form, since tracing it in Pyro takes as long as a small sweep."""
        return float(-0.5 * np.sum(sites["gate_coefficients"] ** 2 + np.log(2 * np.pi)))


def additive_basis(inputs: Inputs, columns: Columns, variance: float = COLUMNS_VARIANCE) -> Basis:
    """A level, and a smooth function of each column."""
    terms = [Term("level", variance=LEVEL_VARIANCE)]
    for column, scale in zip(columns, inputs.scales(columns), strict=True):
        factor = Factor(rbf(COLUMN_LENGTHSCALE * scale), (column,), tolerance=1e-3, rank=COLUMN_RANK)
        terms.append(Term(str(column), factor, variance=variance / len(columns) ** 0.5))
    return Basis(tuple(terms))

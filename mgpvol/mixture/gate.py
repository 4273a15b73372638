"""The gate: each expert generates its inputs from a Gaussian with a Normal-Wishart prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import multigammaln

from mgpvol.backbone.compiled import compiled
from mgpvol.mixture.settings import ModelSettings


@dataclass(frozen=True)
class NormalWishart:
    """Λ ~ Wishart(scatter⁻¹, freedom) and μ ~ N(mean, (strength · Λ)⁻¹). Leading axes count experts."""

    mean: np.ndarray
    strength: np.ndarray
    scatter: np.ndarray
    freedom: np.ndarray

    @classmethod
    def around(cls, inputs: np.ndarray, settings: ModelSettings) -> "NormalWishart":
        """The paper's prior: m0 is the inputs' mean, and W0 their inverse covariance over ν0."""
        spread = np.atleast_2d(np.cov(inputs.T, bias=True))
        # A constant column, or two that move together, would make the covariance singular.
        spread = spread + np.diag(np.where(np.ptp(inputs, axis=0) > 0, 1e-6 * spread.diagonal(), 1))
        freedom = np.array(inputs.shape[1] + settings.gate_freedom)
        return cls(inputs.mean(0), np.array(settings.gate_strength), settings.gate_scale * freedom * spread, freedom)

    def updated(self, counts: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> "NormalWishart":
        """Each expert's posterior (equation 27), from its Σ 1, Σ d and Σ d dᵀ with d = x − m0."""
        strength = self.strength + counts
        shift = sums / strength[:, None]
        scatter = self.scatter + squares - shift[:, :, None] * sums[:, None, :]
        return NormalWishart(self.mean + shift, strength, scatter, self.freedom + counts)

    def log_normaliser(self) -> np.ndarray:
        """The evidence for n inputs is the posterior's normaliser over the prior's, times π^(−nD/2)."""
        D = self.mean.shape[-1]
        log_volume = self.freedom * np.linalg.slogdet(self.scatter)[1] + D * np.log(self.strength)
        return multigammaln(self.freedom / 2, D) - log_volume / 2

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each expert's μ and Λ (equations 27 and 28), by Bartlett's decomposition."""
        R, D = self.mean.shape
        bartlett = np.tril(rng.standard_normal((R, D, D)), -1)
        bartlett[:, range(D), range(D)] = np.sqrt(rng.chisquare(self.freedom[:, None] - np.arange(D)))
        root = np.linalg.cholesky(np.linalg.inv(self.scatter)) @ bartlett
        offset = np.linalg.solve(root.mT, rng.standard_normal((R, D, 1)))[..., 0]
        return self.mean + offset / np.sqrt(self.strength)[:, None], root @ root.mT


def gate_probabilities(
    inputs: np.ndarray,
    links: np.ndarray,
    shares: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    stickiness: float,
) -> np.ndarray:
    """p(z = r | x) ∝ share_r · N(x; μ_r, Λ_r⁻¹) as (frames, experts): equation 14, smoothed along linked frames."""
    root = np.linalg.cholesky(precision)
    whitened = (inputs - mean[:, None]) @ root
    log_scale = np.log(shares) + np.log(root.diagonal(axis1=1, axis2=2)).sum(1)
    log_weight = log_scale - 0.5 * np.einsum("rtd,rtd->tr", whitened, whitened)
    weight = np.exp(log_weight - log_weight.max(axis=1, keepdims=True))
    if stickiness:
        weight = _forward_backward(weight, links, np.expm1(stickiness))
    return weight / weight.sum(axis=1, keepdims=True)


@compiled
def _forward_backward(weight: np.ndarray, links: np.ndarray, bonus: float) -> np.ndarray:
    """Unnormalised marginals of a chain in which linked frames that agree count (1 + bonus) times."""
    forward, backward = weight.copy(), np.ones_like(weight)
    for t in range(1, len(weight)):
        if links[t]:
            forward[t] *= 1 + bonus * forward[t - 1] / forward[t - 1].sum()
    for t in range(len(weight) - 1, 0, -1):
        if links[t]:
            message = weight[t] * backward[t]
            backward[t - 1] = 1 + bonus * message / message.sum()
    return forward * backward

"""How much of each frame's residual is noise, and how much is its expert's GP."""

import numpy as np

from mgpvol.backbone.compiled import compiled, inlined
from mgpvol.inference.conjugate.expert_state import ExpertState
from mgpvol.inference.conjugate.lapack import invert
from mgpvol.inference.conjugate.tables import factorise, members_of, new_mixed


def draw_noise(experts: ExpertState, assignment: np.ndarray, standard: np.ndarray) -> np.ndarray:
    """Each frame's noise from its conditional N(D C⁻¹e, D − D C⁻¹D), where D is the noise's part of C.

    `standard` is a standard normal number for each frame.
    """
    residuals = experts.residuals[np.arange(len(assignment)), assignment]
    if experts.has_kernels:
        _leave_noise(experts, assignment, standard, residuals)
    return residuals


@compiled
def _leave_noise(experts: ExpertState, assignment: np.ndarray, standard: np.ndarray, noise: np.ndarray) -> None:
    """Take the GPs' part out of the residuals in `noise`."""
    tables, spans, variances, _ = experts
    mixed = new_mixed(tables)
    for s in range(len(spans.bounds) - 1):
        for r in range(len(variances)):
            members = members_of(spans.order[spans.bounds[s] : spans.bounds[s + 1]], assignment, r)
            if len(members):
                lower, _ = factorise(tables, variances[r], members, mixed)
                invert(lower)
                _draw_block(lower, members, variances[r, -1], tables.noise_factors, standard, noise)


@inlined
def _draw_block(
    lower: np.ndarray,
    members: np.ndarray,
    variance: float,
    factors: np.ndarray,
    standard: np.ndarray,
    noise: np.ndarray,
) -> None:
    """`lower` holds a triangle of C⁻¹. It is written in loops, as numba takes seconds to compile array expressions."""
    n = len(members)
    mean, covariance = np.zeros(n), np.empty((n, n))
    for i in range(n):
        own = variance * factors[members[i]]
        for j in range(n):
            weight = own * lower[max(i, j), min(i, j)]
            mean[i] += weight * noise[members[j]]
            covariance[i, j] = own * (i == j) - weight * variance * factors[members[j]]
    values, vectors = np.linalg.eigh(covariance)  # A smooth kernel leaves it singular, with no Cholesky factor.
    for j in range(n):
        deviation = np.sqrt(max(values[j], 0.0)) * standard[members[j]]
        for i in range(n):
            mean[i] += vectors[i, j] * deviation
    for i in range(n):
        noise[members[i]] = mean[i]

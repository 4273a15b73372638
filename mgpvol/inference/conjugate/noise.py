"""How much of each frame's residual is noise, and how much is its expert's GP."""

import numpy as np

from mgpvol.backbone.compiled import compiled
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
            if len(members) == 0:
                continue
            lower, _ = factorise(tables, variances[r], members, mixed)
            invert(lower)
            precision = np.tril(lower) + np.tril(lower, -1).T
            own = variances[r, -1] * tables.noise_factors[members]
            # A smooth kernel leaves this covariance singular, so it has no Cholesky factor.
            values, vectors = np.linalg.eigh(np.diag(own) - np.outer(own, own) * precision)
            deviation = vectors @ (np.sqrt(np.maximum(values, 0.0)) * standard[members])
            noise[members] = own * (precision @ noise[members]) + deviation

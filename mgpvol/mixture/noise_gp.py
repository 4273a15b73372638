"""Noise that changes smoothly with the inputs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mgpvol.mixture.basis import Basis, Term
from mgpvol.mixture.inputs import Inputs
from mgpvol.storage.schema import stored

NOISE_COEFFICIENTS = "noise_coefficients"
LEAST_FACTOR = 1e-3  # Rows with still less noise would pin the trend, and the trend them.
LARGEST_LOG_FACTOR = 30.0  # Only a wild proposal gets here, and would otherwise overflow.


@stored("noise gp", "terms", "least")
@dataclass(frozen=True)
class NoiseGP:
    """At x, every expert's η² is multiplied by `least` + exp(h(x)), where the GP h is the sum of the `terms`.

    Without terms the factor is 1. Sites and features are all arrays or all tensors.
    """

    terms: Basis | Iterable[Term] = ()
    least: float = LEAST_FACTOR

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", Basis.of(self.terms))

    @property
    def basis(self) -> Basis:
        """The terms."""
        return Basis.of(self.terms)

    def covering(self, inputs: Inputs) -> Self:
        """The GP with a basis that covers the inputs."""
        return replace(self, terms=self.basis.covering(inputs))

    def features(self, inputs: Inputs) -> np.ndarray:
        """The basis at the inputs, as (frames, functions)."""
        return self.basis.design(inputs).dense()

    def factors(self, coefficients: Any, features: Any) -> Any:
        """The factor at each frame."""
        return self.least + np.e ** (features @ coefficients).clip(max=LARGEST_LOG_FACTOR)

    def noise(self, sites: Any, features: Any) -> Any:
        """Each expert's η² at each frame, as (..., experts)."""
        if not self.basis.terms:
            return sites["noise"] + features.sum(-1)[..., None]  # There are no features, so this only broadcasts.
        return sites["noise"] * self.factors(sites[NOISE_COEFFICIENTS], features)[..., None]

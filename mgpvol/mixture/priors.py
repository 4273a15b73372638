"""The prior on a variance, which kernel weights and noise share."""

from dataclasses import dataclass, replace

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.storage.schema import stored


@stored("variance prior", "median", "spread", "learned")
@dataclass(frozen=True)
class VariancePrior:
    """log variance ~ N(log `median`, `spread`²), in units of standardised y. Inference starts at the median.

    With a `spread` of None the variance is a free parameter. If it is not `learned`, it stays at the median.
    """

    median: float
    spread: float | None = 1.0
    learned: bool = True

    def __post_init__(self) -> None:
        check_positive(median=self.median, spread=self.spread)

    def scaled(self, factor: float) -> "VariancePrior":
        """The prior on `factor` times the variance."""
        return replace(self, median=self.median * factor)

    def sample(self, name: str, shape: tuple[int, ...], device: torch.device | None = None) -> Tensor:
        """Independent variances, as the Pyro site `name` if there is anything to learn."""
        median = torch.full(shape, self.median, dtype=torch.float64, device=device)
        if not (self.learned and median.numel()):
            return median
        prior = dist.LogNormal(median.log(), self.spread or 1.0).to_event()
        return pyro.sample(name, prior.mask(self.spread is not None))


def check_positive(**values: float | None) -> None:
    """Refuse, by its name, any value that is given and is not a finite number above 0."""
    for name, value in values.items():
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"{name}={value!r}: give a number above 0")

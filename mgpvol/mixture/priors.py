"""The prior on a variance, which kernel weights and noise share."""

from dataclasses import dataclass, replace

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.distributions.torch_distribution import TorchDistributionMixin
from torch import Tensor
from torch.distributions import constraints

from mgpvol.backbone.errors import check_positive
from mgpvol.storage.schema import stored


@stored("variance prior", "median", "spread", "learned", "floor")
@dataclass(frozen=True)
class VariancePrior:
    """log(variance − `floor`) ~ N(log `median`, `spread`²), in units of standardised y. Inference starts at the median.

    With a `spread` of None the variance is a free parameter. If it is not `learned`, it stays at the median.
    A prior on the noise may have a median for each expert.
    """

    median: float | tuple[float, ...]
    spread: float | None = 1.0
    learned: bool = True
    floor: float = 0.0
    learned_for_outliers: bool = False
    """Whether a fit with a noise GP learns it after all if there are gross outliers, for an expert to take."""

    def __post_init__(self) -> None:
        for median in np.ravel(self.median).tolist():
            check_positive(median=median, spread=self.spread)

    @property
    def start(self) -> np.ndarray:
        """The variance at the median."""
        return self.floor + np.asarray(self.median)

    def scaled(self, factor: float) -> VariancePrior:
        """The prior on `factor` times the variance."""
        median = np.multiply(self.median, factor).tolist()
        return replace(self, median=tuple(median) if np.ndim(median) else median)

    def sample(self, name: str, shape: tuple[int, ...], device: torch.device | None = None) -> Tensor:
        """Independent variances, as the Pyro site `name` if there is anything to learn."""
        median = torch.tensor(self.median, dtype=torch.float64, device=device).expand(shape)
        if not (self.learned and median.numel()):
            return median + self.floor
        prior = above(self.floor, dist.LogNormal(median.log(), self.spread or 1.0)).to_event()
        return pyro.sample(name, prior.mask(self.spread is not None))


def above(floor: float, excess: TorchDistributionMixin) -> TorchDistributionMixin:
    """The distribution of floor + excess."""
    return _Shifted(floor, excess) if floor else excess


class _Shifted(dist.TransformedDistribution):
    """Unlike its parent it knows its lower bound, which Pyro's automatic guides and NUTS need."""

    def __init__(self, floor: float, excess: TorchDistributionMixin) -> None:
        self.floor = floor
        super().__init__(excess, dist.transforms.AffineTransform(floor, 1))

    @property
    def support(self) -> constraints.Constraint:
        return constraints.greater_than(self.floor)

    def expand(self, batch_shape: torch.Size, _instance: None = None) -> _Shifted:
        return _Shifted(self.floor, self.base_dist.expand(batch_shape))

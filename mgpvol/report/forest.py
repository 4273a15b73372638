"""A figure's intervals for all singers, laid out along one axis for the page to draw."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from mgpvol.analysis.comparison import Comparison
from mgpvol.analysis.estimates import Estimate
from mgpvol.analysis.figures import Figure

TICKS = 4  # Gaps between them, about: their labels have to fit a phone.
LONGEST_REACH = 3.0  # Times the usual interval's. The axis cuts off longer ones, which would squeeze all the others.


@dataclass(frozen=True)
class Forest:
    """`estimates` are by singer, and None for one who lacks the figure."""

    figure: Figure
    estimates: dict[str, Estimate | None]
    ticks: list[float]

    @classmethod
    def of(cls, comparison: Comparison, figure: Figure) -> Forest:
        """For one of the comparison's figures."""
        estimates = {name: profile.figures.get(figure) for name, profile in comparison.profiles.items()}
        low, value, high = np.array([(one.low, one.value, one.high) for one in estimates.values() if one]).T
        reaches = np.nan_to_num(np.array([value - low, high - value]))
        below, above = np.minimum(reaches, LONGEST_REACH * np.median(reaches))
        left = min(value - below)
        right = max(*(value + above), left + 10.0**-figure.decimals)
        ticks = MaxNLocator(TICKS, steps=[1, 2, 5, 10]).tick_values(left, right)
        return cls(figure, estimates, np.asarray(ticks).round(6).tolist())

    def place(self, value: float) -> float:
        """How far along the axis a value lies, in percent."""
        return round(float(np.interp(value, [self.ticks[0], self.ticks[-1]], [0, 100])), 1)

"""Means and differences with intervals, where each song is one observation: its notes are not independent."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.9


@dataclass(frozen=True)
class Estimate:
    """A mean over `songs`, and its 90% interval, which is NaN if it takes more songs."""

    value: float
    low: float
    high: float
    songs: int

    @classmethod
    def of(cls, songs: np.ndarray, limits: tuple[float, float]) -> Estimate:
        """Student's interval for one singer, from a value for each song."""
        low, mean, high = np.clip(mean_with_interval(songs), *limits).tolist()
        return cls(mean, low, high, len(songs))

    @classmethod
    def of_difference(cls, first: np.ndarray, second: np.ndarray) -> Estimate:
        """Student's interval for one singer less another. It takes them to vary alike between songs."""
        difference, songs = float(first.mean() - second.mean()), len(first) + len(second)
        squares = len(first) * first.var(dtype=float) + len(second) * second.var(dtype=float)
        reach = np.nan
        if squares > 0 and min(len(first), len(second)) > 1:
            reach = float(_reach(squares / (songs - 2) * (1 / len(first) + 1 / len(second)), songs - 2))
        return cls(difference, difference - reach, difference + reach, songs)

    def negated(self) -> Estimate:
        """A difference the other way round."""
        return Estimate(-self.value, -self.high, -self.low, self.songs)

    @property
    def excludes_zero(self) -> bool:
        """Whether the whole interval lies to one side."""
        return self.low > 0 or self.high < 0


def mean_with_interval(songs: np.ndarray) -> np.ndarray:
    """The interval's lower end, the mean and the upper end, for a value or a row from each song."""
    mean, reach = songs.mean(axis=0, dtype=float), np.full(songs.shape[1:], np.nan)
    if len(songs) > 1:
        reach = _reach(songs.var(axis=0, ddof=1, dtype=float) / len(songs), len(songs) - 1)
    return np.array([mean - reach, mean, mean + reach])


def _reach(variance: np.ndarray, degrees: float) -> np.ndarray:
    return stdtrit(degrees, (1 + LEVEL) / 2) * np.sqrt(variance)

"""One state of the voice, and the GPs that act on the states."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mgpvol.backbone.errors import InputError, check_positive
from mgpvol.storage.schema import stored

Sizes = Mapping[str, float]  # The prior standard deviation of each term that a GP has, by the term's name.


@stored("state", "name", "mean", "scale", "log_odds", "correlation", "sounding", "own", "gate")
@dataclass(frozen=True)
class State:
    """An expert with a meaning. Its first four numbers are prior centres, which keep labels from switching.

    `correlation` is that of its residual from one row to the next. The phrasing is the mean over the `sounding` states.
    `own` is a GP that adds to its mean, and `gate` one that adds to its log odds.
    """

    name: str
    mean: float = 0.0
    scale: float = 1.0
    log_odds: float = 0.0
    correlation: float = 0.5
    sounding: bool = True
    own: Sizes = field(default_factory=dict, repr=False)
    gate: Sizes = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        check_positive(scale=self.scale)
        if not -1 < self.correlation < 1:
            raise InputError(f"correlation={self.correlation!r}: give a number between −1 and 1")


class Latent(NamedTuple):
    """One GP, whose standard normal coefficients are the site `name`."""

    name: str
    acts_on: np.ndarray  # (VARYING, states): 1 where it is added.
    functions: np.ndarray  # Which of the basis's functions it has,
    sizes: np.ndarray  # and the prior standard deviation of each.

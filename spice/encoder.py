"""What tracking, calibration and training need of an encoder."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import nn

CONTEXT_SECONDS = 2.2  # No encoder hears further than this from the moment that it reads.
UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Reading:
    """An encoder's answer at each moment. `height` is the papers' y, which a line maps to pitch."""

    height: np.ndarray
    confidence: np.ndarray
    voiced: np.ndarray


class Encoder(nn.Module):
    """A network from audio to pitch height. Subclasses are built from their `width` alone."""

    name: ClassVar[str]
    slope: ClassVar[float | None]  # Semitones per unit of height, where the design fixes it.

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def read(self, audio: np.ndarray, times: np.ndarray, bounds: tuple[float, float] = UNBOUNDED) -> Reading:
        """Read mono audio at `RATE` at sorted `times` in seconds, looking for heights within `bounds`."""
        raise NotImplementedError

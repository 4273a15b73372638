"""What tracking, calibration and training need of an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

CONTEXT_SECONDS = 2.2  # No encoder hears further than this from the moment that it reads.
STRIDE_SECONDS = 0.04  # Audio that starts a multiple of this later is read on the same grid, and so alike.
UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Reading:
    """An encoder's answers, each (moments,). `height` is the papers' y, which a line maps to pitch."""

    height: np.ndarray
    confidence: np.ndarray
    voiced: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Reading]) -> Reading:
        """One or more parts, one after another."""
        return cls(
            np.concatenate([part.height for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.concatenate([part.voiced for part in parts]),
        )


class Encoder(nn.Module):
    """A network from audio to pitch height. `settings` are the arguments that build it, as a model file keeps them."""

    name: ClassVar[str]
    slope: ClassVar[float | None]  # Semitones per unit of height, where the design fixes it.

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @property
    def device(self) -> torch.device:
        """Where its weights lie."""
        return next(self.parameters()).device

    def read(self, audio: np.ndarray, times: np.ndarray, bounds: tuple[float, float] = UNBOUNDED) -> Reading:
        """Read mono audio at `RATE` at sorted `times` in seconds, looking for heights within `bounds`."""
        raise NotImplementedError

"""What one target's model learns from, or is judged on."""

from dataclasses import dataclass, replace

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.score.notes import Score


@dataclass(frozen=True, eq=False)
class Observations:
    """One target in the take `name`: a value, in the target's unit, for each of `frames`."""

    name: str
    score: Score
    frames: Frames
    values: np.ndarray
    song: str = ""
    """The name of the song, if it is known. Its takes are not independent."""

    def only(self, kept: np.ndarray) -> Observations:
        """The frames that a mask keeps. The whole score still gives them their context."""
        return replace(self, frames=self.frames.only(kept), values=self.values[kept])

    def on(self, frames: Frames) -> np.ndarray:
        """The values on other frames of the score, NaN where there is none."""
        return self.timeline(frames.number[-1] + 1)[frames.number]

    def timeline(self, length: int) -> np.ndarray:
        """The values on the first `length` frames from time 0, NaN where there is none."""
        values = np.full(max(length, self.frames.number[-1] + 1), np.nan)
        values[self.frames.number] = self.values
        return values[:length]

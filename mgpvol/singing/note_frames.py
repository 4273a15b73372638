"""Where each frame lies in its note, and figures of the notes' middles."""

from typing import NamedTuple

import numpy as np

from mgpvol.audio.frames import HOP, Frames, frame_bounds
from mgpvol.score.notes import Score


class NoteFrames(NamedTuple):
    """A score's frames, with the seconds `since` each one's note began and `until` it ends."""

    score: Score
    frames: Frames
    since: np.ndarray
    until: np.ndarray

    @classmethod
    def of(cls, score: Score, frames: Frames) -> NoteFrames:
        first, stop = frame_bounds(score)
        return cls(score, frames, (frames.number - first[frames.note]) * HOP, (stop[frames.note] - frames.number) * HOP)

    def middles(self, shortest: float) -> np.ndarray:
        """Whether each frame lies in the middle half of a note that lasts at least this many seconds."""
        progress = (self.since + HOP / 2) / (self.since + self.until)
        return (np.abs(progress - 0.5) < 0.25) & (self.score.duration >= shortest)[self.frames.note]

    def medians(self, values: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The notes that have chosen frames, and the median of each one's values on those."""
        return self.frames.only(chosen).medians(values[chosen])

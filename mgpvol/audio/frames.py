"""The grid of 10 ms frames on which everything is measured and predicted, and a score's place on it."""

from dataclasses import dataclass

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.score.notes import Score

HOP = 0.01  # Seconds. Frame k is centred on k · HOP.
NUDGE = 1e-4  # Frames. It sends a time halfway between two frames the same way, whatever rounding error it carries.


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames inside notes: the `number` of each, counted from time 0, and the `note` that it lies in."""

    number: np.ndarray
    note: np.ndarray

    @classmethod
    def of(cls, score: Score) -> Frames:
        """Every frame inside the score's notes."""
        first, stop = frame_bounds(score)
        note = np.repeat(np.arange(len(score)), stop - first)
        if not len(note):
            raise InputError("no note lasts as long as one 10 ms frame; give times in seconds")
        place_in_note = np.arange(len(note)) - np.searchsorted(note, note)
        return cls(first[note] + place_in_note, note)

    def __len__(self) -> int:
        return len(self.number)

    def only(self, kept: np.ndarray) -> Frames:
        """The frames that a mask keeps."""
        return Frames(self.number[kept], self.note[kept])

    def medians(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The notes that have frames, and the median of each one's `values`, of which there is one a frame."""
        notes, first, count = np.unique(self.note, return_index=True, return_counts=True)
        ascending = values[np.lexsort((values, self.note))]
        return notes, (ascending[first + (count - 1) // 2] + ascending[first + count // 2]) / 2


def frame_bounds(score: Score) -> tuple[np.ndarray, np.ndarray]:
    """Each note's first frame, and the frame after its last."""
    first = np.floor(score.onset / HOP + 0.5 + NUDGE).astype(int)
    stop = np.floor(score.offset / HOP + 0.5 + NUDGE).astype(int)
    next_first = np.r_[first[1:], stop[-1]]
    return first, np.minimum(stop, next_first)

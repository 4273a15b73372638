"""The steps of the default model's chain, which are every fourth frame.

The window that measures a frame is 32 ms wide, so frames closer than that mostly repeat each other.
"""

import numpy as np

from mgpvol.audio.frames import Frames, frame_bounds
from mgpvol.singing.observations import Observations

STEP = 4  # Frames.


def on_steps(take: Observations) -> Observations:
    """One frame in each step. Notes take turns at which, so that no place near an onset goes unseen."""
    first, _ = frame_bounds(take.score)
    note = take.frames.note
    kept = (take.frames.number - first[note] + note) % STEP == 0
    return take.only(kept) if kept.any() else take


def interleaved(frames: Frames) -> tuple[np.ndarray, np.ndarray]:
    """The frames' order as STEP chains in each note, one after another; and whether each then continues a chain."""
    phase = frames.number % STEP
    order = np.lexsort((phase, frames.note))
    return order, np.r_[False, (np.diff(frames.note[order]) == 0) & (np.diff(phase[order]) == 0)]

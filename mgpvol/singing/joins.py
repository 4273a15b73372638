"""A voice is continuous where two notes join, which a model of single notes does not know."""

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.mixture.predictive import Predictive

JOIN_FRAMES = 4.0  # A step is spread over about the 40 ms that a voice takes to move.
TAIL_FRAMES = int(6 * JOIN_FRAMES)  # By then a quarter of a percent is left.
WIDEST_GLIDE = 500.0  # Cents. Of a wider one the middle is too far from both notes to be measured, so a step is true.


def joined(predictive: Predictive, frames: Frames, origin: np.ndarray) -> Predictive:
    """The prediction without steps in its mean or its spread.

    `origin` is what the values are measured from, on each frame. It is their sum that is made continuous.
    """
    mean = without_steps(predictive.mean + origin, frames, np.abs(np.diff(origin)) <= WIDEST_GLIDE) - origin
    spread = np.exp(without_steps(np.log(predictive.std), frames))
    scale = spread / predictive.std
    return predictive.transformed(mean - scale * predictive.mean, scale)


def without_steps(values: np.ndarray, frames: Frames, among: np.ndarray | bool = True) -> np.ndarray:
    """The values with each step between adjoining notes spread over the frames around it.

    `among` marks the pairs of neighbouring frames that may count as a join.
    """
    timeline = np.full(frames.number[-1] + 3, np.nan)  # With a spare frame at each end.
    timeline[frames.number + 1] = values
    change = np.diff(timeline)  # change[t] leads into frame t.
    is_join = (np.diff(frames.note) > 0) & (np.diff(frames.number) == 1) & among
    joins = frames.number[1:][is_join]

    # A step is the change at a join, beyond the slope on either side of it.
    steps = np.zeros(len(change))
    steps[joins] = change[joins] - np.nan_to_num(change[joins - 1] + change[joins + 1]) / 2

    # Half of it is made up before the join, and half is held back after.
    tail = 0.5 * np.exp(-(np.arange(TAIL_FRAMES) + 0.5) / JOIN_FRAMES)
    correction = np.convolve(steps, np.r_[tail[::-1], -tail])
    return values + correction[TAIL_FRAMES + frames.number]

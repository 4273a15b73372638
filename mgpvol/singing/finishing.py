"""Two things that are known of every performance, but not to a model of single notes."""

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.mixture.predictive import Predictive
from mgpvol.score.notes import Score
from mgpvol.singing.takes import Quantity

JOIN_FRAMES = 4.0  # How far a step at a join is spread.
MEDIAN_FRAMES = 500


def finished(predictive: Predictive, score: Score, frames: Frames, quantity: Quantity, band: float) -> Predictive:
    """The prediction made continuous where notes join and, for volume, put at its median by definition.

    `band` scales its spread.
    """
    written = 100 * score.pitch[frames.note] if quantity == "cents" else 0  # It is the sung pitch that is continuous.
    mean = without_steps(predictive.mean + written, frames) - written
    scale = band * np.exp(without_steps(np.log(predictive.std), frames)) / predictive.std
    joined = predictive.transformed(mean - scale * predictive.mean, scale)
    if quantity == "cents":
        return joined
    return joined.transformed((1 if quantity == "linear" else 0) - song_median(joined), 1)


def song_median(predictive: Predictive) -> float:
    """The median of all frames taken together, from an even sample of them."""
    some = predictive[:: -(-len(predictive.mean) // MEDIAN_FRAMES)]
    pooled = (part.reshape(1, -1) for part in (some.weights / len(some.mean), some.means, some.scales))
    return float(Predictive(*pooled).quantile(0.5)[0])


def without_steps(values: np.ndarray, frames: Frames) -> np.ndarray:
    """The values with each step between adjoining notes spread over the frames around it."""
    timeline = np.full(frames.number[-1] + 3, np.nan)
    timeline[frames.number + 1] = values
    change = np.diff(timeline)  # change[t] leads into frame t.
    joins = frames.number[1:][(np.diff(frames.note) > 0) & (np.diff(frames.number) == 1)]
    steps = np.zeros(len(change))
    steps[joins] = change[joins] - np.nan_to_num(change[joins - 1] + change[joins + 1]) / 2
    tail = 0.5 * np.exp(-(np.arange(int(6 * JOIN_FRAMES)) + 0.5) / JOIN_FRAMES)
    return values + np.convolve(steps, np.r_[tail[::-1], -tail])[len(tail) + frames.number]

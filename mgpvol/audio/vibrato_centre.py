"""Where a contour has vibrato, and the pitch that it swings about, before any note is known."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import HOP
from mgpvol.audio.vibrato import JITTER_FRAMES, lasts_a_swing
from mgpvol.audio.windows import runs

HEIGHTS = (0.3, 4.5)  # Semitones from peak to trough.
FEWEST_SWINGS = 3  # Two are an overshoot, or the dip of a consonant.
MOST_SHIFT = 0.3  # Of the higher of two swings, between their centres. A change of note shifts them further.
MOST_MISFIT = 0.1  # Of a swing's height, from half a cosine. Notes that alternate are squarer.


def vibrato_centre(pitch: np.ndarray) -> np.ndarray:
    """The pitch about which each frame's vibrato swings, or NaN where it has none.

    `pitch` is in MIDI numbers every 10 ms, and NaN where there is no voice. A swing leads from one turn to the next.
    """
    smooth = gaussian_filter1d(pitch, JITTER_FRAMES, radius=2, mode="nearest")
    slope = np.diff(smooth)
    turns = np.flatnonzero(slope[:-1] * slope[1:] < 0) + 1
    centre = np.full(len(pitch), np.nan)
    if len(turns) <= FEWEST_SWINGS:
        return centre

    lengths, steps = np.diff(turns), np.diff(smooth[turns])
    middles, centres, heights = turns[:-1] + lengths / 2, smooth[turns[:-1]] + steps / 2, abs(steps)
    plausible = lasts_a_swing(lengths * HOP) & (heights > HEIGHTS[0]) & (heights < HEIGHTS[1])
    plausible &= _misfits(smooth, turns) < MOST_MISFIT * heights
    steady = abs(np.diff(centres)) < MOST_SHIFT * np.maximum(heights[:-1], heights[1:])
    for first, last in runs(plausible[:-1] & plausible[1:] & steady):
        if last + 1 - first >= FEWEST_SWINGS:
            frames, swings = np.arange(turns[first], turns[last + 1] + 1), slice(first, last + 1)
            centre[frames] = np.interp(frames, middles[swings], centres[swings])
    return centre


def _misfits(pitch: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Each swing's RMS distance from half a cosine, or NaN if the voice breaks in it."""
    frames, lengths = np.arange(turns[0], turns[-1]), np.diff(turns)
    swing = np.repeat(np.arange(len(lengths)), lengths)
    covered = (1 - np.cos(np.pi * (frames - turns[swing]) / lengths[swing])) / 2
    cosines = pitch[turns[swing]] + covered * np.diff(pitch[turns])[swing]
    return np.sqrt(np.bincount(swing, (pitch[frames] - cosines) ** 2) / lengths)

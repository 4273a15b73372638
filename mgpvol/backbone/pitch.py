"""Between Hz and MIDI numbers: semitones, with A4 at 69."""

import numpy as np
from numpy.typing import ArrayLike


def to_hertz(pitch: ArrayLike) -> np.ndarray:
    """The frequency of each MIDI number."""
    return 440 * np.exp2((np.asarray(pitch, float) - 69) / 12)


def to_pitch(hertz: ArrayLike) -> np.ndarray:
    """The MIDI number of each frequency, not rounded."""
    return 69 + 12 * np.log2(np.asarray(hertz, float) / 440)

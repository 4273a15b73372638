"""Between Hz and MIDI numbers: semitones, with A4 at 69."""

import numpy as np
from numpy.typing import ArrayLike


def to_hertz(pitch: ArrayLike) -> np.ndarray:
    return 440 * np.exp2((np.asarray(pitch, float) - 69) / 12)


def to_pitch(hertz: ArrayLike) -> np.ndarray:
    return 69 + 12 * np.log2(np.asarray(hertz, float) / 440)

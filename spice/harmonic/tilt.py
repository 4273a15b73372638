"""Fixed filters that choose which harmonics of a sung note have most say in its period."""

import numpy as np

from spice.units import RATE, excerpt, stretches

BASS = 0.15  # The gain that brightening leaves at 0 Hz, beside 3.5 at 2.5 kHz.
TREBLE = 1.25  # The weight of the middle samples in dulling. With less, some pitches would cancel.
DULLEST = 170  # Hz. A sound that changes more slowly than a sine of this pitch has only noise to brighten.
STEP, SPAN = 4, 480  # Samples over which a change is taken, which is deaf to much of the noise, and averaged.


def has_treble(audio: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Whether the sound around each of these samples is brighter than a low sine."""
    coarse = excerpt(audio[::STEP], -SPAN // STEP // 2, (len(audio) + 2 * SPAN) // STEP)
    excess = np.square(np.diff(coarse)) - np.square(coarse[1:] * (2 * np.pi * DULLEST * STEP / RATE))
    return stretches(excess, SPAN // STEP)[centres // STEP].sum(1) > 0


def brightened(audio: np.ndarray, start: int, length: int) -> np.ndarray:
    """As `excerpt`, with harmonics raised up to 2.5 kHz, so that no gliding formant bends a clear note."""
    plain = excerpt(audio, start - 2, length + 4)
    twos = plain[:-1] + plain[1:]
    return BASS * plain[2:-2] + twos[3:] - twos[:-3]


def dulled(audio: np.ndarray, start: int, length: int) -> np.ndarray:
    """As `excerpt`, with less above 1 kHz, where consonants and backing disturb a doubtful note most."""
    plain = excerpt(audio, start - 3, length + 7)
    twos = plain[:-1] + plain[1:]
    fours = twos[:-2] + twos[2:]
    return fours[:-4] + fours[4:] + TREBLE * twos[3:-3]

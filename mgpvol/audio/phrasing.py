"""The slow and bounded change of gain that gives a recording another singer's phrasing."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.windows import around

MAX_GAIN_DB = 12.0  # More would bring up the room with the voice.
BACKGROUND_DB = 30.0  # This far below the singing, a pitch is hum or an echo.
DIP_DB = 6.0  # A frame this far below its surroundings is mostly consonant.
LEAST_WEIGHT = 0.01  # With less singing nearby than this, the gain returns to 0 dB.

# Lengths are in frames of 10 ms.
SURROUNDINGS = 8  # On either side: enough to reach from a consonant into its vowel.
SMOOTHING = 6  # The standard deviation of the window. Consonants and vibrato are faster, and are kept.
HALF_CONSONANT = 6  # A gap in the voice of up to twice this is a consonant, and a longer one a breath.
RAMP = 3  # On either side, over which a boost fades out before a breath.


def phrasing_gain(
    loudness_db: np.ndarray, voiced: np.ndarray, phrasing_db: np.ndarray, strength: float = 1.0
) -> np.ndarray:
    """The gain in dB, every 10 ms, that moves a recording's loudness towards a phrasing that is NaN in rests.

    Only vowels are compared, so the recording keeps its own consonants. Nothing but singing is ever made louder.
    """
    phrasing_db = np.pad(phrasing_db, (0, len(loudness_db)), constant_values=np.nan)[: len(loudness_db)]
    in_notes = np.isfinite(phrasing_db)
    singing = voiced & in_notes
    if not singing.any():
        return np.zeros(len(loudness_db))
    singing &= loudness_db > np.median(loudness_db[singing]) - BACKGROUND_DB
    dip = around(loudness_db, SURROUNDINGS).max(axis=1) - loudness_db
    weights = singing * np.exp(-((dip / DIP_DB) ** 2))
    vowels = singing & (weights >= np.median(weights[singing]))
    shortfall = np.where(singing, phrasing_db - loudness_db, 0)
    shortfall -= np.median(shortfall[vowels])  # The overall level stays.
    gain = _smoothed(weights * shortfall) / (_smoothed(weights) + LEAST_WEIGHT)
    return np.minimum(np.clip(strength * gain, -MAX_GAIN_DB, MAX_GAIN_DB), _ceiling(singing, in_notes))


def _ceiling(singing: np.ndarray, in_notes: np.ndarray) -> np.ndarray:
    """The most that each frame may be raised, in dB: nothing outside phrases."""
    # A consonant inside a phrase goes with its vowels: close the short gaps in the singing.
    widened = around(singing, HALF_CONSONANT).max(axis=1)
    phrase = around(widened, HALF_CONSONANT).min(axis=1) & in_notes
    # Averaging the minimum over the same span rounds the corners, and never reaches outside the phrase.
    narrowed = around(phrase, RAMP).min(axis=1)
    return MAX_GAIN_DB * around(narrowed, RAMP).mean(axis=1)


def _smoothed(values: np.ndarray) -> np.ndarray:
    return gaussian_filter1d(values, SMOOTHING, mode="nearest")

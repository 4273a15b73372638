"""How widely the pitch swings early and late in long notes, whether or not regularly enough to be vibrato."""

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.audio.vibrato import band_passed
from mgpvol.singing.observations import Observations
from mgpvol.singing.vibrato_habit import sung_notes

LONG = 0.75  # Seconds of voice, which leave room for both parts.
EARLY = 0.1, 0.3  # Seconds from the voice's start.
LATE_FROM, LATE_UNTIL = 0.4, 0.15  # Seconds from its start, and from its end.
GAINS = 0.5, 2.0  # The limits of a gain.
DOUBT = 1.0  # With this many long notes, a gain goes halfway to matching them.


def swings_in(take: Observations) -> np.ndarray:
    """The standard deviation in cents of each long note's early and late swings, as (notes, 2)."""
    parts = slice(*(round(seconds / HOP) for seconds in EARLY)), slice(round(LATE_FROM / HOP), -round(LATE_UNTIL / HOP))
    rows = []
    for _, _, cents in sung_notes(take, LONG):
        voiced = np.flatnonzero(np.isfinite(cents))
        if len(voiced) * HOP >= LONG:
            wave = band_passed(np.interp(np.arange(voiced[0], voiced[-1] + 1), voiced, cents[voiced]))
            rows.append([wave[part].std() for part in parts])
    return np.reshape(rows, (-1, 2))


def matched_gains(gains: tuple[float, float], sung: np.ndarray, drawn: np.ndarray) -> tuple[float, float]:
    """The gains that would bring the median swings of takes, which were drawn with these `gains`, to the singer's."""
    if not len(drawn):
        return gains
    wanted = np.median(sung, axis=0) / np.maximum(np.median(drawn, axis=0), 1e-6) * gains
    early, late = (wanted ** (len(sung) / (len(sung) + DOUBT))).clip(*GAINS)
    return float(early), float(late)

"""How widely the pitch swings early and late in held notes, whether or not regularly enough to be vibrato."""

import numpy as np

from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.vibrato import band_passed

EARLY = 0.1, 0.3  # Seconds from the voice's start.
LATE_FROM, LATE_UNTIL = 0.4, 0.15  # Seconds from its start, and from its end.
SHORTEST = 0.6, 0.7  # The seconds of voice that leave room for each part.
GAINS = 0.5, 2.0  # The limits of a gain.
LEAST_CENTS = 1.0  # Added to each swing, so that a voice without any has a ratio too.
DOUBT = 4.0  # With this many notes, a gain goes halfway to matching them.


def swings_in(frames: Frames, contours: np.ndarray) -> np.ndarray:
    """The standard deviation in cents of each held note's early and late swings, as (notes, contours, 2).

    `contours` is (count, frames), and all are heard where the first is not NaN. A part that does not fit is NaN.
    """
    parts = slice(*(round(seconds / HOP) for seconds in EARLY)), slice(round(LATE_FROM / HOP), -round(LATE_UNTIL / HOP))
    heard, notes = np.flatnonzero(np.isfinite(contours[0])), []
    for voiced in np.split(heard, np.flatnonzero(np.diff(frames.note[heard])) + 1):
        if (seconds := len(voiced) * HOP) < min(SHORTEST):
            continue
        numbers = frames.number[voiced]
        span = np.arange(numbers[0], numbers[-1] + 1)
        waves = band_passed(np.array([np.interp(span, numbers, contour[voiced]) for contour in contours]))
        notes.append(
            np.where(np.less_equal(SHORTEST, seconds), np.transpose([waves[:, p].std(1) for p in parts]), np.nan)
        )
    return np.reshape(notes, (-1, len(contours), 2))


def matched_gains(gains: tuple[float, float], swings: np.ndarray) -> tuple[float, float]:
    """The gains that would bring the swings of takes, which were drawn with these `gains`, to the singer's.

    `swings` are those of the singer and then of the takes, as `swings_in` gives them.
    """
    matched = []
    for gain, part in zip(gains, np.moveaxis(swings, 2, 0), strict=True):
        part = part[np.isfinite(part[:, 0])] + LEAST_CENTS
        wanted = gain * np.median(part[:, 0]) / np.median(part[:, 1:]) if len(part) else 1.0
        matched.append(float(np.clip(wanted ** (len(part) / (len(part) + DOUBT)), *GAINS)))
    return matched[0], matched[1]

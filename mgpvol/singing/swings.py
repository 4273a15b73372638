"""How widely the pitch swings early and late in held notes, whether or not regularly enough to be vibrato."""

import numpy as np

from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.vibrato import band_passed
from mgpvol.singing.quantile_maps import weighted_quantiles

EARLY = 0.1, 0.3  # Seconds from the voice's start.
LATE_FROM, LATE_UNTIL = 0.4, 0.15  # Seconds from its start, and from its end.
SHORTEST, LONG = 0.6, 0.9  # Seconds of voice from which a note begins to count, and counts in full.
GAINS = 0.5, 2.0  # The limits of a gain.
LEAST_CENTS = 1.0  # Added to each swing, so that a voice without any has a ratio too.
# With this many long notes, each gain goes halfway to matching them. The late swings are mostly the vibrato, whose
# extent is learned already.
DOUBT = np.array([4.0, 30.0])
# Gains are matched on the songs that were learned. On held-out songs, the early swings then come out a tenth too small.
NEW_SONG = np.array([1.13, 1.0])


def swings_in(frames: Frames, contours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standard deviation in cents of each held note's early and late swings, and how far each note counts.

    `contours` is (count, frames), and all are heard where the first is not NaN. The swings are (notes, count, 2).
    """
    parts = slice(*(round(seconds / HOP) for seconds in EARLY)), slice(round(LATE_FROM / HOP), -round(LATE_UNTIL / HOP))
    heard, swings, seconds = np.flatnonzero(np.isfinite(contours[0])), [], []
    for voiced in np.split(heard, np.flatnonzero(np.diff(frames.note[heard])) + 1):
        if len(voiced) > round(SHORTEST / HOP):
            numbers = frames.number[voiced]
            span = np.arange(numbers[0], numbers[-1] + 1)
            waves = band_passed(np.array([np.interp(span, numbers, contour[voiced]) for contour in contours]))
            swings.append(np.transpose([waves[:, part].std(axis=1) for part in parts]))
            seconds.append(len(voiced) * HOP)
    return np.reshape(swings, (-1, len(contours), 2)), np.interp(seconds, (SHORTEST, LONG), (0, 1))


def matched_gains(swings: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The gains that bring takes' median swings to the singer's. `swings` has the singer's first, then the takes'."""
    if not len(swings):
        return 1.0, 1.0

    def medians(some: np.ndarray) -> np.ndarray:
        each = np.repeat(weights, some.shape[1])
        return np.array([weighted_quantiles(part, each, 0.5) for part in some.reshape(-1, 2).T]) + LEAST_CENTS

    ratios = NEW_SONG * medians(swings[:, :1]) / medians(swings[:, 1:])
    early, late = (ratios ** (weights.sum() / (weights.sum() + DOUBT))).clip(*GAINS)
    return float(early), float(late)

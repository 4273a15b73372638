"""How near a phrasing comes to the vowels that were sung, beside two rules that need no model."""

from collections.abc import Mapping, Sequence

import numpy as np

from mgpvol.singing.observations import Observations
from mgpvol.singing.targets.base import Target

LOUD_PART, SOUNDING_DB = 0.9, 10.0  # The voice sounds within this many dB of this quantile of its note.

Splits = Sequence[tuple[Sequence[Observations], Sequence[Observations]]]


def phrasing_errors(splits: Splits, phrasings: Mapping[str, Sequence[np.ndarray]], target: Target) -> dict[str, float]:
    """The RMS dB by which each method misses the held-out takes. `phrasings` has a contour for each of those.

    A take's overall level is the microphone's, so each is compared about its own mean.
    """
    held_out, rule = [take for _, some in splits for take in some], []
    for training, some in splits:
        levels = _sounding(training, [target.gain_db(take.values) for take in training], target)
        pitches = _sounding(training, [_pitches(take) for take in training], target)
        slope = levels @ pitches / max(pitches @ pitches, 1e-9)
        rule += [slope * _pitches(take) for take in some]
    guesses = {"flat": [np.zeros(len(take.values)) for take in held_out], "higher is louder": rule}
    guesses |= {name: list(map(target.gain_db, contours)) for name, contours in phrasings.items()}
    sung = _sounding(held_out, [target.gain_db(take.values) for take in held_out], target)
    return {name: float((sung - _sounding(held_out, guess, target)).std()) for name, guess in guesses.items()}


def _pitches(take: Observations) -> np.ndarray:
    return take.score.pitch[take.frames.note]


def _sounding(takes: Sequence[Observations], contours: Sequence[np.ndarray], target: Target) -> np.ndarray:
    """The contours on the frames where each take's voice sounds, each about its mean there, end to end."""
    parts = []
    for take, contour in zip(takes, contours, strict=True):
        notes = np.split(target.gain_db(take.values), np.flatnonzero(np.diff(take.frames.note)) + 1)
        sounds = np.concatenate([note > np.quantile(note, LOUD_PART) - SOUNDING_DB for note in notes])
        parts.append(contour[sounds] - contour[sounds].mean())
    return np.concatenate(parts)

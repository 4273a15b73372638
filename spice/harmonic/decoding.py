"""From each frame's chances of every pitch to one pitch a frame."""

import numpy as np

from spice.harmonic.algebra import product
from spice.harmonic.contour import LEAP
from spice.harmonic.network import BIN_SEMITONES, PITCHES
from spice.units import excerpt, nearby

PEAK_REACH = 8  # Bins either side that are averaged: a peak is this wide on a glide.
RIGHT_REACH = 2  # Bins either side that count as right: 50 cents.

SUPPORT_FRAMES = 7  # Either side: half a short note.
SUPPORT_SEMITONES = 1.5  # How far a voice usually strays in that time.
LEAST_SUPPORT = 0.01  # So that a new note can win without any.
SUPPORT_EXPONENT = 4  # In company. A Markov chain would give 2, for the frames before and those after.
NEIGHBOUR_WEIGHT = 0.25  # In company, of each frame beside the one that is steadied.
SURE = (0.96, 0.99)  # The confidence at which a frame needs that less, and not at all.

_BINS = round(1 / BIN_SEMITONES)  # In a semitone.
_SEMITONES = PITCHES[::_BINS]
_NEARNESS = np.exp(-0.5 * np.square((_SEMITONES[:, None] - _SEMITONES) / SUPPORT_SEMITONES)).round(4)
_NEARNESS = (_NEARNESS / _NEARNESS.sum(1, keepdims=True)).astype(np.float32)
_OTHERS = np.delete(np.arange(2 * SUPPORT_FRAMES + 1), SUPPORT_FRAMES)


def within(chances: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    """The (frames, bins) chances, above 0 between these MIDI pitches and 0 outside them."""
    low, high = bounds
    bounded = chances + np.float32(1e-20)
    bounded[:, : PITCHES.searchsorted(low - BIN_SEMITONES)] = 0
    bounded[:, PITCHES.searchsorted(high + BIN_SEMITONES, "right") :] = 0
    return bounded


def likeliest_bins(chances: np.ndarray, voicing: np.ndarray, company: np.ndarray) -> np.ndarray:
    """Each frame's peak. As its `company` rises from 0 to 1, it favours pitches that voiced frames nearby have too.

    This mends most of the lapses into the backing that Viterbi decoding would, at a small part of its cost.
    """
    bins = chances.argmax(1)
    if len(rows := np.flatnonzero((company > 0) & (voicing > LEAST_SUPPORT))):
        by_semitone = sum(chances[:, part::_BINS] for part in range(_BINS)) * voicing[:, None]
        heard = excerpt(by_semitone, -SUPPORT_FRAMES, len(chances) + 2 * SUPPORT_FRAMES)
        around = product(heard[_OTHERS[:, None] + rows].sum(0), _NEARNESS) / SUPPORT_FRAMES
        support = (around + LEAST_SUPPORT) ** (SUPPORT_EXPONENT * company[rows, None].astype(np.float32))
        bins[rows] = np.argmax(chances[rows] * support.repeat(_BINS, axis=1), axis=1)
    return bins


def peaks(chances: np.ndarray, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's mean MIDI pitch around its bin, and the share of its chances that lies within 50 cents of it."""
    offsets = np.arange(-PEAK_REACH, PEAK_REACH + 1)
    around = bins[:, None] + offsets
    exists = (around >= 0) & (around < len(PITCHES))
    near = chances[np.arange(len(bins))[:, None], around * exists] * exists
    pitch = PITCHES[0] + BIN_SEMITONES * (around * near).sum(1) / near.sum(1, dtype=float)
    right = near[:, PEAK_REACH - RIGHT_REACH : PEAK_REACH + RIGHT_REACH + 1].sum(1)
    return pitch, np.minimum(right / chances.sum(1), 1)


def steadied(pitch: np.ndarray, confidence: np.ndarray, company: np.ndarray) -> np.ndarray:
    """As its `company` rises from 0 to 1, draw each frame's pitch towards those of its surer neighbours."""
    steps = nearby(pitch, 1) - pitch[:, None]
    weights = nearby(confidence + 1e-9, 1) * (np.abs(steps) < LEAP)
    weights[:, ::2] *= NEIGHBOUR_WEIGHT * (company * np.interp(confidence, SURE, (1, 0)))[:, None]
    return pitch + (steps * weights).sum(1) / weights.sum(1)

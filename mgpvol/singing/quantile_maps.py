"""Quantile mapping: what turns the pitch of a model's takes into the singer's, at each place in a note.

The model's states are normal, and real departures are not. Most singers scoop up to a note from far below, and dip
at a consonant, yet hardly ever pass above it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mgpvol.singing.contexts import BREATH
from mgpvol.singing.note_frames import NoteFrames
from mgpvol.storage.schema import stored

LEVELS = ndtr(np.linspace(-2.25, 2.25, 10))
# Seconds from each edge at which a map is learned. At the last, the note's middle has taken over.
SINCE, UNTIL = (0, 0.05, 0.12), (0.01, 0.06, 0.11, 0.19)
DIRECTIONS = -1, 0, 1  # Of the step at that edge. Across a rest there is none.
DOUBT = 20.0  # With this many frames at a place, its map goes halfway to matching them.


class Place(NamedTuple):
    """Some frames, and how far each belongs here. A frame's weights at all places add up to 1."""

    rows: np.ndarray
    weights: np.ndarray


def places_in(notes: NoteFrames) -> list[Place]:
    """A note's middle, and then a few places at each edge, for each direction of the step there."""
    score = notes.score
    steps = np.sign(np.diff(score.pitch).round()) * (score.onset[1:] - score.offset[:-1] <= BREATH)
    edges = (notes.since, SINCE, np.r_[0, steps]), (notes.until, UNTIL, np.r_[steps, 0])
    nearness = np.interp(notes.since, SINCE[-2:], (1, 0)) + np.interp(notes.until, UNTIL[-2:], (1, 0))
    places = [_place(1 - nearness)]
    for seconds, knots, step in edges:
        for hat in np.eye(len(knots))[:-1]:
            weights = np.interp(seconds, knots, hat) / np.maximum(nearness, 1)  # A short note's edges overlap.
            places += [_place(weights * (step == direction)[notes.frames.note]) for direction in DIRECTIONS]
    return places


@stored("quantile maps", "drawn", "shifts")
@dataclass(frozen=True, eq=False)
class QuantileMaps:
    """Quantiles of the cents that are `drawn` as (places, LEVELS), and the `shifts` that take them to the singer's."""

    drawn: np.ndarray
    shifts: np.ndarray

    @classmethod
    def of(cls, places: Sequence[list[Place]], contours: Sequence[np.ndarray]) -> QuantileMaps:
        """From each song's places and its contours: what was sung, with NaN where unvoiced, and then some takes."""
        maps = [_matched(place, contours) for place in zip(*places, strict=True)]
        return cls(*np.swapaxes(maps, 0, 1).astype(np.float32))

    def shift(self, cents: np.ndarray, places: Sequence[Place]) -> np.ndarray:
        """What the maps add to a take."""
        shift = np.zeros(len(cents))
        for (rows, weights), drawn, shifts in zip(places, self.drawn, self.shifts, strict=True):
            shift[rows] += weights * np.interp(cents[rows], drawn, shifts)
        return shift


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """Interpolated between the values, each of which stands at the middle of its weight."""
    order = np.argsort(values)
    return np.interp(levels * weights.sum(), np.cumsum(weights[order]) - weights[order] / 2, values[order])


def _place(weights: np.ndarray) -> Place:
    rows = np.flatnonzero(weights > 0)
    return Place(rows, weights[rows])


def _matched(place: Sequence[Place], contours: Sequence[np.ndarray]) -> np.ndarray:
    """The drawn quantiles and their shifts at one place in every song, on the frames that were voiced."""
    songs = zip(place, contours, strict=True)
    table = np.hstack([np.vstack([weights, song[:, rows]]) for (rows, weights), song in songs])
    table = table[:, np.isfinite(table[1])]
    weights, sung, drawn = table[0], table[1], table[2:]
    if not len(weights):
        return np.zeros((2, len(LEVELS)))
    ours = weighted_quantiles(drawn.ravel(), np.tile(weights, len(drawn)), LEVELS)
    theirs = weighted_quantiles(sung, weights, LEVELS)
    return np.array([ours, (theirs - ours) * weights.sum() / (weights.sum() + DOUBT)])

"""A singer's manner: how volume and pitch move within a passage, whatever its notes, its key and its gain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_erosion, gaussian_filter1d

from mgpvol.audio.recording import SINGING_RANGE_DB

# Lengths are in frames of 10 ms.
PASSAGE, SHORTEST_PASSAGE = 200, 50  # Of steady voice.
UNSTEADY = 4  # At either end of a stretch of voice.
SMOOTHINGS = (0.7, 1.4, 2.8, 5.6, 11, 22)  # Bands lie between these Gaussians, an octave apart: jitter to phrasing.
SETTLED = 12  # An edge of the voice is measured from the value this far inside it,
INSIDE, BEFORE, AFTER = (0, 3, 6), (-2, -5), (-2, -5, -10)  # at these distances inwards.
# Beyond these sizes a difference counts for little more, so that one odd edge does not decide.
EDGE_CENTS, EDGE_DB, OUTSIDE_DB = 150, 10, 25
FINEST_CENTS, FINEST_DB = 0.01, 0.001  # They keep logarithms finite.
LEVEL_QUANTILES = (0.03, 0.25, 0.5, 0.75, 0.97)


def manner_of(level: np.ndarray, pitch: np.ndarray) -> list[np.ndarray]:
    """The same few dozen numbers for each 2 s of voice in a take, from its volume and MIDI pitch every 10 ms.

    Model files hold these, so a change to them needs a new key in `Habits`.
    """
    voiced = ~np.isnan(pitch)
    if not voiced.any():
        return []
    voiced &= level > np.percentile(level[voiced], 75) - SINGING_RANGE_DB
    steady = np.flatnonzero(binary_erosion(voiced, iterations=UNSTEADY))
    if len(steady) < SHORTEST_PASSAGE:
        return []
    voice = _Voice(level, bridged(100 * pitch, voiced), voiced)
    passages = np.array_split(steady, max(round(len(steady) / PASSAGE), 1))
    return [np.concatenate([*voice.movement(frames), *voice.edges(frames)]) for frames in passages]


def bridged(contour: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The contour with straight lines across the frames that are not `known`."""
    return np.interp(np.arange(len(contour)), np.flatnonzero(known), contour[known])


@dataclass(frozen=True, eq=False)
class _Voice:
    level: np.ndarray
    cents: np.ndarray
    voiced: np.ndarray

    def movement(self, frames: np.ndarray) -> list[np.ndarray]:
        """In each band, how far pitch and volume move, to which side, and how they move together."""
        pitch, pitch_slope, volume = self._bands[:, :, frames]
        return [
            np.log(abs(pitch) + FINEST_CENTS).mean(axis=1),
            np.log(abs(volume) + FINEST_DB).mean(axis=1),
            np.sign(pitch).mean(axis=1),
            np.sign(volume).mean(axis=1),
            _correlations(pitch, volume),
            _correlations(pitch_slope, volume),
            np.diff(np.quantile(self.level[frames], LEVEL_QUANTILES)),
        ]

    def edges(self, frames: np.ndarray) -> list[np.ndarray]:
        """The mean shapes with which the voice enters and leaves."""
        shapes = []
        for edges, inwards, outside in ((self._entries, 1, BEFORE), (self._exits, -1, AFTER)):
            near = edges[(edges > frames[0] - SETTLED) & (edges < frames[-1] + SETTLED)]
            shapes += [
                _shape(self.cents, near, inwards, INSIDE, EDGE_CENTS),
                _shape(self.level, near, inwards, INSIDE, EDGE_DB),
                _shape(self.level, near, inwards, outside, OUTSIDE_DB),
            ]
        return shapes

    @cached_property
    def _bands(self) -> np.ndarray:
        """Those of the pitch, of its slope and of the volume, as (3, bands, frames)."""
        pitch, volume = _bands(self.cents), _bands(bridged(self.level, self.voiced))
        return np.array([pitch, np.gradient(pitch, axis=1), volume])

    @cached_property
    def _entries(self) -> np.ndarray:
        return np.flatnonzero(self.voiced[1:] & ~self.voiced[:-1]) + 1

    @cached_property
    def _exits(self) -> np.ndarray:
        return np.flatnonzero(self.voiced[:-1] & ~self.voiced[1:])


def _bands(contour: np.ndarray) -> np.ndarray:
    smoothed = [contour, *(gaussian_filter1d(contour, frames) for frames in SMOOTHINGS)]
    return -np.diff(smoothed, axis=0)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each row of one and that row of the other, with large values drawn in."""
    both = np.array([first, second])
    tamed = np.arcsinh(both / (np.median(abs(both), axis=2, keepdims=True) + FINEST_DB))
    centred = tamed - tamed.mean(axis=2, keepdims=True)
    return centred.prod(axis=0).mean(axis=1) / (centred.std(axis=2).prod(axis=0) + FINEST_DB)


def _shape(contour: np.ndarray, edges: np.ndarray, inwards: int, distances: tuple[int, ...], size: float) -> np.ndarray:
    values = contour.take(edges[:, None] + inwards * np.array([*distances, SETTLED]), mode="clip")
    return np.tanh((values[:, :-1] - values[:, -1:]) / size).sum(axis=0) / max(len(edges), 1)

"""UTAU's notes, and the pitch that OpenUtau makes of their tone, pitch points and vibrato."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mgpvol.score.song import Tempo
from mgpvol.score.stretches import between

SHORTEST_NOTE = 10  # Ticks. OpenUtau lengthens a shorter one, and then does not sing the note that it overlaps.
SPLINE = "sp"
_EASINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "io": lambda share: np.sin(np.pi / 2 * share) ** 2,
    "i": lambda share: 1 - np.cos(np.pi / 2 * share),
    "o": lambda share: np.sin(np.pi / 2 * share),
    "l": lambda share: share,
}


class Point(NamedTuple):
    """`x` is in ms from the note's start, and `y` in tenths of a semitone. `shape` is that of the line to the next."""

    x: float
    y: float
    shape: str = "io"


class Vibrato(NamedTuple):
    """The period is in ms and the depth in cents. The rest are percentages, in the order of a UST's `VBR`."""

    length: float = 0  # Of the note, at its end.
    period: float = 175
    depth: float = 25
    fade_in: float = 10  # Of that length.
    fade_out: float = 10
    shift: float = 0  # Of a period.
    drift: float = 0  # Of the depth.


VIBRATO_KEYS = ("length", "period", "depth", "in", "out", "shift", "drift")
_VIBRATO_LIMITS = Vibrato(0, 5, 5, 0, 0, 0, -100), Vibrato(100, 500, 200, 100, 100, 100, 100)
PORTAMENTO = (Point(-40, 0), Point(40, 0))  # As OpenUtau draws a new note.


class UtauNote(NamedTuple):
    """A note between two ticks. If it `snaps`, its first point lies on the note that it touches. `tuning` is cents."""

    start: float
    end: float
    tone: float
    lyric: str
    points: Sequence[Point] = PORTAMENTO
    snaps: bool = True
    vibrato: Vibrato = Vibrato()
    tuning: float = 0

    @property
    def pitch(self) -> float:
        """As a MIDI number."""
        return self.tone + self.tuning / 100

    @property
    def is_shaped(self) -> bool:
        """Whether it has more than the plain glide that an editor gives to every note."""
        placed_by_hand = self.points[1:] if self.snaps else self.points
        has_bends = len(self.points) > len(PORTAMENTO) or any(point.y for point in placed_by_hand)
        return has_bends or self.vibrato.length > 0 or self.tuning != 0


class Timeline(NamedTuple):
    """Converts between seconds and a project's ticks, of which there are `resolution` in a quarter."""

    tempo: Tempo
    resolution: int

    def seconds(self, ticks: np.ndarray | Sequence[float]) -> np.ndarray:
        """The time of each tick."""
        return self.tempo.seconds(np.asarray(ticks) / self.resolution)

    def ticks(self, seconds: np.ndarray) -> np.ndarray:
        """The nearest tick to each time."""
        return np.rint(self.tempo.quarters(seconds) * self.resolution)

    def of_points(self, note: UtauNote) -> np.ndarray:
        """The tick of each of the note's pitch points."""
        return self.ticks(self.seconds([note.start]) + np.array([point.x for point in note.points]) / 1000)


def own_pitch(notes: Sequence[UtauNote], ticks: np.ndarray, timeline: Timeline) -> np.ndarray:
    """The MIDI pitch of a clip's notes before `pitd` is added, and NaN in rests. Notes and ticks are in order."""
    pitch = np.full(len(ticks), np.nan)
    for note in notes:
        inside = between(ticks, note.start, note.end)
        pitch[inside] = note.pitch + _vibrato(note, ticks[inside], timeline) / 100
    for phrase in _phrases(notes):
        for before, note in zip([phrase[0], *phrase], phrase, strict=False):
            if not note.points:
                continue
            corners = timeline.of_points(note)
            start, end = min(corners[0], note.start), max(corners[-1], note.end)
            reach = between(ticks, max(start, phrase[0].start), min(end, phrase[-1].end))
            # A glide is added to what lies under it, so those of short notes pile up.
            level = np.where(ticks[reach] < note.start, before.pitch, note.pitch)
            pitch[reach] += _glide(note, before, corners, ticks[reach]) - level
    return pitch


def shaped_ticks(notes: Sequence[UtauNote], ticks: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Whether each tick is under a note that the user has shaped, or under the points that lead into one."""
    shaped = np.zeros(len(ticks), bool)
    for note in notes:
        if note.is_shaped:
            shaped[between(ticks, min([note.start, *timeline.of_points(note)]), note.end)] = True
    return shaped


def _phrases(notes: Sequence[UtauNote]) -> Iterator[Sequence[UtauNote]]:
    """The runs of notes that touch, each of which is rendered by itself."""
    breaks = [k for k in range(1, len(notes)) if notes[k].start != notes[k - 1].end]
    return (notes[first:stop] for first, stop in pairwise([0, *breaks, len(notes)]) if stop > first)


def _vibrato(note: UtauNote, ticks: np.ndarray, timeline: Timeline) -> np.ndarray | float:
    """Cents."""
    if note.vibrato.length <= 0:
        return 0.0
    length, period, depth, fade_in, fade_out, shift, drift = np.clip(note.vibrato, *_VIBRATO_LIMITS)
    fade_in = min(fade_in, 100 - fade_out)
    left = (note.end - ticks) / (note.end - note.start) / (length / 100)  # The share of the vibrato that is to come.
    milliseconds = 1000 * np.ptp(timeline.seconds([note.start, note.end])) * length / 100
    wave = np.sin(2 * np.pi * ((1 - left) * milliseconds / period + shift / 100)) + drift / 100
    rising = np.interp(1 - left, [0, fade_in / 100], [0, 1])
    falling = np.interp(left, [0, fade_out / 100], [0, 1])
    return depth * wave * np.minimum(rising, falling)


def _glide(note: UtauNote, before: UtauNote, corners: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """The MIDI pitch of the line through the note's points, which lie at the `corners`. Its ends are held."""
    heights = note.pitch + np.array([point.y for point in note.points]) / 10
    if note.snaps:
        heights[0] = before.pitch
    line = np.where(ticks < corners[0], heights[0], heights[-1])
    for k, (start, end) in enumerate(pairwise(corners)):
        inside, shape = between(ticks, start, end), note.points[k].shape
        share = (ticks[inside] - start) / max(end - start, 1)
        if shape == SPLINE and len(corners) > 2:
            line[inside] = _catmull_rom(corners, heights, k, share)
        else:
            line[inside] = heights[k] + (heights[k + 1] - heights[k]) * _EASINGS.get(shape, _EASINGS["io"])(share)
    return line


def _catmull_rom(corners: np.ndarray, heights: np.ndarray, k: int, share: np.ndarray) -> np.ndarray:
    """The cubic from corner `k` to the next. Its slope at each is that of the line between the corner's neighbours."""
    near = np.clip(np.arange(k - 1, k + 3), 0, len(corners) - 1)
    x, y = corners[near], heights[near]
    leaving, arriving = (y[2:] - y[:2]) * (x[2] - x[1]) / np.maximum(x[2:] - x[:2], 1)
    ease = share**2 * (3 - 2 * share)
    return y[1] + (y[2] - y[1]) * ease + share * (1 - share) * (leaving * (1 - share) - arriving * share)

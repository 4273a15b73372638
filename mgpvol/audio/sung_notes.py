"""A take's notes, as the frames on which each was really sung."""

from dataclasses import dataclass

import numpy as np

from mgpvol.audio.frames import HOP, Frames, frame_bounds
from mgpvol.score.notes import Score

LEADS = np.arange(-10, 15)  # Frames by which the voice may run ahead: as far as alignment leaves a take alone.
SHORTEST_REST = 0.15  # Seconds. A shorter gap is a consonant.
FEWEST_VOICED = 3  # Frames. A note with fewer is not measured.


@dataclass(frozen=True, eq=False)
class SungNotes:
    """Each note's `first` frame and the one after its last, moved by the take's usual lead, and its `voiced` frames."""

    score: Score
    first: np.ndarray
    stop: np.ndarray
    voiced: Frames

    @classmethod
    def of(cls, score: Score, pitch: np.ndarray) -> SungNotes:
        """`pitch` is the take's MIDI pitch every 10 ms, NaN where there is no voice."""
        frames, (first, stop) = Frames.of(score), frame_bounds(score)
        lead = _usual_lead(frames.number, score.pitch[frames.note], pitch)
        frames = Frames(frames.number - lead, frames.note)
        frames = frames.only(~np.isnan(_heard(pitch, frames.number)))
        enough = np.bincount(frames.note, minlength=len(score)) >= FEWEST_VOICED
        return cls(score, np.maximum(first - lead, 0), np.maximum(stop - lead, 0), frames.only(enough[frames.note]))

    @property
    def middle(self) -> np.ndarray:
        """The frame halfway through each note."""
        return (self.first + self.stop) // 2

    @property
    def after_rest(self) -> np.ndarray:
        """Whether each note opens a phrase."""
        return np.r_[True, self.score.onset[1:] - self.score.offset[:-1] > SHORTEST_REST]

    @property
    def before_rest(self) -> np.ndarray:
        """Whether each note closes a phrase."""
        return np.r_[self.after_rest[1:], True]

    @property
    def counts(self) -> np.ndarray:
        """How many voiced frames each note has."""
        return np.bincount(self.voiced.note, minlength=len(self.score))

    @property
    def seconds(self) -> np.ndarray:
        """How long each note has a voice."""
        return self.counts * HOP

    @property
    def rank(self) -> np.ndarray:
        """Each voiced frame's place among those of its note, from 0."""
        return np.arange(len(self.voiced)) - np.searchsorted(self.voiced.note, self.voiced.note)

    @property
    def position(self) -> np.ndarray:
        """The same, from 0 to 1."""
        return (self.rank + 0.5) / self.counts[self.voiced.note]

    def median(self, contour: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """Each note's median of a contour on its voiced frames, or on those that a mask keeps; NaN if it has none."""
        frames = self.voiced if among is None else self.voiced.only(among)
        frames = frames.only(~np.isnan(_heard(contour, frames.number)))
        notes, medians = frames.medians(contour[frames.number])
        by_note = np.full(len(self.score), np.nan)
        by_note[notes] = medians
        return by_note


def _usual_lead(numbers: np.ndarray, written: np.ndarray, pitch: np.ndarray) -> int:
    """The shift that puts most frames within a semitone of their notes."""
    misses = [np.fmin(abs(_heard(pitch, numbers - lead) - written), 1).sum() for lead in LEADS]
    return int(LEADS[np.lexsort((abs(LEADS), misses))[0]])


def _heard(contour: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The contour on some frames, and NaN on those beyond the recording."""
    return np.where((numbers >= 0) & (numbers < len(contour)), contour.take(numbers, mode="clip"), np.nan)

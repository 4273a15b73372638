"""Changes from one value to another, such as attacks and glides, timed for all of a take's notes at once."""

from dataclasses import dataclass

import numpy as np

from mgpvol.audio.frames import HOP

BEGUN, DONE = 0.1, 0.9  # The shares of a change between which it is timed, as a rise time is in acoustics.


def stretches(contour: np.ndarray, first: np.ndarray, stop: np.ndarray, step: int = 1) -> np.ndarray:
    """A row for each stretch of frames from `first` up to `stop`, or down to it if `step` is −1. NaN pads the rest."""
    lengths = step * (stop - first)
    places = np.arange(max(lengths.max(initial=0), 2))
    frames = first[:, None] + step * places
    inside = (places < lengths[:, None]) & (frames >= 0) & (frames < len(contour))
    return np.where(inside, contour[np.clip(frames, 0, len(contour) - 1)], np.nan)


@dataclass(frozen=True, eq=False)
class Transitions:
    """Rows of frames whose `progress` goes from 0 to 1, and is NaN where it is not known."""

    progress: np.ndarray

    def halfway(self) -> np.ndarray:
        """Seconds into each row. A change that happens while nothing is heard is placed where the sound returns."""
        step, known = self._step(), ~np.isnan(self.progress)
        after = self._first(known, step)
        is_change = (self._last(self.progress < 0.5, step) >= 0) & (self._at(after) >= 0.5)
        crossing = self._crossing(after - 1, 0.5)
        return HOP * np.where(is_change, np.where(np.isnan(crossing), after, crossing), np.nan)

    def seconds(self) -> np.ndarray:
        """How long each change takes from 10% to 90%; NaN unless all of that is heard."""
        step, unknown = self._step(), np.isnan(self.progress)
        begun = self._last((self.progress <= BEGUN) | unknown, step)
        done = self._first((self.progress >= DONE) | unknown, step)
        return HOP * (self._crossing(done - 1, DONE) - self._crossing(begun, BEGUN))

    def overshoot(self, frames: int) -> np.ndarray:
        """How far progress goes beyond 1 within so many `frames` of reaching 90%."""
        since = self._places - self._first(self.progress >= DONE, self._step())[:, None]
        return np.fmax.reduce(np.where((since >= 0) & (since < frames), self.progress - 1, 0), axis=1, initial=0)

    @property
    def _places(self) -> np.ndarray:
        return np.arange(self.progress.shape[1])

    def _step(self) -> np.ndarray:
        """The first frame after the step that fits each row best, so that a waver is not taken for the change."""
        still_low = np.nan_to_num(0.5 - np.clip(self.progress, 0, 1))
        return np.cumsum(still_low, axis=1).argmax(axis=1) + 1

    def _first(self, mask: np.ndarray, since: np.ndarray) -> np.ndarray:
        """Each row's first true place from `since` on, or its length if there is none."""
        return np.where(mask & (self._places >= since[:, None]), self._places, len(self._places)).min(axis=1)

    def _last(self, mask: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Each row's last true place `before` one, or −1."""
        return np.where(mask & (self._places < before[:, None]), self._places, -1).max(axis=1)

    def _at(self, place: np.ndarray) -> np.ndarray:
        inside = (place >= 0) & (place < len(self._places))
        return np.where(inside, self.progress[np.arange(len(place)), place % len(self._places)], np.nan)

    def _crossing(self, place: np.ndarray, share: float) -> np.ndarray:
        """Where progress passes a share between a place and the next, in frames; NaN if it does not."""
        low, high = self._at(place), self._at(place + 1)
        passes = (low <= share) & (share <= high) & (low < high)
        return place + (share - low) / np.where(passes, high - low, np.nan)

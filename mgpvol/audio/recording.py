"""One recording in memory, and what can be measured from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.audio.pitch import PitchTrack, Tracker, sung_pitch
from mgpvol.audio.volume import RATE, amplitude_of, decibels

COARSE_HOP = 0.032  # Seconds. Fine enough to align by, and three times as quick to track.


@dataclass(frozen=True, eq=False)
class Recording:
    """Mono `samples` at `rate` Hz. Each measurement is made when it is first asked for, and only once."""

    path: Path
    samples: np.ndarray
    tracker: Tracker
    rate = RATE

    @cached_property
    def level(self) -> np.ndarray:
        """The volume in dB re full scale, every 10 ms."""
        return decibels(amplitude_of(self.samples))

    @cached_property
    def track(self) -> PitchTrack:
        """The pitch tracker's output, every 10 ms."""
        return self.tracker(self.samples, sr=RATE, hop=HOP)

    @cached_property
    def pitch(self) -> np.ndarray:
        """The MIDI pitch on the frames of `level`, NaN where there is no voice."""
        pitch = sung_pitch(self.track)
        return pitch[np.minimum(np.arange(len(self.level)), len(pitch) - 1)]

    def coarse_track(self) -> PitchTrack:
        """A track to align by: the fine one if that has been made, and else a quicker one."""
        return self.track if "track" in vars(self) else self.tracker(self.samples, sr=RATE, hop=COARSE_HOP)


Measure = Callable[[Recording], np.ndarray]  # Gives a contour: a value every 10 ms from time 0, or NaN.

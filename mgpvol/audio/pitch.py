"""The voice in a pitch track, without rumble and mains hum."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.audio.windows import runs
from mgpvol.backbone.pitch import to_pitch

LOWEST_HZ = 62  # Below this a pitch is rumble or mains hum.
HUM_HZ = (100, 120, 150, 180)  # Harmonics of the mains, each at least 35 cents from any note.
HUM_TOLERANCE = 0.008  # 14 cents. No voice stays that near for SHORTEST_HUM seconds, between two notes.
SHORTEST_HUM = 0.6  # Seconds. A glide passes through those frequencies in much less.


class PitchTrack(Protocol):
    """Evenly spaced frames with a frequency in Hz on each, as `spice.estimate` returns them."""

    @property
    def times(self) -> np.ndarray:
        """Seconds."""

    @property
    def frequency(self) -> np.ndarray:
        """Hz, on unvoiced frames too."""

    @property
    def confidence(self) -> np.ndarray:
        """From 0 to 1."""

    @property
    def voiced(self) -> np.ndarray:
        """Whether there is a pitch."""


Tracker = Callable[..., PitchTrack]  # Called as tracker(samples, sr=..., hop=...).


def sung_pitch(track: PitchTrack) -> np.ndarray:
    """MIDI pitch on each frame, NaN where there is no voice."""
    frequency = np.asarray(track.frequency, float)
    voiced = track.voiced & (frequency > LOWEST_HZ)
    for hum in HUM_HZ:
        humming = voiced & (abs(frequency / hum - 1) < HUM_TOLERANCE)
        if _longest_run(humming) * hop_of(track) > SHORTEST_HUM:
            voiced &= ~humming
    return to_pitch(np.where(voiced, frequency, np.nan))


def pitch_on_frames(track: PitchTrack, count: int) -> np.ndarray:
    """The same on `count` frames 10 ms apart, whatever the track's hop."""
    pitch = sung_pitch(track)
    nearest = np.rint(np.arange(count) * HOP / hop_of(track)).astype(int)
    return pitch[np.minimum(nearest, len(pitch) - 1)]


def _longest_run(mask: np.ndarray) -> int:
    return max((stop - first for first, stop in runs(mask)), default=0)


def hop_of(track: PitchTrack) -> float:
    """The seconds between a track's frames."""
    return float(track.times[1] - track.times[0]) if len(track.times) > 1 else HOP

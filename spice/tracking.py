"""From a file or an array to a pitch track, a chunk at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike as FilePath
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.pitch import to_hertz, to_pitch
from spice.chunks import Chunk, chunks
from spice.encoder import Encoder, Reading
from spice.model import Model, ModelLike, as_model
from spice.track import Track

HOPS = (0.001, 1)  # Seconds. A longer hop was surely meant as milliseconds or samples.
LOWEST, HIGHEST = 34.5, 4200.0  # Hz: from the network's lowest pitch to a piano's highest note.
LEEWAY = 0.5  # Semitones beyond a bound within which a pitch is moved onto it, and stays voiced.


@dataclass(frozen=True)
class Tracker:
    """A model with its settings, which reads consecutive chunks of one recording. Files and streams share it."""

    model: Model
    hop: float
    bounds: tuple[float, float]  # Hz.

    @classmethod
    def checked(cls, model: ModelLike, hop: float, fmin: float | None, fmax: float | None) -> Tracker:
        """From a user's arguments, which are those of `estimate`."""
        if not HOPS[0] <= hop <= HOPS[1]:
            raise InputError(
                f"a hop of {hop:g} is out of range; give seconds from {HOPS[0]} to {HOPS[1]}, such as 0.01"
            )
        low, high = LOWEST if fmin is None else fmin, HIGHEST if fmax is None else fmax
        if not (0 <= low < high and low < HIGHEST and high > LOWEST):
            raise InputError(
                f"no pitch can be found from {low:g} to {high:g} Hz; "
                f"put fmin below fmax, within {LOWEST:g} to {HIGHEST:g}"
            )
        return cls(as_model(model), hop, (low or LOWEST, min(high, HIGHEST)))

    def frames_before(self, seconds: float) -> int:
        """How many frames lie before this time. One that is on it, but for rounding, does not."""
        return max(math.ceil(seconds / self.hop - 1e-9), 0)

    def read(self, chunk: Chunk, done: int) -> Track:
        """The frames from number `done` up to the chunk's stop."""
        times = np.arange(done, self.frames_before(chunk.stop)) * self.hop
        if len(times) == 0:
            return Track.join([])
        low, high = np.sort(self.model.height(to_pitch(self.bounds)))
        reading = self.model.encoder.read(chunk.audio, times - chunk.start, (low, high))
        found = self.model.pitch(reading.height)
        frequency = np.clip(to_hertz(found), *self.bounds)
        inside = np.abs(found - to_pitch(frequency)) < LEEWAY
        return Track(times, frequency, reading.confidence * inside, reading.voiced & inside)

    def track(self, audio: PathLike | ArrayLike, sr: float | None, channel: int | None) -> Track:
        """A whole recording."""
        parts, done = [], 0
        for chunk in chunks(audio, sr, channel):
            parts.append(self.read(chunk, done))
            done = self.frames_before(chunk.stop)
        recording = Path(audio).resolve() if isinstance(audio, str | FilePath) else None
        return replace(Track.join(parts), recording=recording)


def estimate(
    audio: PathLike | ArrayLike,
    sr: float | None = None,
    *,
    hop: float = 0.01,
    fmin: float | None = None,
    fmax: float | None = None,
    channel: int | None = None,
    model: ModelLike = None,
) -> Track:
    """Track the pitch of a recording: a path, or samples at `sr` Hz on any scale.

    Samples are (samples,), (samples, channels) or (channels, samples), where the shorter axis is the channels.
    Frames are `hop` seconds apart, from 0 to the end. `fmin` and `fmax` bound the search, in Hz. Channels are
    averaged unless `channel`, counted from 0, picks one. `model` is a file or a `Model`; by default the shipped one.

        track = spice.estimate("song.wav", fmin=80, fmax=900)
        hertz = track.frequency[track.voiced]
    """
    return Tracker.checked(model, hop, fmin, fmax).track(audio, sr, channel)


def read_at(encoder: Encoder, moments: Sequence[tuple[PathLike, np.ndarray]], channel: int | None = None) -> Reading:
    """What an encoder hears in each file at its sorted times, one file after another. There must be some time."""
    return Reading.join([part for path, times in moments for part in _read_file(encoder, path, times, channel)])


def _read_file(encoder: Encoder, path: PathLike, times: np.ndarray, channel: int | None) -> list[Reading]:
    """Times past the file's end are read at its end."""
    parts, done = [], 0
    for chunk in chunks(path, channel=channel):
        count = len(times) if chunk.is_last else int(np.searchsorted(times, chunk.stop))
        if count > done:
            parts.append(encoder.read(chunk.audio, np.minimum(times[done:count], chunk.stop) - chunk.start))
        done = count
    return parts

"""Tracking audio as it arrives."""

import math

import numpy as np
import soxr
from numpy.typing import ArrayLike

from mgpvol.backbone.audio import MOST_CHANNELS, to_mono
from mgpvol.backbone.errors import InputError
from spice.chunks import Chunk, as_samples, at_least_one_sample, check_rate
from spice.encoder import STRIDE_SECONDS
from spice.model import ModelLike
from spice.track import Track
from spice.tracking import Tracker
from spice.units import RATE

DELAYS = (0.04, 10)  # Seconds. With less, a frame would be judged before a low period has passed.
STEP_UNIT = 0.02  # Seconds, the network's own hop. A shorter step would only repeat its work.
STEPS_IN_DELAY = 3  # A third of the delay is spent waiting for a step, and the rest hearing ahead.
PAST_SECONDS = 1.0  # Heard again at each step: all that the network needs, and most of a phrase.
NAME = "the stream"


class Stream:
    """Tracks audio at `sr` Hz as it arrives. Each frame is returned, final, at most `delay` seconds after its time.

    The other arguments are those of `estimate`. The audio is read at fixed steps of its own clock, by the same code
    as a file that ended there, so the frames do not depend on how the samples are cut into blocks.

        stream = spice.Stream(sr=44100)
        parts = [stream.push(block) for block in blocks] + [stream.close()]
        track = spice.Track.join(parts)
    """

    def __init__(
        self,
        sr: float,
        hop: float = 0.01,
        *,
        delay: float = 0.06,
        fmin: float | None = None,
        fmax: float | None = None,
        channel: int | None = None,
        model: ModelLike = None,
    ) -> None:
        check_rate(sr, NAME)
        if not DELAYS[0] <= delay <= DELAYS[1]:
            raise InputError(f"a delay of {delay:g} is out of range; give seconds from {DELAYS[0]} to {DELAYS[1]}")
        self.sr, self.delay, self._channel = sr, delay, channel
        self._tracker = Tracker.checked(model, hop, fmin, fmax)
        self._step = STEP_UNIT * max(math.floor(delay / STEPS_IN_DELAY / STEP_UNIT + 1e-9), 1)
        self._held: np.ndarray | None = None  # (samples, channels), from sample number `_dropped` on.
        self._dropped = self._steps_done = self._frames_done = 0
        self._closed = False

    def push(self, samples: ArrayLike) -> Track:
        """Take a block of any length, (samples,) or (samples, channels). Returns the frames that have become final.

        A block that is refused changes nothing.
        """
        block = self._checked(samples)
        if len(block) == 0:
            return Track.join([])
        held = block if self._held is None else np.concatenate([self._held, block])
        parts = []
        while self._sample_at(now := (self._steps_done + 1) * self._step) <= self._dropped + len(held):
            ahead = self.delay - self._step
            parts.append(self._read(held[: self._sample_at(now) - self._dropped], stop=now - ahead))
            self._steps_done += 1
        spent = self._sample_at(self._start()) - self._dropped
        self._held, self._dropped = held[spent:], self._dropped + spent
        return Track.join(parts)

    def close(self) -> Track:
        """End the audio. Returns the remaining frames."""
        held, self._held, self._closed = self._held, None, True
        if held is None:
            return Track.join([])
        length = max(round((self._dropped + len(held)) * RATE / self.sr), 1)  # As a file's, once it is resampled.
        return self._read(held, stop=length / RATE)

    def _read(self, heard: np.ndarray, stop: float) -> Track:
        """The frames up to `stop` seconds, from the part of the held samples that is `heard` by now."""
        if self._tracker.frames_before(stop) <= self._frames_done:
            return Track.join([])
        start = self._start()
        audio = to_mono(heard[self._sample_at(start) - self._dropped :], self._channel, NAME)
        if self.sr != RATE:  # All of it anew, because a resampler that streams holds samples back.
            audio = soxr.resample(audio, self.sr, RATE)
        track = self._tracker.read(Chunk(at_least_one_sample(audio), start, stop), self._frames_done)
        self._frames_done += len(track.times)
        return track

    def _start(self) -> float:
        """The time from which audio is needed for the next frame."""
        earliest = max(self._frames_done * self._tracker.hop - PAST_SECONDS, 0)
        return math.floor(earliest / STRIDE_SECONDS) * STRIDE_SECONDS

    def _sample_at(self, seconds: float) -> int:
        return round(seconds * self.sr)

    def _checked(self, samples: ArrayLike) -> np.ndarray:
        """A copy as float32 (samples, channels), since audio callbacks reuse their buffers."""
        if self._closed:
            raise InputError(f"{NAME}: it is closed; make a new one")
        given = as_samples(samples)
        block = (given[:, None] if given.ndim == 1 else given).astype(np.float32)
        if len(block) == 0:
            return block
        if not 1 <= block.shape[1] <= MOST_CHANNELS:
            raise InputError(f"{NAME}: a block of shape {given.shape} cannot be used; pass (samples, channels)")
        if self._held is not None and block.shape[1] != self._held.shape[1]:
            raise InputError(f"{NAME}: the channels change from {self._held.shape[1]} to {block.shape[1]}; keep them")
        to_mono(block, self._channel, NAME)  # Refuses a missing channel, and samples that are not finite.
        return block

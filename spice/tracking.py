"""From a file or an array to a pitch track, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from os import PathLike as FilePath
from typing import TypeVar

import numpy as np
import soxr
from numpy.typing import ArrayLike

from mgpvol.backbone.audio import BLOCK_SECONDS, stream_audio, to_mono
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.tables import write_table
from spice.encoder import CONTEXT_SECONDS, Encoder, Reading
from spice.model import Model, ModelLike, as_model
from spice.units import RATE, to_hertz, to_pitch

CHUNK = 16 * RATE
MARGIN = round(CONTEXT_SECONDS * RATE)
SHORTEST_HOP = 0.001
RATES = (1000, 768_000)
MOST_CHANNELS = 64
LOWEST, HIGHEST = 33.0, 2200.0


@dataclass(frozen=True)
class Track:
    """One row a frame: its centre in seconds, a frequency in Hz even where unvoiced, and the chance that the
    frame is voiced with a pitch within 50 cents of that frequency."""

    times: np.ndarray
    frequency: np.ndarray
    confidence: np.ndarray
    voiced: np.ndarray

    def columns(self) -> dict[str, np.ndarray]:
        """CREPE's columns and `voiced`, rounded as they are written."""
        frequency, confidence = self.frequency.round(3), self.confidence.round(4)
        return {"time": self.times, "frequency": frequency, "confidence": confidence, "voiced": self.voiced}

    def save(self, path: PathLike) -> None:
        """Write the columns as CSV."""
        write_table(path, self.columns())


Columns = TypeVar("Columns", Track, Reading)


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
    """Track the pitch of a recording: a path, or samples at `sr` Hz with an optional axis of channels.

    Frames are `hop` seconds apart, from 0 to the end. `fmin` and `fmax` bound the search, in Hz. Channels are
    averaged unless `channel`, counted from 0, picks one. `model` is a file or a `Model`; by default the shipped one.
    """
    check_settings(hop, fmin, fmax)
    if isinstance(audio, str | FilePath):
        name, blocks = str(audio), stream_audio(audio, RATE, channel)
    else:
        name, blocks = "the array", _stream_array(np.asarray(audio), sr, channel)
    model, bounds = as_model(model), (fmin or LOWEST, fmax or HIGHEST)
    parts, done = [], 0
    for chunk, start, stop in _chunks(blocks):
        count = int(np.ceil(stop / RATE / hop - 1e-9))
        if count > done:
            parts.append(_track(model, chunk, start / RATE, np.arange(done, count) * hop, bounds))
            done = count
    if not parts:
        raise InputError(f"{name}: the audio has no samples; export it again")
    return _joined(parts)


def read_at(encoder: Encoder, path: PathLike, times: np.ndarray) -> Reading:
    """What an encoder hears in a file at these sorted times. Those past its end are read at its end."""
    parts, done = [], 0
    for chunk, start, stop in _chunks(stream_audio(path, RATE)):
        is_last = stop == start + len(chunk)
        count = len(times) if is_last else int(np.searchsorted(times, stop / RATE))
        if count > done:
            parts.append(encoder.read(chunk, np.minimum(times[done:count], stop / RATE) - start / RATE))
            done = count
    return _joined(parts)


def check_settings(hop: float, fmin: float | None, fmax: float | None) -> None:
    if not SHORTEST_HOP <= hop <= 1:
        raise InputError(f"a hop of {hop:g} is out of range; give seconds from {SHORTEST_HOP} to 1, such as 0.01")
    low, high = LOWEST if fmin is None else fmin, HIGHEST if fmax is None else fmax
    if not (0 <= low < high and low < HIGHEST and high > LOWEST):
        raise InputError(
            f"no pitch can be found from {low:g} to {high:g} Hz; put fmin below fmax, within {LOWEST:g} to {HIGHEST:g}"
        )


def _track(model: Model, audio: np.ndarray, start: float, times: np.ndarray, bounds: tuple[float, float]) -> Track:
    low, high = np.sort(model.height(to_pitch(bounds)))
    reading = model.encoder.read(audio, times - start, (low, high))
    found = to_hertz(model.pitch(reading.height))
    frequency = np.clip(found, *bounds)
    inside = np.abs(to_pitch(found) - to_pitch(frequency)) < 0.5
    return Track(times, frequency, reading.confidence * inside, reading.voiced & inside)


def _joined(parts: Sequence[Columns]) -> Columns:
    names = [field.name for field in fields(parts[0])]
    return type(parts[0])(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def _chunks(blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, int, int]]:
    """Overlapping audio, the sample at which it starts, and the sample up to which it has all the context it needs."""
    held, start, stop = np.zeros(0, np.float32), 0, CHUNK
    for block in blocks:
        held = np.concatenate([held, block])
        while start + len(held) > stop + MARGIN:
            yield held[: stop + MARGIN - start], start, stop
            held, start, stop = held[stop - MARGIN - start :], stop - MARGIN, stop + CHUNK
    yield held, start, start + len(held)


def _stream_array(samples: np.ndarray, sr: float | None, channel: int | None) -> Iterator[np.ndarray]:
    if sr is None or not RATES[0] <= sr <= RATES[1]:
        raise InputError(f"the array: its sample rate is {sr}; pass sr, from {RATES[0]} to {RATES[1]} Hz")
    if (
        samples.dtype.kind not in "fiu"
        or samples.ndim not in (1, 2)
        or (samples.ndim == 2 and min(samples.shape) > MOST_CHANNELS)
    ):
        raise InputError(f"the array: {samples.dtype} of shape {samples.shape} is not audio; pass real samples")
    if samples.size == 0:
        return
    # soundfile puts channels last, and librosa and torchaudio put them first.
    columns = samples[:, None] if samples.ndim == 1 else max(samples, samples.T, key=len)
    resampler, size = soxr.ResampleStream(sr, RATE, 1), round(BLOCK_SECONDS * sr)
    for start in range(0, len(columns), size):
        mono = to_mono(columns[start : start + size], channel, "the array")
        yield mono if sr == RATE else resampler.resample_chunk(mono, last=start + size >= len(columns))

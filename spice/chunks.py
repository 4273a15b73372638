"""Audio of any length from a file or an array, as overlapping mono chunks at the rate of analysis."""

from collections.abc import Iterable, Iterator
from os import PathLike as FilePath
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from mgpvol.backbone.audio import (
    BLOCK_SECONDS,
    HIGHEST_RATE,
    LOWEST_RATE,
    MOST_CHANNELS,
    open_audio,
    stream_audio,
    to_mono,
)
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from spice.encoder import CONTEXT_SECONDS
from spice.units import RATE

CHUNK = 16 * RATE  # Longer chunks spend less on margins, and more on memory. Both are multiples of `STRIDE_SECONDS`.
MARGIN = round(CONTEXT_SECONDS * RATE)
ARRAY = "the array"  # What messages call audio that has no file.


class Chunk(NamedTuple):
    """Audio from `start` seconds, to be read at the times from the previous chunk's `stop` to its own."""

    audio: np.ndarray
    start: float
    stop: float
    is_last: bool = False


def chunks(source: PathLike | ArrayLike, sr: float | None = None, channel: int | None = None) -> Iterator[Chunk]:
    """At least one chunk, none of them empty. `sr` is an array's sample rate; a file knows its own."""
    if isinstance(source, str | FilePath):
        with open_audio(source) as file:
            _check_not_empty(len(file.read(1)), str(source))
        return _overlap(stream_audio(source, RATE, channel))
    samples = as_samples(source)
    if sr is None:
        raise InputError(f"{ARRAY}: its sample rate is unknown; pass sr in Hz")
    check_rate(sr, ARRAY)
    _check_not_empty(samples.size, ARRAY)
    # soundfile puts channels last, and librosa and torchaudio put them first.
    columns = samples[:, None] if samples.ndim == 1 else max(samples, samples.T, key=len)
    if columns.shape[1] > MOST_CHANNELS:
        raise InputError(f"{ARRAY}: shape {samples.shape} has over {MOST_CHANNELS} channels; pass one recording")
    return _overlap(_resampled(columns, sr, channel))


def as_samples(source: ArrayLike) -> np.ndarray:
    """An array of real numbers with one axis or two."""
    samples = np.asarray(source)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise InputError(f"{ARRAY}: {samples.dtype} of shape {samples.shape} is not audio; pass real samples")
    return samples


def check_rate(sr: float, name: str) -> None:
    """Refuse a sample rate that a file could not have either. `name` is what the message calls the audio."""
    if not LOWEST_RATE <= sr <= HIGHEST_RATE:
        raise InputError(f"{name}: a sample rate of {sr} Hz is out of range; use {LOWEST_RATE} to {HIGHEST_RATE} Hz")


def at_least_one_sample(audio: np.ndarray) -> np.ndarray:
    """A sample or two may resample to none, and still deserve a frame."""
    return audio if len(audio) else np.zeros(1, np.float32)


def _check_not_empty(samples: int, name: str) -> None:
    if samples == 0:
        raise InputError(f"{name}: the audio has no samples; export it again")


def _resampled(columns: np.ndarray, sr: float, channel: int | None) -> Iterator[np.ndarray]:
    resampler = None if sr == RATE else soxr.ResampleStream(sr, RATE, 1)
    size = round(BLOCK_SECONDS * sr)
    for start in range(0, len(columns), size):
        mono = to_mono(columns[start : start + size], channel, ARRAY)
        yield mono if resampler is None else resampler.resample_chunk(mono, last=start + size >= len(columns))


def _overlap(blocks: Iterable[np.ndarray]) -> Iterator[Chunk]:
    held, start, stop = np.zeros(0, np.float32), 0, CHUNK  # `held` begins at sample `start`.
    for block in blocks:
        held = np.concatenate([held, block])
        while start + len(held) > stop + MARGIN:
            yield Chunk(held[: stop + MARGIN - start], start / RATE, stop / RATE)
            held = held[stop - MARGIN - start :]
            start, stop = stop - MARGIN, stop + CHUNK
    held = at_least_one_sample(held)
    yield Chunk(held, start / RATE, (start + len(held)) / RATE, is_last=True)

"""Audio of any length from a file or an array, as overlapping mono chunks at the rate of analysis."""

from collections.abc import Iterable, Iterator
from os import PathLike as FilePath
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from mgpvol.backbone.audio import BLOCK_SECONDS, open_audio, stream_audio, to_mono
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from spice.encoder import CONTEXT_SECONDS
from spice.units import RATE

CHUNK = 16 * RATE
MARGIN = round(CONTEXT_SECONDS * RATE)
RATES = (1000, 768_000)
MOST_CHANNELS = 64


class Chunk(NamedTuple):
    """Audio from `start` seconds, with full context for the times from the previous chunk's `stop` to its own."""

    audio: np.ndarray
    start: float
    stop: float
    is_last: bool = False


def chunks(source: PathLike | ArrayLike, sr: float | None = None, channel: int | None = None) -> Iterator[Chunk]:
    """At least one chunk, none of them empty. `sr` is an array's sample rate; a file knows its own."""
    if isinstance(source, str | FilePath):
        with open_audio(source) as file:
            _check(str(source), file.frames, file.samplerate)
        return _overlap(stream_audio(source, RATE, channel))
    samples = np.asarray(source)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise InputError(f"the array: {samples.dtype} of shape {samples.shape} is not audio; pass real samples")
    if sr is None:
        raise InputError("the array: its sample rate is unknown; pass sr in Hz")
    _check("the array", samples.size, sr)
    # soundfile puts channels last, and librosa and torchaudio put them first.
    columns = samples[:, None] if samples.ndim == 1 else max(samples, samples.T, key=len)
    if columns.shape[1] > MOST_CHANNELS:
        raise InputError(f"the array: shape {samples.shape} has over {MOST_CHANNELS} channels; pass one recording")
    return _overlap(_resampled(columns, sr, channel))


def _check(name: str, samples: int, sr: float) -> None:
    if samples == 0:
        raise InputError(f"{name}: the audio has no samples; export it again")
    if not RATES[0] <= sr <= RATES[1]:
        raise InputError(f"{name}: a sample rate of {sr} Hz is out of range; use {RATES[0]} to {RATES[1]} Hz")


def _resampled(columns: np.ndarray, sr: float, channel: int | None) -> Iterator[np.ndarray]:
    resampler, size = soxr.ResampleStream(sr, RATE, 1), round(BLOCK_SECONDS * sr)
    for start in range(0, len(columns), size):
        mono = to_mono(columns[start : start + size], channel, "the array")
        yield mono if sr == RATE else resampler.resample_chunk(mono, last=start + size >= len(columns))


def _overlap(blocks: Iterable[np.ndarray]) -> Iterator[Chunk]:
    held, start, stop = np.zeros(0, np.float32), 0, CHUNK
    for block in blocks:
        held = np.concatenate([held, block])
        while start + len(held) > stop + MARGIN:
            yield Chunk(held[: stop + MARGIN - start], start / RATE, stop / RATE)
            held, start, stop = held[stop - MARGIN - start :], stop - MARGIN, stop + CHUNK
    held = held if len(held) else np.zeros(1, np.float32)  # A sample or two may resample to none.
    yield Chunk(held, start / RATE, (start + len(held)) / RATE, is_last=True)

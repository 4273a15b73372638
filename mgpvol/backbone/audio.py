"""Audio in: whatever FFmpeg decodes, through PyAV, as mono float32 at the rate that the caller needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soxr

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, existing_file, files_in

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

# What counts as a recording in a folder, best kept first. A file that is named outright may have any suffix.
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aiff", ".aif", ".aifc", ".caf", ".wv"),
    *(".au", ".snd", ".sph", ".nist", ".ircam", ".voc"),
    *(".m4a", ".aac", ".opus", ".ogg", ".oga", ".webm", ".weba", ".mka", ".mp3", ".wma", ".amr"),
    *(".mp4", ".mov", ".3gp", ".3gpp"),
)
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000  # Hz. Below, a tiny file resamples to gigabytes; no converter runs above.
MOST_CHANNELS = 64  # As many as a MADI interface records.
MOST_HOURS = 4  # Of a recording that is held whole, which is 1 GB at 16 kHz. A stream may have any length.
BLOCK_SECONDS = 30  # Long enough that the work on a block outweighs Python's.
MOST_BLOCK_VALUES = 2**23  # Shortens the blocks of many channels at a high rate.
PRE_ROLL = 0.5  # Seconds decoded before the place that is sought, in which a lossy decoder settles.
INVERTED = -0.5  # Channels with a lower correlation than this cancel more than they add.
POLARITY_SAMPLES = 2048  # It is judged on about this many, as fewer can correlate by chance.

_FFMPEG_OPTIONS = {
    "protocol_whitelist": "file",  # A playlist under a recording's name must not reach the network.
    "max_probe_packets": "1",  # Searching each WAV file for S/PDIF takes longer than decoding it.
}


class AudioFile:
    """A file's first audio stream: `channels` at `samplerate` Hz. Its methods have soundfile's names."""

    def __init__(self, path: Path, container: InputContainer) -> None:
        codec = container.streams.audio[0].codec_context if container.streams.audio else None
        if codec is None or not codec.sample_rate:
            raise InputError(f"{path}: cannot be read as audio (it holds no sound); save it again as WAV or FLAC")
        self.path, self._container, self._stream = path, container, container.streams.audio[0]
        self.codec = codec
        self.codec.thread_count = 1  # Starting threads costs more than they save.
        self.samplerate: int = self.codec.sample_rate
        self.channels: int = self.codec.layout.nb_channels
        if not LOWEST_RATE <= self.samplerate <= HIGHEST_RATE:
            raise InputError(
                f"{path}: a sample rate of {self.samplerate} Hz is out of range; use {LOWEST_RATE} to {HIGHEST_RATE} Hz"
            )
        if self.channels > MOST_CHANNELS:
            raise InputError(f"{path}: {self.channels} channels are over the limit of {MOST_CHANNELS}; export fewer")
        self._start_decoding()

    @cached_property
    def frames(self) -> int:
        """The samples in each channel. A lossy file's header may lack them or guess, so its packets are counted."""
        if self.codec.codec.lossless and self._stream.duration:
            return round(self._stream.duration * self._tick * self.samplerate)
        with open_audio(self.path) as again:
            packets = again._container.demux(again._stream)
            ends = [packet.pts + (packet.duration or 0) for packet in packets if packet.pts is not None]
        return self._sample_at(max(ends)) if ends else 0

    def seek(self, sample: int) -> None:
        """Make the next `read` start at this sample."""
        seconds = max(sample / self.samplerate - PRE_ROLL, 0)
        self._container.seek(int(seconds / self._tick), stream=self._stream)
        self._start_decoding()
        if (first := next(self._decoded, None)) is not None:
            early = sample - self._sample_at(first.pts or 0)
            self._hold(first)
            self.read(max(early, 0))

    def read(self, count: int, dtype: str = "float32") -> np.ndarray:
        """The next `count` samples, or all that are left, as (samples, channels) with full scale at ±1."""
        while self._held.samples < count and (frame := next(self._decoded, None)) is not None:
            self._hold(frame)
        block = self._held.read(count, partial=True) if count else None
        return np.zeros((0, self.channels), dtype) if block is None else _as_floats(block, dtype)

    def blocks(self, dtype: str = "float32") -> Iterator[np.ndarray]:
        """The rest of the file as consecutive (samples, channels) arrays, in bounded memory."""
        size = min(BLOCK_SECONDS * self.samplerate, MOST_BLOCK_VALUES // self.channels)
        while len(block := self.read(size, dtype)):
            yield block

    @property
    def _tick(self) -> float:
        """Seconds in one unit of the stream's times."""
        return float(self._stream.time_base or 1 / self.samplerate)

    def _sample_at(self, ticks: int) -> int:
        return round((ticks - (self._stream.start_time or 0)) * self._tick * self.samplerate)

    def _start_decoding(self) -> None:
        from av import AudioFifo

        self._decoded, self._held = self._decode(), AudioFifo()

    def _decode(self) -> Iterator[AudioFrame]:
        from av import InvalidDataError

        packets = self._container.demux(self._stream)
        try:
            for packet in packets:
                yield from packet.decode()
        except InvalidDataError:
            # MP3 has no container, so tags and padding after the sound arrive as one last packet.
            if self._container.format.name != "mp3" or any(packet.size for packet in packets):
                raise

    def _hold(self, frame: AudioFrame) -> None:
        if (frame.sample_rate, frame.layout.nb_channels) != (self.samplerate, self.channels):
            raise InputError(f"{self.path}: the rate or the channels change part way; save it again as WAV or FLAC")
        frame.pts = None  # The queue would insist on exact times, which WebM rounds to milliseconds.
        self._held.write(frame)


def audio_files(folder: PathLike, recursive: bool = False) -> list[Path]:
    """The recordings in a folder and, if `recursive`, in its sub-folders, sorted; at least one."""
    paths = files_in(folder, AUDIO_SUFFIXES, recursive)
    if not paths:
        raise InputError(f"{folder}: no recordings here; add WAV, FLAC, M4A, OGG or MP3 files")
    return paths


@contextmanager
def open_audio(path: PathLike) -> Iterator[AudioFile]:
    """The open file. Failures to decode it, now or while reading, become an InputError."""
    import av

    path = existing_file(path)
    try:
        # An absolute path is never taken for a URL.
        with av.open(str(path.absolute()), container_options=_FFMPEG_OPTIONS) as container:
            yield AudioFile(path, container)
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be read as audio ({error.strerror}); save it again as WAV or FLAC") from error


def stream_audio(path: PathLike, sr: int, channel: int | None = None) -> Iterator[np.ndarray]:
    """Consecutive mono blocks at `sr` Hz, in bounded memory."""
    with open_audio(path) as file:
        yield from _mono_blocks(file, sr, channel)


def read_audio(path: PathLike, sr: int, channel: int | None = None) -> np.ndarray:
    """A whole recording as mono samples at `sr` Hz."""
    with open_audio(path) as file:
        if file.frames > MOST_HOURS * 3600 * file.samplerate:
            raise InputError(f"{path}: longer than the limit of {MOST_HOURS} hours; cut it into songs")
        return np.concatenate([np.zeros(0, np.float32), *_mono_blocks(file, sr, channel)])


def _mono_blocks(file: AudioFile, sr: int, channel: int | None) -> Iterator[np.ndarray]:
    blocks = (to_mono(block, channel, str(file.path)) for block in file.blocks())
    if file.samplerate == sr:
        yield from blocks
    else:
        resampler = soxr.ResampleStream(file.samplerate, sr, 1)
        yield from map(resampler.resample_chunk, blocks)
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def to_mono(samples: np.ndarray, channel: int | None, source: str) -> np.ndarray:
    """One `channel` (counted from 0) of (samples, channels), or their mean. `source` names the audio in errors.

    A channel of inverted polarity is turned over first, or it would cancel the others.
    """
    count = samples.shape[1]
    if channel is not None and not 0 <= channel < count:
        raise InputError(f"{source}: there is no channel {channel}; choose one from 0 to {count - 1}")
    mixing = channel is None and count > 1
    mono = samples @ (_polarities(samples) / count) if mixing else samples[:, channel or 0]
    if not np.isfinite(mono).all():
        raise InputError(f"{source}: the audio holds NaN or infinite samples; export it again")
    return np.ascontiguousarray(mono, np.float32)


def _polarities(samples: np.ndarray) -> np.ndarray:
    """1 for each channel, or −1 for one that moves against the first of the loud channels."""
    if len(samples) < POLARITY_SAMPLES:
        return np.ones(samples.shape[1], np.float32)
    # Evenly spaced samples could all fall on one phase of a tone.
    chosen = np.random.default_rng(0).integers(len(samples), size=POLARITY_SAMPLES)
    covariance = np.cov(np.nan_to_num(samples[chosen], posinf=0, neginf=0), rowvar=False)
    spread = np.sqrt(covariance.diagonal())
    reference = np.argmax(spread >= spread.max() / 2)
    inverted = covariance[reference] < INVERTED * spread[reference] * spread
    return np.where(inverted, -1, 1).astype(np.float32)


def _as_floats(frame: AudioFrame, dtype: str) -> np.ndarray:
    """(samples, channels), from a decoder's own layout and type of number."""
    raw = frame.to_ndarray()
    samples = (raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1)).astype(dtype, order="C")
    if raw.dtype.kind != "f":
        samples /= 2 ** (frame.format.bits - 1)
    return samples - 1 if raw.dtype.kind == "u" else samples

"""Audio in: any file that soundfile opens, as mono float32 at the rate that the caller needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, existing_file, files_in

# Headerless .raw cannot be opened unaided, and .mat files in a folder of takes are rarely sound.
AUDIO_SUFFIXES = frozenset(
    {f".{name.lower()}" for name in soundfile.available_formats()} - {".raw", ".mat4", ".mat5"}
    | {".aif", ".aifc", ".oga", ".opus", ".sph", ".snd"}
)
BLOCK_SECONDS = 30


def audio_files(folder: PathLike, recursive: bool = False) -> list[Path]:
    """The recordings in a folder and, if `recursive`, in its sub-folders, sorted; at least one."""
    paths = files_in(folder, AUDIO_SUFFIXES, recursive)
    if not paths:
        raise InputError(f"{folder}: no recordings here; add WAV, FLAC, OGG or MP3 files")
    return paths


@contextmanager
def open_audio(path: PathLike) -> Iterator[soundfile.SoundFile]:
    """The open file. Failures to decode it, now or while reading, become an InputError."""
    path = existing_file(path)
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(f"{path}: cannot be read as audio ({cause}); save it again as WAV or FLAC") from error


def stream_audio(path: PathLike, sr: int, channel: int | None = None) -> Iterator[np.ndarray]:
    """Consecutive mono blocks at `sr` Hz, in bounded memory."""
    with open_audio(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, sr, 1)
        while len(block := file.read(BLOCK_SECONDS * file.samplerate, "float32", always_2d=True)):
            mono = to_mono(block, channel, str(path))
            yield mono if file.samplerate == sr else resampler.resample_chunk(mono)
        if file.samplerate != sr:
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def read_audio(path: PathLike, sr: int, channel: int | None = None) -> np.ndarray:
    """A whole recording as mono samples at `sr` Hz."""
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path, sr, channel)])


def to_mono(samples: np.ndarray, channel: int | None, source: str) -> np.ndarray:
    """One `channel` (counted from 0) of (samples, channels), or their mean. `source` names the audio in errors."""
    count = samples.shape[1]
    if channel is not None and not 0 <= channel < count:
        raise InputError(f"{source}: there is no channel {channel}; choose one from 0 to {count - 1}")
    if channel is None and count > 1:
        mono = samples @ np.full(count, 1 / count, np.float32)
    else:
        mono = samples[:, channel or 0]
    if not np.isfinite(mono).all():
        raise InputError(f"{source}: the audio holds NaN or infinite samples; export it again")
    return np.ascontiguousarray(mono, np.float32)

"""`spice track -`: raw samples from standard input, tracked as they arrive."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import cast

import numpy as np

from mgpvol.backbone.audio import MOST_CHANNELS
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import check_writable
from spice.live import Stream
from spice.track import PRAAT, Track, find_format

SAMPLE_TYPES = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "u8": "u1"}  # By FFmpeg's names.
MOST_BYTES = 2**14  # Read at once, so that rows keep coming even when the pipe runs ahead.
SIGNATURES = (b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ID3")  # Of files, whose bytes are not all samples.
NAME = "standard input"


def track_pipe(
    stream: Stream, sample_type: str, channels: int, output: Path | None, format: str | None, model: Path | None
) -> None:
    """Print each frame once it is final, or save them all to `output`. Ctrl-C stops, and keeps the frames so far."""
    kind = find_format(format, output)
    if output:
        check_writable(output, kind.suffixes, inputs=[model, "/dev/stdin"])
    # A PitchTier opens with its number of points.
    is_live, parts = output is None and kind is not PRAAT, []
    with suppress(KeyboardInterrupt):
        for number, part in enumerate(_parts(stream, _blocks(sample_type, channels))):
            if is_live:
                print(kind.rows(part) if number else kind.text(part), end="", flush=True)
            elif len(part.times):
                parts.append(part)
    if output:
        Track.join(parts).save(output, format)
    elif not is_live:
        print(kind.text(Track.join(parts)), end="")


def _parts(stream: Stream, blocks: Iterator[np.ndarray]) -> Iterator[Track]:
    yield from map(stream.push, blocks)
    yield stream.close()


def _blocks(sample_type: str, channels: int) -> Iterator[np.ndarray]:
    """(samples, channels) arrays of whatever has arrived."""
    if sample_type not in SAMPLE_TYPES:
        raise InputError(f"there is no sample type {sample_type!r}; choose {', '.join(SAMPLE_TYPES)}")
    if not 1 <= channels <= MOST_CHANNELS:
        raise InputError(f"{channels} channels are out of range; give 1 to {MOST_CHANNELS}")
    if sys.stdin.isatty():
        raise InputError(f"{NAME}: this is a terminal; pipe raw audio in, or name a file")
    source, dtype = cast(BufferedReader, sys.stdin.buffer), np.dtype(SAMPLE_TYPES[sample_type])
    data = source.read(max(map(len, SIGNATURES)))
    if not data:
        raise InputError(f"{NAME}: no audio arrived; check the program before the pipe")
    if data.startswith(SIGNATURES):
        raise InputError(f"{NAME}: this is an audio file; name the file, or pipe raw samples as ffmpeg -f s16le does")
    while True:
        whole = len(data) - len(data) % (channels * dtype.itemsize)  # A pipe may cut a sample in two.
        yield np.frombuffer(data[:whole], dtype).reshape(-1, channels)
        if not (more := source.read1(MOST_BYTES)):
            return
        data = data[whole:] + more

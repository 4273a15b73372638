"""A folder of unlabelled recordings, read a few pieces at a time so that its size does not matter."""

import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from mgpvol.backbone.audio import audio_files, open_audio, to_mono
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from spice.units import RATE

PIECE_SECONDS = (0.5, 8.0)  # The longest piece lies in this range: a phrase, unless there is little audio.
FEWEST_PIECES = 5  # A little audio is cut finer, so that some can be held out.
SHORTEST_RECORDING = 0.25  # Seconds. A shorter one is mostly edges.
FEWEST_SECONDS = 2.0  # Of all recordings together.
HELD_OUT_EVERY = 20
SILENCE = 1e-6  # The RMS below which a piece holds nothing but dither.


@dataclass(frozen=True)
class Piece:
    """`length` samples of a file from sample `start`, both at its own rate. `channel` None is their mean."""

    path: Path
    start: int
    length: int
    channel: int | None

    def read(self) -> np.ndarray:
        """The mono samples at `RATE`."""
        with open_audio(self.path) as file:
            file.seek(self.start)
            mono = to_mono(file.read(self.length), self.channel, str(self.path))
            return soxr.resample(mono, file.samplerate, RATE)


@dataclass(frozen=True)
class Corpus:
    """The `pieces` that hold sound, and a `checksum` of all their folder's samples."""

    pieces: Sequence[Piece]
    checksum: int

    def draw(self, seconds: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Different pieces in random order, at least one, until they last this long or none is left."""
        for index in rng.permutation(len(self.pieces)):
            audio = self.pieces[index].read()
            yield audio
            seconds -= len(audio) / RATE
            if seconds <= 0:
                return

    def split(self) -> tuple[Corpus, Corpus]:
        """The pieces to train on, and a few from among them to check the result with."""
        first = min(HELD_OUT_EVERY, len(self.pieces)) // 2
        held_out = self.pieces[first::HELD_OUT_EVERY]
        excluded = set(held_out)
        kept = [piece for piece in self.pieces if piece not in excluded]
        return Corpus(kept, self.checksum), Corpus(held_out, self.checksum)


def scan(folder: PathLike, channel: int | None = None, without: Collection[Path] = ()) -> Corpus:
    """List the pieces of a folder's and its sub-folders' recordings, but for those at the resolved paths `without`.

    Reading all of them now finds a bad file before any training is spent.
    """
    paths = [path for path in audio_files(folder, recursive=True) if path.resolve() not in without]
    pieces, seconds, checksum = [], 0.0, 0
    for piece in _cut(paths, channel):
        audio = piece.read()
        if len(audio) and audio.std() > SILENCE:
            pieces.append(piece)
            seconds += len(audio) / RATE
            checksum = zlib.crc32(audio.tobytes(), checksum)
    if seconds < FEWEST_SECONDS:
        found = f"only {seconds:.1f} s of sound" if seconds else "only silence or clips too short to use"
        raise InputError(f"{folder}: {found}; add recordings that last at least {FEWEST_SECONDS:.0f} s together")
    return Corpus(pieces, checksum)


def _cut(paths: Sequence[Path], channel: int | None) -> Iterator[Piece]:
    """Each recording in pieces of equal length."""
    samples, seconds = {}, {}
    for path in paths:
        with open_audio(path) as file:
            samples[path], seconds[path] = file.frames, file.frames / file.samplerate
    longest = np.clip(sum(seconds.values()) / FEWEST_PIECES, *PIECE_SECONDS)
    for path in paths:
        if seconds[path] >= SHORTEST_RECORDING:
            count = math.ceil(seconds[path] / longest)
            length = samples[path] // count
            yield from (Piece(path, index * length, length, channel) for index in range(count))

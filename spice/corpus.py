"""A folder of unlabelled recordings, read a few pieces at a time so that its size does not matter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from mgpvol.backbone.audio import audio_files, open_audio, to_mono
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from spice.units import RATE

PIECE_SECONDS = 8.0
SHORTEST_PIECE = 0.25
FEWEST_SECONDS = 2.0
HELD_OUT_EVERY = 20
SILENCE = 1e-6


@dataclass(frozen=True)
class Piece:
    path: Path
    start: int
    length: int

    def read(self) -> np.ndarray:
        with open_audio(self.path) as file:
            file.seek(self.start)
            mono = to_mono(file.read(self.length, "float32", always_2d=True), None, str(self.path))
            return soxr.resample(mono, file.samplerate, RATE)


@dataclass(frozen=True)
class Corpus:
    folder: Path
    pieces: Sequence[Piece]

    def draw(self, seconds: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Different pieces in random order, until they last this long or none is left."""
        for index in rng.permutation(len(self.pieces)):
            yield (audio := self.pieces[index].read())
            if (seconds := seconds - len(audio) / RATE) <= 0:
                return

    def split(self) -> tuple["Corpus", "Corpus"]:
        """The pieces to train on, and a few to check the result with."""
        held_out = self.pieces[min(HELD_OUT_EVERY, len(self.pieces)) // 2 :: HELD_OUT_EVERY]
        excluded = set(held_out)
        return Corpus(self.folder, [p for p in self.pieces if p not in excluded]), Corpus(self.folder, held_out)


def scan(folder: PathLike) -> Corpus:
    """List the pieces that hold sound. Reading all of them now finds a bad file before any training is spent."""
    sizes = {}
    for path in audio_files(folder):
        with open_audio(path) as file:
            sizes[path] = file.frames, file.samplerate
    # A little audio is cut finer, so that some can be held out.
    longest = np.clip(sum(frames / rate for frames, rate in sizes.values()) / 5, 2 * SHORTEST_PIECE, PIECE_SECONDS)
    pieces, seconds = [], 0.0
    for path, (frames, rate) in sizes.items():
        if frames < SHORTEST_PIECE * rate:
            continue
        length = frames // (count := int(np.ceil(frames / rate / longest)))
        for piece in (Piece(path, index * length, length) for index in range(count)):
            if len(audio := piece.read()) and audio.std() > SILENCE:
                pieces.append(piece)
                seconds += length / rate
    if seconds < FEWEST_SECONDS:
        found = f"only {seconds:.1f} s of sound" if seconds else "only silence or clips too short to use"
        raise InputError(f"{folder}: {found}; add recordings that last at least {FEWEST_SECONDS:.0f} s together")
    return Corpus(Path(folder), pieces)

"""A pitch track, and the files that it is saved as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write, check_writable
from mgpvol.backbone.tables import write_table
from spice import pitchtier

TIME_DECIMALS, FREQUENCY_DECIMALS, CONFIDENCE_DECIMALS = 6, 3, 4  # Finer than a sample, a cent and any threshold.


@dataclass(frozen=True)
class Track:
    """The pitch of a recording at evenly spaced moments, called frames, as four (frames,) arrays.

    `times` are the frames' centres in seconds. `frequency` is in Hz, even where `voiced` is false. `confidence` is
    the chance that the frame is voiced with a pitch within 50 cents of that frequency, from 0 to 1. `voiced` is true
    where the sound has a pitch.
    """

    times: np.ndarray
    frequency: np.ndarray
    confidence: np.ndarray
    voiced: np.ndarray
    recording: Path | None = field(default=None, repr=False)  # The file tracked, which saving must not replace.

    @classmethod
    def join(cls, parts: Sequence[Track]) -> Track:
        """Consecutive parts as one, such as those that a `Stream` returns."""
        return cls(
            np.concatenate([np.zeros(0), *(part.times for part in parts)]),
            np.concatenate([np.zeros(0), *(part.frequency for part in parts)]),
            np.concatenate([np.zeros(0), *(part.confidence for part in parts)]),
            np.concatenate([np.zeros(0, bool), *(part.voiced for part in parts)]),
        )

    def columns(self) -> dict[str, np.ndarray]:
        """The (frames,) columns time (s), frequency (Hz), confidence and voiced (0 or 1), rounded as they are saved."""
        return {
            "time": self.times.round(TIME_DECIMALS),
            "frequency": self.frequency.round(FREQUENCY_DECIMALS),
            "confidence": self.confidence.round(CONFIDENCE_DECIMALS),
            "voiced": self.voiced.astype(int),
        }

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write it as "csv", "praat" or "sonic". By default a `.PitchTier` file is Praat's, and any other is CSV."""
        kind = find_format(format, Path(path))
        check_writable(path, inputs=[self.recording])
        if kind is CSV:
            write_table(path, self.columns())
        else:
            with atomic_write(path) as draft:
                draft.write_bytes(kind.text(self).encode())


@dataclass(frozen=True)
class Format:
    """How a track is written.

    `suffixes` are those that a file of it may have, and `ending` follows a recording's stem in a folder of tracks,
    where it never replaces labels of that stem. `rows` writes any part of a track, after the `header` of the whole.
    """

    suffixes: tuple[str, ...]
    ending: str
    header: Callable[[Track], str]
    rows: Callable[[Track], str]

    def text(self, track: Track) -> str:
        """A whole file."""
        return self.header(track) + self.rows(track)


def _all_rows(track: Track) -> str:
    return _lines(list(track.columns().values()), ",")


def _voiced_rows(track: Track, delimiter: str) -> str:
    columns = track.columns()
    return _lines([columns["time"][track.voiced], columns["frequency"][track.voiced]], delimiter)


def _lines(columns: Sequence[np.ndarray], delimiter: str) -> str:
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def _praat_header(track: Track) -> str:
    # The last frame lies within a hop of the end.
    end = 2 * track.times[-1] - track.times[-2] if len(track.times) > 1 else 1.0
    return pitchtier.header(round(float(end), TIME_DECIMALS), int(track.voiced.sum()))


CSV = Format((".csv", ".tsv"), ".f0.csv", lambda track: ",".join(track.columns()) + "\n", _all_rows)
PRAAT = Format((pitchtier.SUFFIX,), ".f0.PitchTier", _praat_header, lambda track: _voiced_rows(track, "\t"))
SONIC = Format((".csv", ".txt"), ".f0.sv.csv", lambda track: "", lambda track: _voiced_rows(track, ","))
FORMATS = {"csv": CSV, "praat": PRAAT, "sonic": SONIC}


def find_format(name: str | None, path: Path | None) -> Format:
    """The format of this name, or without one that of the path."""
    if name is None:
        return PRAAT if path and path.suffix.lower() in PRAAT.suffixes else CSV
    if name not in FORMATS:
        raise InputError(f"there is no format {name!r}; choose {', '.join(FORMATS)}")
    return FORMATS[name]

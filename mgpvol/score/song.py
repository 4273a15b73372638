"""What the formats that count in beats share: tempo, the choice of a part, and notes on their way to a Score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.score.notes import Score

DEFAULT_BPM = 120.0
PartName = str | int | None


class Note(NamedTuple):
    """A note timed in quarters."""

    start: float
    end: float
    pitch: float
    lyric: str = ""
    dynamic: float = np.nan


class Tempo:
    """Converts between quarters and seconds, from (quarter, quarters per minute) changes. The last at a place wins."""

    def __init__(self, changes: Iterable[tuple[float, float]] = ()) -> None:
        self.changes = sorted({0.0: DEFAULT_BPM, **{max(at, 0.0): bpm for at, bpm in changes}}.items())
        self._quarters, bpm = np.array(self.changes).T
        if not ((bpm >= 1) & (bpm <= 1e5) & (self._quarters < 1e9)).all():
            raise InputError("a tempo is out of range; use between 1 and 100,000 beats a minute")
        self._pace = 60 / bpm
        self._seconds = np.append(0, np.cumsum(np.diff(self._quarters) * self._pace[:-1]))

    def seconds(self, quarters: ArrayLike) -> np.ndarray:
        last = np.searchsorted(self._quarters[1:], np.asarray(quarters), "right")
        return self._seconds[last] + (quarters - self._quarters[last]) * self._pace[last]

    def quarters(self, seconds: ArrayLike) -> np.ndarray:
        last = np.searchsorted(self._seconds[1:], np.asarray(seconds), "right")
        return self._quarters[last] + (seconds - self._seconds[last]) / self._pace[last]


@dataclass(frozen=True)
class Song:
    """A score with the tempo that it was written in, so that an export keeps its notes on the beat."""

    score: Score
    tempo: Tempo

    @classmethod
    def from_notes(cls, notes: Sequence[Note], tempo: Tempo) -> "Song":
        start, end, pitch, lyric, dynamic = zip(*notes, strict=True) if notes else [()] * 5
        with np.errstate(all="ignore"):  # Score refuses what overflows.
            onset = tempo.seconds(start)
            duration = tempo.seconds(end) - onset
        return cls(Score(onset, duration, pitch, lyric, {} if np.isnan(dynamic).all() else {"dynamic": dynamic}), tempo)

    def ticks(self, seconds: ArrayLike, per_quarter: int) -> np.ndarray:
        return np.rint(self.tempo.quarters(seconds) * per_quarter).astype(int)


def choose_part(names: Sequence[str], has_lyrics: Sequence[bool], wanted: PartName) -> int:
    """The index of the `wanted` part, or else of the only part, or else of the only one with lyrics."""
    if not names:
        raise InputError("there are no pitched notes; choose a score that has some")
    names = [" ".join(name.split()) for name in names]
    if wanted is None:
        found = [0] if len(names) == 1 else [k for k, sung in enumerate(has_lyrics) if sung]
    elif str(wanted) in (numbers := [str(k + 1) for k in range(len(names))]):
        found = [numbers.index(str(wanted))]
    else:
        found = [k for k, name in enumerate(names) if name.casefold() == " ".join(str(wanted).split()).casefold()]
    if len(found) == 1:
        return found[0]
    listed = [f"{k + 1} {name[:30]!r}{' (lyrics)' * has_lyrics[k]}" for k, name in enumerate(names[:32])]
    cause = f"there are {len(names)} parts" if wanted is None else f"no single part is called {str(wanted)!r}"
    raise InputError(f"{cause}; choose one with --part: {', '.join(listed)}{', ...' * (len(names) > 32)}")

"""What the formats that count in beats share: tempo, the choice of a part, and notes on their way to a Score."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.score.bars import Bars
from mgpvol.score.notes import Score

DEFAULT_BPM = 120.0  # MIDI's, which notation programs follow.
SLOWEST_BPM, FASTEST_BPM = 1, 100_000  # Wide, because sequencers use absurd tempos to pause or to skip.
LATEST_QUARTER = 1e9  # Far past four hours at any tempo, and short of overflowing.
MELISMA = "-"  # The lyric of a note that carries on the syllable before it.
PARTS_LISTED, NAME_LENGTH = 32, 30  # So many parts, and characters of each name, keep an error readable.
_VOICE_NAME = re.compile(
    r"m[eé]lod|vocal|voi[cx]|\bvo[xzc]?\b|voce|\bsing|sang|canto|chant|メロ|ボーカル|歌|旋律", re.I
)
_BACKING_NAME = re.compile(r"back|harm|counter|chor|choir|bass|\bsub|コーラス|ハモ|サブ", re.I)

PartName = str | int | None


class Note(NamedTuple):
    """A note timed in quarters, with a MIDI pitch and a written dynamic in steps from mf."""

    start: float
    end: float
    pitch: float
    lyric: str = ""
    dynamic: float = np.nan


class Tempo:
    """Converts between quarters and seconds, from (quarter, quarters per minute) changes. The last at a place wins."""

    def __init__(self, changes: Iterable[tuple[float, float]] = ()) -> None:
        bpm_at = {0.0: DEFAULT_BPM} | {max(quarter, 0.0): bpm for quarter, bpm in changes}
        self.changes = sorted(bpm_at.items())
        self._quarters, bpm = np.array(self.changes).T
        if not ((bpm >= SLOWEST_BPM) & (bpm <= FASTEST_BPM) & (self._quarters < LATEST_QUARTER)).all():
            raise InputError(f"a tempo is out of range; use between {SLOWEST_BPM} and {FASTEST_BPM:,} beats a minute")
        self._seconds_per_quarter = 60 / bpm
        stretches = np.diff(self._quarters) * self._seconds_per_quarter[:-1]
        self._seconds = np.append(0, np.cumsum(stretches))

    def seconds(self, quarters: ArrayLike) -> np.ndarray:
        """The times of places that are counted in quarters from the start."""
        change = np.searchsorted(self._quarters[1:], np.asarray(quarters), "right")
        return self._seconds[change] + (quarters - self._quarters[change]) * self._seconds_per_quarter[change]

    def quarters(self, seconds: ArrayLike) -> np.ndarray:
        """The places, in quarters from the start, of times in seconds."""
        change = np.searchsorted(self._seconds[1:], np.asarray(seconds), "right")
        return self._quarters[change] + (seconds - self._seconds[change]) / self._seconds_per_quarter[change]


@dataclass(frozen=True)
class ChosenPart:
    """One of a file's parts. `voices` are all that `--all-parts` means: those with lyrics, or else every one.

    Both count from 0.
    """

    index: int = 0
    name: str = "Voice"
    voices: tuple[int, ...] = (0,)


ONLY_PART = ChosenPart()


@dataclass(frozen=True, eq=False)
class Song:
    """A score with the tempo that it was written in, so that an export keeps its notes on the beat.

    `bars` is None in a format that counts seconds.
    """

    score: Score
    tempo: Tempo
    part: ChosenPart = ONLY_PART
    bars: Bars | None = None

    @classmethod
    def from_notes(cls, notes: Sequence[Note], tempo: Tempo, part: ChosenPart, bars: Bars | None) -> Song:
        """The song of notes that are timed in quarters."""
        with np.errstate(all="ignore"):  # Score refuses what overflows.
            onset = tempo.seconds([note.start for note in notes])
            duration = tempo.seconds([note.end for note in notes]) - onset
        dynamic = [note.dynamic for note in notes]
        extra = {} if np.isnan(dynamic).all() else {"dynamic": dynamic}
        score = Score(onset, duration, [note.pitch for note in notes], [note.lyric for note in notes], extra)
        return cls(score, tempo, part, bars)

    def ticks(self, seconds: ArrayLike, per_quarter: float) -> np.ndarray:
        """The nearest tick to each time, at a resolution of so many ticks `per_quarter`."""
        return np.rint(self.tempo.quarters(seconds) * per_quarter).astype(int)


def with_melismas(notes: Sequence[Note], longest_gap: float) -> list[Note]:
    """The notes, in time order, where one with no lyric carries on a syllable that ends within `longest_gap` of it."""
    result, syllable_end = [], -np.inf
    for note in notes:
        if not note.lyric and abs(note.start - syllable_end) < longest_gap:
            note = note._replace(lyric=MELISMA)
        if note.lyric:
            syllable_end = note.end
        result.append(note)
    return result


def is_named_as_voice(name: str) -> bool:
    """Whether a part's name says that it is the sung melody."""
    return bool(_VOICE_NAME.search(name)) and not _BACKING_NAME.search(name)


def choose_part(names: Sequence[str], has_lyrics: Sequence[bool], wanted: PartName) -> ChosenPart:
    """The `wanted` part, or else the only part, or else the only one with lyrics."""
    if not names:
        raise InputError("there are no pitched notes; choose a score that has some")
    names = [" ".join(name.split()) for name in names]
    numbers = [str(k + 1) for k in range(len(names))]
    if wanted is None:
        found = [k for k, sung in enumerate(has_lyrics) if sung or len(names) == 1]
    elif str(wanted) in numbers:
        found = [numbers.index(str(wanted))]
    else:
        wanted_name = " ".join(str(wanted).split()).casefold()
        found = [k for k, name in enumerate(names) if name.casefold() == wanted_name]
    if len(found) == 1:
        voices = [k for k, sung in enumerate(has_lyrics) if sung] or range(len(names))
        return ChosenPart(found[0], names[found[0]] or ONLY_PART.name, tuple(voices))
    listed = [
        f"{number} {name[:NAME_LENGTH]!r}{' (lyrics)' if sung else ''}"
        for number, name, sung in zip(numbers, names, has_lyrics, strict=True)
    ]
    if len(listed) > PARTS_LISTED:
        listed[PARTS_LISTED:] = ["..."]
    cause = f"there are {len(names)} parts" if wanted is None else f"no single part is called {str(wanted)!r}"
    raise InputError(f"{cause}; choose one with --part: {', '.join(listed)}")

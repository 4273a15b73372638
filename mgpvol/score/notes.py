"""One vocal line."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.score.languages import language_code

MAX_NOTES = 50_000  # About four hours of quick singing.
MAX_SECONDS = 4 * 3600  # Longer than any one piece; a score that is longer has the wrong unit or tempo.
HIGHEST_PITCH = 127  # MIDI's.
TOGETHER = 0.005  # Seconds within which two times are the same time, rounded differently.
ROUNDING = 1e-9  # Seconds. A note that overlaps the next by less keeps its length to the last digit.
BREATHS = re.compile(r"AP|SP|br\d?")  # The lyrics by which synthesisers mark a breath or a silence as a note.


@dataclass(frozen=True, eq=False, init=False)
class Score:
    """Notes in time order that never overlap: seconds, MIDI pitch, and a lyric each ("" where there is none).

    `onset`, `duration` and `pitch` have shape (notes,). `extra` holds further numbers for each note, by lower-case
    name, NaN where a note has none. Written dynamics are `extra["dynamic"]`, in steps from mf: p is −2, mp −1, f 1,
    and hairpins lie in between. `language` is a code such as "en", or None to have it decided from the lyrics.

    Any notes may be given, and become one line by one rule: of notes that start together the highest is sung,
    and a note ends when the next one starts. Notes of no length are dropped.
    """

    onset: np.ndarray
    duration: np.ndarray
    pitch: np.ndarray
    lyric: tuple[str, ...] = ()
    extra: Mapping[str, np.ndarray] = field(default_factory=dict)
    language: str | None = None

    def __init__(
        self,
        onset: ArrayLike,
        duration: ArrayLike,
        pitch: ArrayLike,
        lyric: Sequence[str] = (),
        extra: Mapping[str, ArrayLike] | None = None,
        language: str | None = None,
    ) -> None:
        count = np.size(onset)
        onset, duration = _column("onset", onset, count), _column("duration", duration, count)
        pitch = _column("pitch", pitch, count)
        _check(onset, duration, pitch)
        if len(lyric) not in (0, count) or not all(isinstance(text, str) for text in lyric):
            raise InputError(f'there are {count} notes; give a lyric string for each, "" where there is none')
        chords = _chords(onset, duration)
        if not chords:
            raise InputError("there are no notes; choose a score that has some")
        top = np.array([max(chord, key=pitch.__getitem__) for chord in chords])
        until_next = np.append(np.diff(onset[top]), np.inf)
        overlaps_next = duration[top] > until_next + ROUNDING
        fields: dict[str, Any] = {
            "onset": onset[top],
            "duration": np.where(overlaps_next, until_next, duration[top]),
            "pitch": pitch[top],
            "lyric": tuple(_lyric_of(chord, lyric) for chord in chords),
            "extra": {name.lower(): _column(name, values, count)[top] for name, values in (extra or {}).items()},
            "language": language_code(language) if language else None,
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.onset)

    @property
    def offset(self) -> np.ndarray:
        """When each note ends, in seconds."""
        return self.onset + self.duration

    def select(self, notes: np.ndarray | slice) -> Score:
        """The score with only some of its notes, chosen by a mask, indices or a slice."""
        kept = np.arange(len(self))[notes]
        lyric = [self.lyric[i] for i in kept]
        extra = {name: values[kept] for name, values in self.extra.items()}
        return Score(self.onset[kept], self.duration[kept], self.pitch[kept], lyric, extra, self.language)

    def columns(self) -> dict[str, Any]:
        """The note table, for `write_table` or a data frame."""
        lyric = {"lyric": self.lyric} if any(self.lyric) else {}
        return {"onset": self.onset, "duration": self.duration, "pitch": self.pitch, **lyric, **self.extra}


def check_count(notes: int) -> None:
    """Refuse a score of too many notes. Readers call this early, so that the refusal is quick."""
    if notes > MAX_NOTES:
        raise InputError(f"more than the limit of {MAX_NOTES:,} notes; split the score")


def _column(name: str, values: ArrayLike, count: int) -> np.ndarray:
    try:
        return np.array(values, float).reshape(count)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"there are {count} onsets; give one number for each as {name}") from None


def _check(onset: np.ndarray, duration: np.ndarray, pitch: np.ndarray) -> None:
    check_count(len(onset))
    faults = {
        "has a time that is not a number; correct it": ~(np.isfinite(onset) & np.isfinite(duration)),
        "starts before 0 s; move the notes later": onset < 0,
        "ends before it starts; correct its length": duration < 0,
        f"ends after the limit of {MAX_SECONDS // 3600} hours; check the tempo": onset > MAX_SECONDS - duration,
        "has a pitch outside 0 to 127; give MIDI numbers, not Hz": ~((pitch >= 0) & (pitch <= HIGHEST_PITCH)),
    }
    for cause, faulty in faults.items():
        if faulty.any():
            raise InputError(f"note {faulty.argmax() + 1} {cause}")


def _chords(onset: np.ndarray, duration: np.ndarray) -> list[list[int]]:
    """In time order, the groups of notes that sound from the same moment."""
    chords: list[list[int]] = []
    starts, ends = onset.tolist(), (onset + duration).tolist()
    chord_closes = -np.inf  # The time until which a note still joins the latest chord.
    for i in np.argsort(onset, kind="stable").tolist():
        if ends[i] <= starts[i]:
            continue
        if starts[i] < chord_closes or (chords and starts[i] == starts[chords[-1][0]]):
            chords[-1].append(i)
        else:
            chords.append([i])
            chord_closes = starts[i] + min(TOGETHER, (ends[i] - starts[i]) / 2)
    return chords


def _lyric_of(chord: Sequence[int], lyrics: Sequence[str]) -> str:
    """A chord's lyric, which is written on any one of its notes."""
    text = max((lyrics[i] for i in chord), key=len) if len(lyrics) else ""
    return unicodedata.normalize("NFC", text).replace("\0", "").strip()

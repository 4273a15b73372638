"""HTS full-context labels, as Sinsy, NNSVS and ENUNU write them: a line for each phoneme, which names its note."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes, read_opening
from mgpvol.score.lyrics.pronunciation import lyrics_from_phonemes
from mgpvol.score.note_names import named_pitch
from mgpvol.score.notes import MAX_SECONDS, TOGETHER, Score, check_count
from mgpvol.score.song import PartName, Song, Tempo

MAX_MEGABYTES = 50  # The limit of notes, at two lines of 450 characters each.
TICKS_PER_SECOND = 1e7  # HTK counts in units of 100 ns.
NO_VALUE = "xx"
SILENCES = ("sil", "pau", "br")

_PHONEME = re.compile(r"[^-]*-([^+]+)\+")
_NOTE_NAME = re.compile(r"/E:([^\]/]+)\]")  # Labels of speech have other things after /E:, and no bracket.
_PLACE_IN_SYLLABLE = re.compile(r"-(\d+)!\d+\[")
_PLACE_IN_NOTE = re.compile(r"/B:\d+_(\d+)_")


@dataclass
class _Note:
    """A note or, where `name` is xx, a rest. Times are in the file's unit."""

    start: float
    end: float
    name: str
    phonemes: list[str]


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The notes, with their phonemes as lyrics. Labels are one part, so `part` has nothing to choose."""
    text = decode(read_bytes(path, MAX_MEGABYTES), encoding)
    if not _NOTE_NAME.search(text):
        raise InputError(
            "these labels hold phonemes and no pitch; use the score or the full-context labels of the same name"
        )
    notes = [note for note in _notes(text) if note.name != NO_VALUE and note.phonemes]
    check_count(len(notes))
    # No score is that many seconds long, and none is as short as that many ticks (1.4 ms).
    unit = 1 / TICKS_PER_SECOND if any(note.end > MAX_SECONDS for note in notes) else 1
    try:
        pitch = [named_pitch(note.name) for note in notes]
    except ValueError as error:
        raise InputError(f"{str(error)[:40]!r} after /E: is not the name of a note; export it again") from None
    onset, duration = [note.start * unit for note in notes], [(note.end - note.start) * unit for note in notes]
    lyrics = lyrics_from_phonemes([note.phonemes for note in notes])
    return Song(Score(onset, duration, pitch, lyrics), Tempo())


def holds_notes(path: Path) -> bool:
    """Whether these are full-context labels of singing, and not bare phonemes."""
    return bool(_NOTE_NAME.search(read_opening(path)))


def _notes(text: str) -> list[_Note]:
    """The phonemes gathered into notes.

    In a score's labels, a note's phonemes share its times. In labels aligned to a recording each has its own, and a
    note is counted from its vowel, with which a singer meets the beat.
    """
    notes: list[_Note] = []
    for start, end, label in _lines(text):
        phoneme, name = _PHONEME.match(label), _NOTE_NAME.search(label)
        if not phoneme or not name:
            raise InputError(f"the label {label[:40]!r} names no phoneme or no note; export it again")
        shares_times = bool(notes) and (start, end) == (notes[-1].start, notes[-1].end)
        follows_in_note = bool(notes) and name[1] == notes[-1].name and _is_inside_a_note(label)
        if not (shares_times or follows_in_note):
            notes.append(_Note(start, end, name[1], []))
        note = notes[-1]
        if phoneme[1] in SILENCES:
            continue
        if label.startswith("v@") and note.phonemes and not re.search("[aeiou]", "".join(note.phonemes), re.I):
            if len(notes) > 1 and abs(notes[-2].end - note.start) < TOGETHER:
                notes[-2].end = start
            note.start = start
        note.end = end
        note.phonemes.append(phoneme[1])
    return notes


def _is_inside_a_note(label: str) -> bool:
    """Whether the label says that its phoneme is not the first of its note."""
    places = _PLACE_IN_SYLLABLE.search(label), _PLACE_IN_NOTE.search(label)
    return any(place and place[1] != "1" for place in places)


def _lines(text: str) -> Iterator[tuple[float, float, str]]:
    """Each line's start, end and label."""
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            start, end, label = line.split()
            yield float(start), float(end), label
        except ValueError:
            raise InputError(f"line {number} is not a start, an end and a label; export it with times") from None

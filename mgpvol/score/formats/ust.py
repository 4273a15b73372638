"""UTAU's UST: an INI file with a section for each note or rest, one after another."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, detect_encoding, marked_encoding, read_bytes
from mgpvol.score.bars import Bars
from mgpvol.score.formats.ust_tuning import not_carried, with_tuning
from mgpvol.score.formats.ustx.new_project import HOLD, MELISMAS, project_of
from mgpvol.score.formats.ustx.notes import UtauNote
from mgpvol.score.lyrics.utau import sung_lyrics
from mgpvol.score.notes import check_count
from mgpvol.score.song import ONLY_PART, Note, PartName, Song, Tempo

MAX_MEGABYTES = 10  # The limit of notes, with their envelopes and pitch curves.
TICKS_PER_QUARTER = 480
FASTEST_REAL_BPM = 1000  # UTAU sometimes saves 500,000 as the project's tempo. OpenUtau draws the line here too.

_SECTION = re.compile(r"^[ \t]*\[#(\w{1,20})\].*", re.M)
_CHARSET = re.compile(rb"^[ \t]*Charset[ \t]*=[ \t]*([\w-]+)", re.M | re.I)
_LYRIC = re.compile(rb"^[ \t]*Lyric[ \t]*=(.*)", re.M | re.I)
_PATHS_AND_REMARKS = re.compile(rb"^(?![ \t]*(?:Lyric|Length|NoteNum|Tempo)[ \t]*=).*[\x80-\xff].*", re.M | re.I)
# ASCII, and Shift-JIS's kana, punctuation and common kanji. UTF-8, GBK and EUC-KR start a character higher up.
_AS_PRESCRIBED = re.compile(rb"(?:[\x00-\x7f]|[\x81-\x9f][\x40-\xfc])*+")

_RESTS = ("", "R", "r")  # UTAU, unlike OpenUtau, also rests on an empty lyric and on a small r.

Fields = Mapping[str, str]

log = logging.getLogger(__name__)


class _Step(NamedTuple):
    """A note or a rest: its section, and the ticks at which it starts and ends."""

    name: str
    fields: Fields
    start: float
    end: float

    @property
    def alias(self) -> str:
        return self.fields.get("lyric", "")

    @property
    def tone(self) -> float:
        return _number(self.name, self.fields, "notenum")


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The notes that are sung. A UST is one part, so `part` has nothing to choose."""
    steps, tempo = _steps(path, encoding)
    notes = [
        Note(step.start / TICKS_PER_QUARTER, step.end / TICKS_PER_QUARTER, step.tone, lyric)
        for step, lyric in zip(steps, sung_lyrics([step.alias for step in steps]), strict=True)
        if lyric and lyric not in _RESTS
    ]
    return Song.from_notes(notes, tempo, ONLY_PART, Bars())


def as_ustx(path: Path, encoding: str | None) -> bytes:
    """The file as an OpenUtau project, with its aliases, breaths, pitch points and vibrato."""
    steps, tempo = _steps(path, encoding)
    notes: list[UtauNote] = []
    lost: set[str] = set()
    for step in steps:
        if step.alias in _RESTS or step.end == step.start:
            continue
        touches_last = bool(notes) and notes[-1].end == step.start
        alias = HOLD if touches_last and MELISMAS.fullmatch(step.alias) else step.alias.lstrip("?!") or step.alias
        notes.append(with_tuning(UtauNote(step.start, step.end, step.tone, alias), step.fields, touches_last))
        lost |= not_carried(step.fields)
    if lost:
        log.warning(
            "%s: The new project lacks its %s. To keep what OpenUtau can, save it from there as USTX and use that.",
            *(path, ", ".join(sorted(lost))),
        )
    return project_of([(ONLY_PART.name, notes)], tempo)


def _steps(path: Path, encoding: str | None) -> tuple[list[_Step], Tempo]:
    sections = list(_sections(_text(read_bytes(path, MAX_MEGABYTES), encoding)))
    steps, changes, start = [], [], 0.0
    for name, fields in sections:
        if not (name.isdigit() or name == "INSERT"):
            continue
        if "delta" in fields:
            raise InputError("this is UST 2.0, whose notes may overlap; export it as UST 1.2, USTX or MIDI")
        if fields.get("tempo"):
            changes.append((start / TICKS_PER_QUARTER, _number(name, fields, "tempo")))
        end = start + _number(name, fields, "length")
        if end < start:
            raise InputError(f"[#{name}] has a negative length; correct it")
        steps.append(_Step(name, fields, start, end))
        start = end
    return steps, _tempo(dict(sections).get("SETTING", {}), changes)


def _text(data: bytes, encoding: str | None) -> str:
    """The file in its lyrics' encoding, without the paths and remarks, which may be in another."""
    if marked_encoding(data):
        return decode(data, errors="replace").replace("\r", "\n")
    data = data.replace(b"\r", b"\n")
    charset = _CHARSET.search(data)
    declared = charset[1].decode() if charset else None
    if not (declared or encoding):
        # The format prescribes Shift-JIS, but UTAU on a Chinese or Korean system saves in that system's encoding.
        lyrics = b" ".join(_LYRIC.findall(data))
        encoding = "shift_jis" if _AS_PRESCRIBED.fullmatch(lyrics) else detect_encoding(lyrics)
    return decode(_PATHS_AND_REMARKS.sub(b"", data), encoding, declared=declared)


def _sections(text: str) -> Iterator[tuple[str, Fields]]:
    """Each section's name and fields. configparser would merge the sections that share a name, as inserted notes do."""
    _, *pieces = _SECTION.split(text)
    if not pieces:
        raise InputError("this is not a UST file, which has sections such as [#0000]; export it again")
    names, bodies = pieces[::2], pieces[1::2]
    check_count(len(names) // 2)  # At most every other section is a rest.
    for name, body in zip(names, bodies, strict=True):
        lines = (line.partition("=") for line in body.split("\n") if "=" in line)
        yield name.upper(), {key.strip().lower(): value.strip() for key, _, value in lines}


def _tempo(settings: Fields, changes: list[tuple[float, float]]) -> Tempo:
    """The project's tempo and the notes' `changes`. Where the project's is bogus, the first change holds from 0."""
    if not settings.get("tempo"):
        return Tempo(changes)
    bpm = _number("SETTING", settings, "tempo")
    if not 0 < bpm <= FASTEST_REAL_BPM:
        if not changes:
            raise InputError(f"its tempo is {bpm:g}, which UTAU saves by mistake; correct Tempo= under [#SETTING]")
        bpm = changes[0][1]
    return Tempo([(0, bpm), *changes])


def _number(section: str, fields: Fields, key: str) -> float:
    text = fields.get(key, "")
    try:
        return float(unicodedata.normalize("NFKC", text).replace(",", "."))  # UTAU follows the system's decimal mark.
    except ValueError:
        raise InputError(f"[#{section}] has {text[:40]!r} as its {key}; give a number") from None

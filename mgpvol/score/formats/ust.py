"""UTAU's UST: an INI file with a section for each note or rest, one after another."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.lyrics import utau_lyric
from mgpvol.score.notes import check_count
from mgpvol.score.song import Note, PartName, Song, Tempo

MAX_MEGABYTES = 10
TICKS_PER_QUARTER = 480


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """A UST is one part, so `part` has nothing to choose."""
    notes: list[Note] = []
    tempos, start = [], 0.0
    for section, fields in _sections(decode(read_bytes(path, MAX_MEGABYTES), encoding, usual=("utf_8", "cp932"))):
        if not (section.isdigit() or section in ("SETTING", "INSERT")):
            continue
        if fields.get("tempo"):
            tempos.append((start, _number(section, fields, "tempo")))
        if section == "SETTING":
            continue
        if "delta" in fields:
            raise InputError("this is UST 2.0, whose notes may overlap; export it as UST 1.2, USTX or MIDI")
        end = start + _number(section, fields, "length") / TICKS_PER_QUARTER
        if end < start:
            raise InputError(f"[#{section}] has a negative length; correct it")
        if (lyric := utau_lyric(fields.get("lyric", ""))) not in (None, "", "r"):
            notes.append(Note(start, end, _number(section, fields, "notenum"), lyric or ""))
            check_count(len(notes))
        start = end
    return Song.from_notes(notes, Tempo(tempos))


def _sections(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each section's name and fields. configparser would merge the sections that share a name, as inserted notes do."""
    pieces = re.split(r"^[ \t]*\[#(\w{1,20})\].*", text.replace("\r", "\n"), flags=re.M)
    if len(pieces) == 1:
        raise InputError("this is not a UST file, which has sections such as [#0000]; export it again")
    for name, body in zip(pieces[1::2], pieces[2::2], strict=True):
        lines = (line.partition("=") for line in body.split("\n") if "=" in line)
        yield name.upper(), {key.strip().lower(): value.strip() for key, _, value in lines}


def _number(section: str, fields: Mapping[str, str], key: str) -> float:
    text = fields.get(key, "")
    try:
        return float(unicodedata.normalize("NFKC", text).replace(",", "."))  # UTAU follows the system's decimal mark.
    except ValueError:
        raise InputError(f"[#{section}] has {text[:40]!r} as its {key}; give a number") from None

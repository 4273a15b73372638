"""Note tables: `onset,duration,pitch[,lyric]` in seconds and MIDI numbers."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.pitch import to_pitch
from mgpvol.backbone.tables import Table, read_table
from mgpvol.score.dynamics import LEVELS
from mgpvol.score.notes import Score, check_count
from mgpvol.score.song import PartName, Song, Tempo

MAX_MEGABYTES = 10
ALIASES = {
    **dict.fromkeys(["start", "start_time", "onset_time", "onsets"], "onset"),
    **dict.fromkeys(["end", "end_time", "offset_time", "offsets"], "offset"),
    **dict.fromkeys(["length", "dur", "durations"], "duration"),
    **dict.fromkeys(["midi_pitch", "midi_note", "note_number"], "pitch"),
    **dict.fromkeys(["lyrics", "syllable"], "lyric"),
    "dynamics": "dynamic",
}
LONGEST_TYPICAL_NOTE = 20  # Seconds. A median length above it means milliseconds or ticks.
HIGHEST_SUNG_PITCH = 96  # C7. A median pitch above it means Hz.
_NOTE_NAME = re.compile(r"([A-G])([#♯b♭]{0,2})(-?\d)", re.I)


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """A table is one part, so `part` has nothing to choose."""
    table = read_table(path, ["onset", "pitch"], ALIASES, max_megabytes=MAX_MEGABYTES, encoding=encoding)
    check_count(len(table))
    onset = table.seconds("onset")
    duration, pitch = _durations(table, onset), _pitches(table)
    lyric = table.text("lyric") if "lyric" in table else []
    return Song(Score(onset, duration, pitch, lyric, _extra_columns(table)), Tempo())


def holds_notes(path: Path) -> bool:
    """Whether the table names an onset and a pitch."""
    try:
        read_table(path, ["onset", "pitch"], ALIASES)
    except InputError as error:
        return "no column is headed" not in str(error)
    return True


def _durations(table: Table, onset: np.ndarray) -> np.ndarray:
    name = "duration" if "duration" in table else "offset"
    if name not in table:
        raise InputError("no column is headed duration or offset; add one of them")
    duration = table.seconds(name) - (onset if name == "offset" else 0)
    for row in np.flatnonzero(duration < 0)[:1]:
        raise table.mistake(name, row, "ends the note before it starts; correct it")
    if np.median(duration) > LONGEST_TYPICAL_NOTE and not (table.units[name] and table.units["onset"]):
        raise InputError(
            f"notes last about {np.median(duration):g}, which looks like milliseconds; "
            f"use seconds, or head the columns onset_ms and {name}_ms"
        )
    return duration


def _pitches(table: Table) -> np.ndarray:
    pitch, unit = table.numbers("pitch", words=_named_pitch), table.units["pitch"]
    if unit not in ("", "midi", "hz"):
        raise InputError(f"pitch is in {unit}; use MIDI numbers, note names or Hz")
    if not unit and np.median(pitch) > HIGHEST_SUNG_PITCH:
        raise InputError("the pitches look like Hz; use MIDI numbers, or head the column pitch_hz (or pitch_midi)")
    if not unit:
        for row in np.flatnonzero(pitch <= 0)[:1]:
            raise table.mistake("pitch", row, "cannot be sung; for a rest, delete the row")
    return to_pitch(np.maximum(pitch, 1e-9)) if unit == "hz" else pitch


def _named_pitch(name: str) -> float:
    """C4 is 60."""
    if not (match := _NOTE_NAME.fullmatch(unicodedata.normalize("NFKC", name))):
        raise ValueError(name)
    letter, accidentals, octave = match.groups()
    alteration = sum(1 if sign in "#♯" else -1 for sign in accidentals)
    return 12 * (int(octave) + 1) + "C D EF G A B".index(letter.upper()) + alteration


def _marked_dynamic(mark: str) -> float:
    if (mark := unicodedata.normalize("NFKC", mark).lower().rstrip(".")) not in LEVELS:
        raise ValueError(mark)
    return LEVELS[mark]


def _extra_columns(table: Table) -> dict[str, np.ndarray]:
    """Every further column that holds numbers. One that is mostly text is a remark."""
    extra = {}
    for name, cells in table.cells.items():
        if name == "dynamic":
            extra[name] = _dynamics(table)
        elif name not in ("onset", "duration", "offset", "pitch", "lyric"):
            filled = [cell for cell in cells if cell.strip()][:20]
            if 2 * sum(_holds_number(table, name, cell) for cell in filled) > len(filled):
                extra[name] = table.numbers(name, math.nan)
    return {name: values for name, values in extra.items() if not np.isnan(values).all()}


def _holds_number(table: Table, name: str, cell: str) -> bool:
    with suppress(InputError):
        return bool(replace(table, cells={name: [cell]}, lines=[0]).numbers(name, math.nan).size)
    return False


def _dynamics(table: Table) -> np.ndarray:
    """As on the page, a mark holds until the next one."""
    order = np.argsort(table.seconds("onset"), kind="stable")
    levels = table.numbers("dynamic", math.nan, _marked_dynamic)
    latest = np.maximum.accumulate(np.where(np.isnan(levels[order]), 0, np.arange(len(order))))
    levels[order] = levels[order][latest]
    return levels

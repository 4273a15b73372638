"""Note tables: `onset,duration,pitch[,lyric]` in seconds and MIDI numbers, or as Tony and Sonic Visualiser export."""

import logging
import math
import unicodedata
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.pitch import to_pitch
from mgpvol.backbone.tables import Layout, Table, find_header, read_table
from mgpvol.backbone.text import read_opening
from mgpvol.score.dynamics import LEVELS
from mgpvol.score.formats import diffsinger
from mgpvol.score.note_names import named_pitch
from mgpvol.score.notes import Score, check_count
from mgpvol.score.song import PartName, Song, Tempo, choose_part

MAX_MEGABYTES = 10  # The limit of notes, with many columns.
ALIASES = {
    **dict.fromkeys(["start", "start_time", "onset_time", "onsets"], "onset"),
    **dict.fromkeys(["end", "end_time", "offset_time", "offsets"], "offset"),
    **dict.fromkeys(["length", "dur", "durations"], "duration"),
    **dict.fromkeys(["midi_pitch", "midi_note", "note_number"], "pitch"),
    **dict.fromkeys(["lyrics", "syllable"], "lyric"),
    "dynamics": "dynamic",
}
# Headings that can mean other things too, and so count only where there is no column of that meaning.
OTHER_LYRIC_HEADINGS = (
    "syllables",
    "text",
    "word",
    "words",
    "kana",
    "romaji",
    "pinyin",
    "歌詞",
    "歌词",
    "가사",
    "label",
)
SONIC_VISUALISER_ALIASES = {**ALIASES, "time": "onset", "value": "pitch", "frequency": "pitch"}
UNEDITED_LABEL = "New Point"  # What Sonic Visualiser calls a note that was drawn and never named.

OWN_LAYOUT = Layout(["onset", "pitch"], ALIASES)
# A note layer, which Tony exports without the header TIME,VALUE,DURATION,LEVEL,LABEL.
NOTE_LAYER = Layout(["onset", "pitch", "duration"], SONIC_VISUALISER_ALIASES, True, ["level", "label"])
TRANSCRIPTIONS = Layout(diffsinger.COLUMNS)
UNPITCHED_LAYOUT = Layout(["onset", "duration"], ALIASES)  # A note table whose pitch has a heading that is not known.

LONGEST_TYPICAL_NOTE = 20  # Seconds. A median length above it means milliseconds or ticks.
HIGHEST_SUNG_PITCH = 96  # C7. A median pitch above it means Hz.
LOWEST_SUNG_PITCH = 24  # C1. A second column that lies below it holds times.
MOST_OVERLAP = 2  # A third column above so many times the step between rows is a tracker's confidence, and no length.

log = logging.getLogger(__name__)


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """A table's notes. Only in a DiffSinger transcriptions.csv has `part` anything to choose: a recording."""
    layout = _layout_of(path)
    if layout is TRANSCRIPTIONS:
        scores = diffsinger.read_transcriptions(path, encoding=encoding)
        chosen = choose_part(list(scores), [False] * len(scores), part)
        return Song(list(scores.values())[chosen.index], Tempo(), chosen)
    is_layer = layout is NOTE_LAYER
    required, aliases, headerless, further = NOTE_LAYER if is_layer else OWN_LAYOUT
    table = read_table(path, required, aliases, headerless, MAX_MEGABYTES, encoding, further)
    check_count(len(table))
    onset = table.seconds("onset")
    length_column = "duration" if "duration" in table else "offset"
    duration, pitch = _durations(table, length_column, onset), _pitches(table, is_layer)
    lyric_column = _lyric_column(table)
    lyrics = [text if text != UNEDITED_LABEL else "" for text in table.text(lyric_column)] if lyric_column else []
    # A layer's level is how loudly the note was sung, which a model must predict and not be told.
    not_extra = {"onset", "duration", "offset", "pitch", lyric_column, "level" if is_layer else None}
    extra = _extra_columns(table, [name for name in table.cells if name not in not_extra])
    _name_ignored_columns(table, {"onset", length_column, "pitch", lyric_column or "", *extra})
    return Song(Score(onset, duration, pitch, lyrics, extra), Tempo())


def holds_notes(path: Path) -> bool:
    """Whether a table is one of notes, and not of pitch labels, of metadata or of a whole data set."""
    return _layout_of(path) in (OWN_LAYOUT, NOTE_LAYER, UNPITCHED_LAYOUT)


def _layout_of(path: Path) -> Layout | None:
    opening = read_opening(path)
    for layout in (OWN_LAYOUT, TRANSCRIPTIONS, NOTE_LAYER, UNPITCHED_LAYOUT):
        header = find_header(opening, layout)
        if header and (header.first_rows is None or _are_notes(header.first_rows)):
            return layout
    return None


def _are_notes(rows: np.ndarray) -> bool:
    """Whether bare rows, of shape (rows, 3), can be time, pitch and length. Other tables have three numbers too."""
    time, pitch, length = rows.T
    overlaps = len(time) > 1 and np.median(length) > MOST_OVERLAP * np.median(np.abs(np.diff(time)))
    return bool(pitch.min() >= LOWEST_SUNG_PITCH and np.median(length) <= LONGEST_TYPICAL_NOTE and not overlaps)


def _durations(table: Table, name: str, onset: np.ndarray) -> np.ndarray:
    """Seconds, from the column `name`, which is duration or offset."""
    if name not in table:
        raise InputError("no column is headed duration or offset; add one of them")
    duration = table.seconds(name) - (onset if name == "offset" else 0)
    table.refuse_where(duration < 0, name, "ends the note before it starts; correct it")
    if np.median(duration) > LONGEST_TYPICAL_NOTE and not (table.units[name] and table.units["onset"]):
        raise InputError(
            f"notes last about {np.median(duration):g}, which looks like milliseconds; "
            f"use seconds, or head the columns onset_ms and {name}_ms"
        )
    return duration


def _pitches(table: Table, is_layer: bool) -> np.ndarray:
    """MIDI numbers, from those, from note names or from Hz."""
    pitch, unit = table.numbers("pitch", words=named_pitch), table.units["pitch"]
    if unit not in ("", "midi", "hz"):
        raise InputError(f"pitch is in {unit}; use MIDI numbers, note names or Hz")
    if unit != "midi":
        table.refuse_where(pitch <= 0, "pitch", "cannot be sung; for a rest, delete the row")
    unit = unit or (_unit_of_layer(pitch) if is_layer else "")
    if not unit and np.median(pitch) > HIGHEST_SUNG_PITCH:
        raise InputError("the pitches look like Hz; use MIDI numbers, or head the column pitch_hz (or pitch_midi)")
    return to_pitch(pitch) if unit == "hz" else pitch


def _unit_of_layer(pitch: np.ndarray) -> str:
    """A note layer is in Hz, or in whole MIDI numbers if it was made from a MIDI file."""
    if np.median(pitch) > HIGHEST_SUNG_PITCH:
        return "hz"
    if (pitch == pitch.round()).all():
        return "midi"
    raise InputError("the pitches could be MIDI numbers or a low voice's Hz; head their column pitch_midi or pitch_hz")


def _lyric_column(table: Table) -> str | None:
    if "lyric" in table:
        return "lyric"
    texts = [name for name in OTHER_LYRIC_HEADINGS if name in table and not table.is_numeric(name)]
    return next((name for name in texts if any(table.text(name))), None)


def _extra_columns(table: Table, names: list[str]) -> dict[str, np.ndarray]:
    """Those of the named columns that hold numbers. One that is mostly text is a remark."""
    extra = {}
    for name in names:
        if name == "dynamic":
            extra[name] = _dynamics(table)
        elif table.is_numeric(name):
            extra[name] = table.numbers(name, missing=math.nan)
    return {name: values for name, values in extra.items() if not np.isnan(values).all()}


def _dynamics(table: Table) -> np.ndarray:
    """Steps from mf. As on the page, a mark holds until the next one."""
    levels = table.numbers("dynamic", missing=math.nan, words=_marked_level)
    in_force = math.nan
    for row in np.argsort(table.seconds("onset"), kind="stable"):
        in_force = levels[row] = in_force if math.isnan(levels[row]) else levels[row]
    return levels


def _marked_level(mark: str) -> float:
    mark = unicodedata.normalize("NFKC", mark).lower().rstrip(".")
    if mark not in LEVELS:
        raise ValueError(mark)
    return LEVELS[mark]


def _name_ignored_columns(table: Table, used: set[str]) -> None:
    ignored = [repr(name[:40]) for name in table.cells if name not in used and any(table.text(name))]
    ignored += [f"number {place} (no heading)" for place in table.unheaded]
    if ignored:
        log.warning("%s: ignored the column%s %s.", table.path, "s" * (len(ignored) > 1), ", ".join(ignored))

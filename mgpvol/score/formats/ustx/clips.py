"""A clip, which USTX calls a voice part: a stretch of a track, with its notes and its curves."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats.ustx import yaml_text
from mgpvol.score.formats.ustx.curves import Polyline
from mgpvol.score.formats.ustx.notes import SHORTEST_NOTE, VIBRATO_KEYS, Point, UtauNote, Vibrato
from mgpvol.score.formats.ustx.yaml_tree import Fields, Node, fields, items, text
from mgpvol.score.lyrics.utau import sung_lyrics
from mgpvol.score.song import Note

CURVES = "curves"  # The key of a clip that an export rewrites.
_OLD_SLUR = re.compile(r"^\.\.\.(?=\d*$)")  # What `+` was before version 0.5.


class Clip:
    """It starts at `position` ticks. Its sung `notes` are in quarters from the project's start."""

    def __init__(self, entry: Fields, resolution: int) -> None:
        self.entry = entry
        self.position = entry.number("position", "part", 0)
        self._curves = items(entry.get(CURVES))
        self._written = [fields(note) for note in items(entry.get("notes"))]
        self._lyrics = sung_lyrics([_OLD_SLUR.sub("+", text(note.get("lyric"))) for note in self._written])
        self.notes = []
        for note, lyric in zip(self._written, self._lyrics, strict=True):
            start, end = self._ticks(note)
            if lyric is not None:
                tone = note.number("tone", "note")
                self.notes.append(Note(start / resolution, end / resolution, tone, lyric))

    @cached_property
    def timing(self) -> np.ndarray:
        """(3, notes): the start, end and pitch of its sung notes."""
        return np.array([note[:3] for note in self.notes]).T

    @cached_property
    def utau_notes(self) -> list[UtauNote]:
        """All its notes in order, with their tuning. Breaths are among them, as the next note glides from one."""
        return sorted(map(self._utau_note, self._written), key=lambda note: note.start)

    def utau_notes_in(self, start: float, end: float) -> list[UtauNote]:
        """Those that sound between two ticks."""
        starts, latest_ends = self._edges
        return self.utau_notes[np.searchsorted(latest_ends, start) : np.searchsorted(starts, end, "right")]

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        starts, ends = np.array([(note.start, note.end) for note in self.utau_notes]).T
        return starts, np.maximum.accumulate(ends)

    def curve(self, name: str) -> Polyline:
        """The curve of this name, which has no corners if the clip has none."""
        curve = next((fields(curve) for curve in self._curves if _name(curve) == name), Fields())
        xs, ys = _numbers(curve, "xs"), _numbers(curve, "ys")
        if len(xs) != len(ys):
            raise InputError(f"a {name} curve has {len(xs)} xs and {len(ys)} ys; save the project again from OpenUtau")
        order = np.argsort(xs, kind="stable")
        return Polyline(np.rint(self.position + xs)[order], ys[order])

    def edit(self, source: str, curves: Mapping[str, Polyline]) -> tuple[int, int, str]:
        """The span of the project's `source` to replace, and its replacement, that give the clip these curves."""
        texts = [yaml_text.on_one_line(curve) for curve in self._curves if _name(curve) not in curves]
        for name, (ticks, values) in curves.items():
            xs, ys = np.rint([ticks - self.position, values]).astype(int).tolist()
            texts.append(f"{{xs: {xs}, ys: {ys}, abbr: {name}}}")
        return yaml_text.edit(source, self.entry, f"{CURVES}: [{', '.join(texts)}]")

    def _ticks(self, note: Fields) -> tuple[float, float]:
        start = self.position + note.number("position", "note")
        return start, start + note.number("duration", "note")

    def _utau_note(self, note: Fields) -> UtauNote:
        start, end = self._ticks(note)
        pitch, vibrato = fields(note.get("pitch")), fields(note.get("vibrato"))
        settings = zip(VIBRATO_KEYS, Vibrato(), strict=True)
        return UtauNote(
            start,
            max(end, start + SHORTEST_NOTE),
            note.number("tone", "note"),
            text(note.get("lyric")),
            [_point(fields(point)) for point in items(pitch.get("data"))],
            text(pitch.get("snap_first")).lower() != "false",
            Vibrato(*(vibrato.number(key, "vibrato", usual) for key, usual in settings)),
            note.number("tuning", "note", 0),
        )


def _point(point: Fields) -> Point:
    x, y = (point.number(key, "pitch point", 0) for key in "xy")
    return Point(x, y, text(point.get("shape")) or "io")


def _numbers(curve: Fields, key: str) -> np.ndarray:
    with suppress(ValueError):
        if np.isfinite(values := np.fromiter(map(float, map(text, items(curve.get(key)))), float)).all():
            return values
    raise InputError(f"the {key} of the curve that starts on line {curve.line + 1} are not all numbers; correct them")


def _name(curve: Node) -> str:
    return text(fields(curve).get("abbr"))

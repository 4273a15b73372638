"""A clip, which USTX calls a voice part: a stretch of a track, with its notes and its curves."""

import re
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import yaml

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats.ustx import yaml_tree
from mgpvol.score.formats.ustx.curves import Polyline
from mgpvol.score.formats.ustx.notes import SHORTEST_NOTE, VIBRATO_KEYS, Point, UtauNote, Vibrato
from mgpvol.score.formats.ustx.yaml_tree import fields, items, number, text
from mgpvol.score.lyrics.utau import sung_lyrics
from mgpvol.score.song import Note

_OLD_SLUR = re.compile(r"^\.\.\.(?=\d*$)")  # What `+` was before version 0.5.


class Clip:
    """It starts at `position` ticks. Its sung `notes` are in quarters from the project's start."""

    def __init__(self, node: yaml.Node, resolution: int) -> None:
        self.node = node
        self.position = number(fields(node).get("position"), "part's position", 0)
        self._curves = items(fields(node).get("curves"))
        self._written = [fields(note) for note in items(fields(node).get("notes"))]
        self._lyrics = sung_lyrics([_OLD_SLUR.sub("+", text(note.get("lyric"))) for note in self._written])
        self.notes = []
        for note, lyric in zip(self._written, self._lyrics, strict=True):
            start, end = self._ticks(note)
            if lyric is not None:
                tone = number(note.get("tone"), "note's tone")
                self.notes.append(Note(start / resolution, end / resolution, tone, lyric))

    @cached_property
    def utau_notes(self) -> list[UtauNote]:
        """All its notes in order, with their tuning. Breaths are among them, as the next note glides from one."""
        return sorted(map(self._utau_note, self._written), key=lambda note: note.start)

    def curve(self, name: str) -> Polyline:
        """The curve of this name, which has no corners if the clip has none."""
        curve = next((fields(curve) for curve in self._curves if _name(curve) == name), {})
        xs, ys = ([number(value, "curve point") for value in items(curve.get(key))] for key in ("xs", "ys"))
        if len(xs) != len(ys):
            raise InputError(f"a {name} curve has {len(xs)} xs and {len(ys)} ys; save the project again from OpenUtau")
        order = np.argsort(xs, kind="stable")
        return Polyline(np.rint(self.position + np.array(xs))[order], np.array(ys)[order])

    def edit(self, source: str, curves: Mapping[str, Polyline]) -> tuple[int, int, str]:
        """The span of the project's `source` to replace, and its replacement, that give the clip these curves."""
        texts = [yaml_tree.on_one_line(curve) for curve in self._curves if _name(curve) not in curves]
        for name, (ticks, values) in curves.items():
            xs, ys = np.rint([ticks - self.position, values]).astype(int).tolist()
            texts.append(f"{{xs: {xs}, ys: {ys}, abbr: {name}}}")
        return yaml_tree.edit(source, self.node, "curves", f"[{', '.join(texts)}]")

    def _ticks(self, note: Mapping[str, yaml.Node]) -> tuple[float, float]:
        start = self.position + number(note.get("position"), "note's position")
        return start, start + number(note.get("duration"), "note's duration")

    def _utau_note(self, note: Mapping[str, yaml.Node]) -> UtauNote:
        start, end = self._ticks(note)
        pitch, vibrato = fields(note.get("pitch")), fields(note.get("vibrato"))
        settings = zip(VIBRATO_KEYS, Vibrato(), strict=True)
        return UtauNote(
            start,
            max(end, start + SHORTEST_NOTE),
            number(note.get("tone"), "note's tone"),
            text(note.get("lyric")),
            [_point(fields(point)) for point in items(pitch.get("data"))],
            text(pitch.get("snap_first")).lower() != "false",
            Vibrato(*(number(vibrato.get(key), f"vibrato's {key}", usual) for key, usual in settings)),
            number(note.get("tuning"), "note's tuning", 0),
        )


def _point(point: Mapping[str, yaml.Node]) -> Point:
    x, y = (number(point.get(key), f"pitch point's {key}", 0) for key in "xy")
    return Point(x, y, text(point.get("shape")) or "io")


def _name(curve: yaml.Node) -> str:
    return text(fields(curve).get("abbr"))

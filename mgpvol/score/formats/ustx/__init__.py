"""OpenUtau's USTX. A part is a track, with all the clips (`voice_parts`) on it; dynamics are their `dyn` curves."""

import codecs
import logging
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.formats.ustx import yaml_tree
from mgpvol.score.formats.ustx.new_project import LOUDEST, QUIETEST, TICKS_PER_QUARTER, blank
from mgpvol.score.formats.ustx.yaml_tree import fields, items, number, text
from mgpvol.score.lyrics.utau import sung_lyrics
from mgpvol.score.notes import check_count
from mgpvol.score.song import DEFAULT_BPM, Note, PartName, Song, Tempo, choose_part

__all__ = ["Project", "blank", "open_project", "read"]

MAX_MEGABYTES = 10  # Parsing that much takes several seconds.
FINEST_RESOLUTION = 10**9  # Ticks in a quarter; a finer one could overflow.
STEPS_PER_DB = 10
_OLD_SLUR = re.compile(r"^\.\.\.(?=\d*$)")  # What `+` was before version 0.5.

log = logging.getLogger(__name__)


class _Clip(NamedTuple):
    """A stretch of a track, which starts at `position` ticks. Its notes are in quarters from the project's start."""

    node: yaml.Node
    position: float
    notes: list[Note]

    @property
    def curves(self) -> list[yaml.Node]:
        return items(fields(self.node).get("curves"))


class Project:
    """A USTX project with one of its tracks chosen, whose notes are `song`."""

    def __init__(self, data: bytes, part: PartName = None) -> None:
        self._source, self._part = _text(data), part
        self._has_mark = data.startswith(codecs.BOM_UTF8)
        check_count(self._source.count("tone:"))  # Before the parsing, which takes seconds at that size.
        root = fields(yaml_tree.parse(self._source))
        if "voice_parts" not in root:
            raise InputError("this is not a USTX project, which has voice_parts; save it again from OpenUtau")
        self._resolution = round(number(root.get("resolution"), "resolution", TICKS_PER_QUARTER))
        if not 0 < self._resolution <= FINEST_RESOLUTION:
            raise InputError(f"its resolution is {self._resolution:g}; give the ticks in a quarter, such as 480")
        self._clips = sorted(self._chosen_track(root), key=lambda clip: clip.position)
        self.song = Song.from_notes([note for clip in self._clips for note in clip.notes], self._tempo(root))

    def dynamics(self, times: np.ndarray) -> np.ndarray:
        """The `dyn` curves at `times` in seconds, in dB. Outside its points a curve is 0."""
        ticks, gain_db = self.song.ticks(times, self._resolution), np.zeros(len(times))
        for clip in self._clips:
            for curve in map(fields, filter(_is_dynamics, clip.curves)):
                xs = [number(value, "curve point") for value in items(curve.get("xs"))]
                ys = [number(value, "curve point") for value in items(curve.get("ys"))]
                if xs and len(xs) == len(ys):
                    inside = (ticks >= clip.position + xs[0]) & (ticks <= clip.position + xs[-1])
                    gain_db[inside] = np.interp(ticks[inside] - clip.position, xs, ys) / STEPS_PER_DB
        return gain_db

    def with_dynamics(self, times: np.ndarray, gain_db: np.ndarray) -> bytes:
        """The project with the track's `dyn` curves replaced. Only their own text changes."""
        encoding = "utf-8-sig" if self._has_mark else "utf-8"
        source = yaml_tree.without_aliases(self._source)
        if source != self._source:  # Clips may have shared their curves, and have moved in the text.
            return Project(source.encode(encoding), self._part).with_dynamics(times, gain_db)
        if any(_is_dynamics(curve) for clip in self._clips for curve in clip.curves):
            log.warning("The track already had a dyn curve, which the export replaces.")
        ticks, first_at_tick = np.unique(self.song.ticks(times, self._resolution), return_index=True)
        steps = np.clip(np.rint(STEPS_PER_DB * gain_db[first_at_tick]), QUIETEST, LOUDEST)
        edits = []
        for clip in self._clips:
            curves = [yaml_tree.on_one_line(curve) for curve in clip.curves if not _is_dynamics(curve)]
            curves.append(self._curve_for(clip, ticks, steps))
            edits.append(yaml_tree.edit(source, clip.node, "curves", f"[{', '.join(curves)}]"))
        for start, stop, replacement in sorted(edits, reverse=True):  # From the end, so that places stay true.
            source = source[:start] + replacement + source[stop:]
        return source.encode(encoding)

    def _curve_for(self, clip: _Clip, ticks: np.ndarray, steps: np.ndarray) -> str:
        """The clip's share of the track's curve, as YAML, without the points inside a level stretch."""
        end = max(note.end for note in clip.notes) * self._resolution
        inside = ticks[(ticks > clip.position) & (ticks < end)]
        xs = np.unique(np.rint([clip.position, *inside, end])).astype(int)
        ys = np.rint(np.interp(xs, ticks, steps)).astype(int)
        changes = np.diff(ys) != 0
        is_corner = np.append(True, changes) | np.append(changes, True)
        xs_in_clip = xs[is_corner] - round(clip.position)
        return f"{{xs: {xs_in_clip.tolist()}, ys: {ys[is_corner].tolist()}, abbr: dyn}}"

    def _chosen_track(self, root: dict[str, yaml.Node]) -> list[_Clip]:
        clips_by_track: dict[float, list[_Clip]] = defaultdict(list)
        for clip in map(self._clip, items(root["voice_parts"])):
            if clip.notes:
                clips_by_track[number(fields(clip.node).get("track_no"), "track_no", 0)].append(clip)
        titles = {float(k): text(fields(track).get("track_name")) for k, track in enumerate(items(root.get("tracks")))}
        tracks, names = [], []
        for track_number, clips in sorted(clips_by_track.items()):
            tracks.append(clips)
            names.append(titles.get(track_number) or text(fields(clips[0].node).get("name")))
        has_lyrics = [any(note.lyric for clip in clips for note in clip.notes) for clips in tracks]
        return tracks[choose_part(names, has_lyrics, self._part)]

    def _clip(self, node: yaml.Node) -> _Clip:
        position = number(fields(node).get("position"), "part's position", 0)
        written = [fields(note) for note in items(fields(node).get("notes"))]
        lyrics = sung_lyrics([_OLD_SLUR.sub("+", text(note.get("lyric"))) for note in written])
        notes = []
        for note, lyric in zip(written, lyrics, strict=True):
            start = position + number(note.get("position"), "note's position")
            end = start + number(note.get("duration"), "note's duration")
            if lyric is not None:
                tone = number(note.get("tone"), "note's tone")
                notes.append(Note(start / self._resolution, end / self._resolution, tone, lyric))
        return _Clip(node, position, notes)

    def _tempo(self, root: dict[str, yaml.Node]) -> Tempo:
        changes = [(0.0, number(root.get("bpm"), "bpm", DEFAULT_BPM))]
        for change in map(fields, items(root.get("tempos"))):
            quarter = number(change.get("position"), "tempo's position") / self._resolution
            changes.append((quarter, number(change.get("bpm"), "bpm")))
        return Tempo(changes)


def open_project(path: Path, part: PartName, encoding: str | None) -> Project:
    """The file, ready to be read or amended. The format prescribes UTF-8, so `encoding` has nothing to settle."""
    return Project(read_bytes(path, MAX_MEGABYTES), part)


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The wanted track, or else the only one with lyrics."""
    return open_project(path, part, encoding).song


def _text(data: bytes) -> str:
    try:
        return decode(data, "utf-8")
    except InputError:
        raise InputError("its text is not in UTF-8, as OpenUtau needs; save it again as UTF-8") from None


def _is_dynamics(curve: yaml.Node) -> bool:
    return text(fields(curve).get("abbr")) == "dyn"

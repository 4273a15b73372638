"""OpenUtau's USTX. A part is a track, with all the clips on it. Dynamics are their `dyn` curves, and pitch `pitd`."""

import codecs
from collections import defaultdict
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode_utf8, read_bytes
from mgpvol.score.bars import COMMON_TIME, Bars
from mgpvol.score.expression import Amendment, Expression
from mgpvol.score.formats.ustx import yaml_text
from mgpvol.score.formats.ustx.clips import CURVES, Clip
from mgpvol.score.formats.ustx.new_project import TICKS_PER_QUARTER, blank
from mgpvol.score.formats.ustx.notes import Timeline
from mgpvol.score.formats.ustx.track import Track
from mgpvol.score.formats.ustx.yaml_tree import Fields, Tree, fields, items, text
from mgpvol.score.notes import check_count
from mgpvol.score.song import DEFAULT_BPM, ChosenPart, PartName, Song, Tempo, choose_part

__all__ = ["Project", "blank", "read"]

MAX_MEGABYTES = 50  # Room for 50,000 notes with the curves that we write.
FINEST_RESOLUTION = 10**9  # Ticks in a quarter; a finer one could overflow.


class Project:
    """A USTX project with one of its tracks chosen, whose notes are `song`.

    The format prescribes UTF-8, so `encoding` has nothing to settle.
    """

    def __init__(self, data: bytes, part: PartName = None, encoding: str | None = None) -> None:
        self._source, self._part = decode_utf8(data, "OpenUtau"), part
        self._has_mark = data.startswith(codecs.BOM_UTF8)
        check_count(self._source.count("tone:"))  # Before the parsing, which takes seconds at that size.
        tree = Tree(self._source, editable=CURVES)
        root, self._has_aliases = tree.root, tree.has_aliases
        if "voice_parts" not in root:
            raise InputError("this is not a USTX project, which has voice_parts; save it again from OpenUtau")
        resolution = round(root.number("resolution", default=TICKS_PER_QUARTER))
        if not 0 < resolution <= FINEST_RESOLUTION:
            raise InputError(f"its resolution is {resolution:g}; give the ticks in a quarter, such as 480")
        clips, chosen = _chosen_track(root, resolution, part)
        timeline = Timeline(_tempo(root, resolution), resolution)
        notes = [note for clip in clips for note in clip.notes]
        self.song = Song.from_notes(notes, timeline.tempo, chosen, _bars(root))
        self._track = Track(clips, timeline, self.song)

    def dynamics(self, times: np.ndarray, controller: int | None = None) -> np.ndarray:
        """The gain in dB at `times` in seconds. Only MIDI has a `controller`."""
        return self._track.dynamics(times)

    def pitch(self, times: np.ndarray) -> np.ndarray:
        """The MIDI pitch that sounds at `times` in seconds, and NaN in rests."""
        return self._track.pitch(times)

    def amended(self, expression: Expression, how: Amendment) -> bytes:
        """The project with the expression in the track's curves. No other text changes."""
        encoding = "utf-8-sig" if self._has_mark else "utf-8"
        source = self._source
        if self._has_aliases:  # Clips may share their curves.
            return Project(yaml_text.without_aliases(source).encode(encoding), self._part).amended(expression, how)
        edits = [clip.edit(source, own) for clip, own in self._track.curves(expression, how).items()]
        for start, stop, replacement in sorted(edits, reverse=True):  # From the end, so that places stay true.
            source = source[:start] + replacement + source[stop:]
        return source.encode(encoding)


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The wanted track, or else the only one with lyrics."""
    return Project(read_bytes(path, MAX_MEGABYTES), part).song


def _chosen_track(root: Fields, resolution: int, part: PartName) -> tuple[list[Clip], ChosenPart]:
    """The track's clips in order, and its place among the others."""
    clips_by_track: dict[float, list[Clip]] = defaultdict(list)
    for node in items(root["voice_parts"]):
        if (clip := Clip(fields(node), resolution)).notes:
            clips_by_track[clip.entry.number("track_no", "part", 0)].append(clip)
    titles = {float(k): text(fields(track).get("track_name")) for k, track in enumerate(items(root.get("tracks")))}
    tracks, names = [], []
    for track_number, clips in sorted(clips_by_track.items()):
        tracks.append(clips)
        names.append(titles.get(track_number) or text(clips[0].entry.get("name")))
    has_lyrics = [any(note.lyric for clip in clips for note in clip.notes) for clips in tracks]
    chosen = choose_part(names, has_lyrics, part)
    return sorted(tracks[chosen.index], key=lambda clip: clip.position), chosen


def _tempo(root: Fields, resolution: int) -> Tempo:
    changes = [(0.0, root.number("bpm", default=DEFAULT_BPM))]
    for change in map(fields, items(root.get("tempos"))):
        quarter = change.number("position", "tempo") / resolution
        changes.append((quarter, change.number("bpm", "tempo")))
    return Tempo(changes)


def _bars(root: Fields) -> Bars:
    lengths = []
    for signature in [root, *map(fields, items(root.get("time_signatures")))]:  # Before 0.6, the root had the only one.
        beats, unit = (signature.number(key, "time signature", COMMON_TIME) for key in ("beat_per_bar", "beat_unit"))
        lengths.append((signature.number("bar_position", "time signature", 0), COMMON_TIME * beats / max(unit, 1)))
    return Bars.changing_at_bars(lengths)

"""OpenUtau's USTX. A part is a track, with all the clips (`voice_parts`) on it; dynamics are their `dyn` curves."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.formats import yaml_tree
from mgpvol.score.formats.yaml_tree import fields, items, number, text
from mgpvol.score.lyrics import utau_lyric
from mgpvol.score.notes import check_count
from mgpvol.score.song import DEFAULT_BPM, Note, PartName, Song, Tempo, choose_part

MAX_MEGABYTES = 10
TICKS_PER_QUARTER = 480
QUIETEST, LOUDEST = -239, 120  # Tenths of a dB. One step lower mutes.

log = logging.getLogger(__name__)


class _Clip(NamedTuple):
    node: yaml.Node
    position: float  # Ticks.
    notes: list[Note]

    @property
    def curves(self) -> list[yaml.Node]:
        return items(fields(self.node).get("curves"))


class _Project:
    """A project with one of its tracks chosen."""

    def __init__(self, source: str, wanted: PartName) -> None:
        check_count(source.count("tone:"))  # Before the parsing, which takes seconds at that size.
        root = fields(yaml_tree.parse(source))
        if "voice_parts" not in root:
            raise InputError("this is not a USTX project, which has voice_parts; save it again from OpenUtau")
        self.ticks = round(number(root.get("resolution"), "resolution", TICKS_PER_QUARTER))
        if not 0 < self.ticks <= 10**9:
            raise InputError(f"its resolution is {self.ticks:g}; give the ticks in a quarter, such as 480")
        tracks: dict[float, list[_Clip]] = defaultdict(list)
        for node in items(root["voice_parts"]):
            if (clip := self._clip(node)).notes:
                tracks[number(fields(node).get("track_no"), "track_no", 0)].append(clip)
        titles = {float(k): text(fields(track).get("track_name")) for k, track in enumerate(items(root.get("tracks")))}
        order = sorted(tracks)
        names = [titles.get(k) or text(fields(tracks[k][0].node).get("name")) for k in order]
        sung = [any(note.lyric for clip in tracks[k] for note in clip.notes) for k in order]
        self.clips = sorted(tracks[order[choose_part(names, sung, wanted)]], key=lambda clip: clip.position)
        changes = [(0.0, number(root.get("bpm"), "bpm", DEFAULT_BPM))] + [
            (number(change.get("position"), "tempo's position") / self.ticks, number(change.get("bpm"), "bpm"))
            for change in map(fields, items(root.get("tempos")))
        ]
        self.song = Song.from_notes([note for clip in self.clips for note in clip.notes], Tempo(changes))

    def _clip(self, node: yaml.Node) -> _Clip:
        position, notes = number(fields(node).get("position"), "part's position", 0), []
        for note in map(fields, items(fields(node).get("notes"))):
            start = position + number(note.get("position"), "note's position")
            end = start + number(note.get("duration"), "note's duration")
            if (lyric := utau_lyric(text(note.get("lyric")))) is not None:
                notes.append(Note(start / self.ticks, end / self.ticks, number(note.get("tone"), "note's tone"), lyric))
        return _Clip(node, position, notes)


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    return _Project(decode(original(path)), part).song


def read_dynamics(path: Path, part: PartName, times: np.ndarray) -> np.ndarray:
    """The `dyn` curves at `times`, in dB."""
    project = _Project(decode(original(path)), part)
    ticks, gain_db = project.song.ticks(times, project.ticks), np.zeros(len(times))
    for clip in project.clips:
        for curve in map(fields, filter(_is_dynamics, clip.curves)):
            xs, ys = ([number(value, "curve point") for value in items(curve.get(axis))] for axis in ("xs", "ys"))
            if xs and len(xs) == len(ys):
                inside = (ticks >= clip.position + xs[0]) & (ticks <= clip.position + xs[-1])
                gain_db[inside] = np.interp(ticks[inside] - clip.position, xs, ys) / 10
    return gain_db


def original(path: Path) -> bytes:
    return read_bytes(path, MAX_MEGABYTES)


def blank(song: Song) -> bytes:
    """A project of the song's tempo, notes and lyrics. OpenUtau sings "a" on a note that has none."""
    score = song.score
    starts, ends = (song.ticks(times, TICKS_PER_QUARTER).tolist() for times in (score.onset, score.offset))
    notes = [
        {
            "position": start,
            "duration": end - start,
            "tone": round(pitch),
            "lyric": _Lyric(lyric or "a"),
            "pitch": {"data": [{"x": x, "y": 0, "shape": "io"} for x in (-40, 40)], "snap_first": True},
            "vibrato": {"length": 0, "period": 175, "depth": 25, "in": 10, "out": 10, "shift": 0, "drift": 0},
        }
        for start, end, pitch, lyric in zip(starts, ends, score.pitch.tolist(), score.lyric, strict=True)
    ]
    dynamics = {"name": "dynamics (curve)", "abbr": "dyn", "type": "Curve", "min": QUIETEST - 1, "max": LOUDEST}
    project = {
        "name": "Voice",
        "ustx_version": "0.6",  # OpenUtau looks for this key in the first ten lines.
        "resolution": TICKS_PER_QUARTER,
        "bpm": song.tempo.changes[0][1],
        "time_signatures": [{"bar_position": 0, "beat_per_bar": 4, "beat_unit": 4}],
        "tempos": [{"position": round(at * TICKS_PER_QUARTER), "bpm": bpm} for at, bpm in song.tempo.changes],
        "expressions": {"dyn": {**dynamics, "default_value": 0, "is_flag": False}},
        "tracks": [{"phonemizer": "OpenUtau.Core.DefaultPhonemizer", "track_name": "Voice"}],
        "voice_parts": [{"name": "Voice", "track_no": 0, "position": 0, "notes": notes, "curves": []}],
        "wave_parts": [],
    }
    return yaml.dump(project, Dumper=_Dumper, sort_keys=False, allow_unicode=True, encoding="utf-8")


def with_dynamics(data: bytes, part: PartName, times: np.ndarray, gain_db: np.ndarray) -> bytes:
    """The project with the track's `dyn` curves replaced. Only their own text changes."""
    source = yaml_tree.without_aliases(decode(data))
    project = _Project(source, part)
    ticks, first = np.unique(project.song.ticks(times, project.ticks), return_index=True)
    tenths = np.clip(np.rint(10 * gain_db[first]), QUIETEST, LOUDEST)
    edits = []
    for clip in project.clips:
        end = max(note.end for note in clip.notes) * project.ticks
        xs = np.unique(np.rint(np.clip(np.r_[clip.position, ticks, end], clip.position, end)))
        curve = _curve(xs - round(clip.position), np.rint(np.interp(xs, ticks, tenths)))
        others = [yaml_tree.on_one_line(node) for node in clip.curves if not _is_dynamics(node)]
        edits.append(yaml_tree.edit(source, clip.node, "curves", f"[{', '.join([*others, curve])}]"))
    if any(_is_dynamics(node) for clip in project.clips for node in clip.curves):
        log.warning("The track already had a dyn curve, which the export replaces.")
    for start, stop, replacement in sorted(edits, reverse=True):
        source = source[:start] + replacement + source[stop:]
    return source.encode("utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8")


def _is_dynamics(curve: yaml.Node) -> bool:
    return text(fields(curve).get("abbr")) == "dyn"


def _curve(xs: np.ndarray, ys: np.ndarray) -> str:
    corner = np.diff(ys, prepend=np.nan).astype(bool) | np.diff(ys, append=np.nan).astype(bool)
    return f"{{xs: {xs[corner].astype(int).tolist()}, ys: {ys[corner].astype(int).tolist()}, abbr: dyn}}"


class _Lyric(str):
    """Always quoted, because YAML's dialects disagree on which bare words are text."""


class _Dumper(yaml.CSafeDumper):
    pass


_Dumper.add_representer(_Lyric, lambda dumper, lyric: dumper.represent_scalar("tag:yaml.org,2002:str", str(lyric), '"'))

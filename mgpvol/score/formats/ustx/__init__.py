"""OpenUtau's USTX. A part is a track, with all the clips on it. Dynamics are their `dyn` curves, and pitch `pitd`."""

import codecs
import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.bars import COMMON_TIME, Bars
from mgpvol.score.expression import Amendment, Expression, Span, Tuning, report_kept, within_range, written_pitch
from mgpvol.score.formats.ustx import yaml_text
from mgpvol.score.formats.ustx.clips import CURVES, Clip
from mgpvol.score.formats.ustx.curves import Polyline
from mgpvol.score.formats.ustx.new_project import FURTHEST_CENTS, LOUDEST, QUIETEST, TICKS_PER_QUARTER, blank
from mgpvol.score.formats.ustx.notes import Timeline, UtauNote, own_pitch, shaped_ticks
from mgpvol.score.formats.ustx.yaml_tree import Fields, Tree, fields, items, text
from mgpvol.score.notes import check_count
from mgpvol.score.song import DEFAULT_BPM, ChosenPart, PartName, Song, Tempo, choose_part
from mgpvol.score.stretches import between, stretches

__all__ = ["Project", "blank", "read"]

MAX_MEGABYTES = 50  # Room for 50,000 notes with the curves that we write.
FINEST_RESOLUTION = 10**9  # Ticks in a quarter; a finer one could overflow.
DYNAMICS, PITCH = "dyn", "pitd"
STEPS_PER_DB = 10
DYNAMICS_TOLERANCE, PITCH_TOLERANCE = 0.55, 2.0  # In each curve's own steps. Rounding alone costs 0.5.
MARGIN = 1.0  # Seconds by which a curve outlasts its clip's notes: more than any consonant starts before them.
PITCH_STEP = 0.001  # Seconds. The quickest glide that OpenUtau offers takes two of these, and has to be undone.

log = logging.getLogger(__name__)


class Project:
    """A USTX project with one of its tracks chosen, whose notes are `song`.

    The format prescribes UTF-8, so `encoding` has nothing to settle.
    """

    def __init__(self, data: bytes, part: PartName = None, encoding: str | None = None) -> None:
        self._source, self._part = _text(data), part
        self._has_mark = data.startswith(codecs.BOM_UTF8)
        check_count(self._source.count("tone:"))  # Before the parsing, which takes seconds at that size.
        tree = Tree(self._source, editable=CURVES)
        root, self._has_aliases = tree.root, tree.has_aliases
        if "voice_parts" not in root:
            raise InputError("this is not a USTX project, which has voice_parts; save it again from OpenUtau")
        resolution = round(root.number("resolution", default=TICKS_PER_QUARTER))
        if not 0 < resolution <= FINEST_RESOLUTION:
            raise InputError(f"its resolution is {resolution:g}; give the ticks in a quarter, such as 480")
        self._clips, chosen = _chosen_track(root, resolution, part)
        self._timeline = Timeline(_tempo(root, resolution), resolution)
        notes = [note for clip in self._clips for note in clip.notes]
        self.song = Song.from_notes(notes, self._timeline.tempo, chosen, _bars(root))

    def dynamics(self, times: np.ndarray, controller: int | None = None) -> np.ndarray:
        """The `dyn` curves at `times` in seconds, in dB. Each clip's holds from the middle of the rest before it."""
        ticks, steps, ended = self._timeline.ticks(times), np.zeros(len(times)), -np.inf
        for clip in self._clips:
            start, end = self._extent(clip)
            own = ticks >= min((ended + start) / 2, start)
            steps[own], ended = clip.curve(DYNAMICS).at(ticks[own]), end
        return steps / STEPS_PER_DB

    def pitch(self, times: np.ndarray) -> np.ndarray:
        """The MIDI pitch that OpenUtau sings at `times` in seconds, which are in order. It is NaN in rests."""
        ticks, pitch = self._timeline.ticks(times), np.full(len(times), np.nan)
        for clip in self._clips:
            pitch = np.fmax(pitch, self._own_pitch(clip, clip.utau_notes, ticks) + clip.curve(PITCH).at(ticks) / 100)
        return pitch

    def amended(self, expression: Expression, how: Amendment) -> bytes:
        """The project with the expression in the track's curves. No other text changes."""
        encoding = "utf-8-sig" if self._has_mark else "utf-8"
        source = self._source
        if self._has_aliases:  # Clips may share their curves.
            return Project(yaml_text.without_aliases(source).encode(encoding), self._part).amended(expression, how)
        curves: dict[Clip, dict[str, Polyline]] = defaultdict(dict)
        if expression.gain_db is not None:
            for clip, curve in self._dynamics_curves(expression, how).items():
                curves[clip][DYNAMICS] = curve
        if expression.pitch is not None:
            for clip, curve in self._pitch_curves(expression, how).items():
                curves[clip][PITCH] = curve
        edits = [clip.edit(source, own) for clip, own in curves.items()]
        for start, stop, replacement in sorted(edits, reverse=True):  # From the end, so that places stay true.
            source = source[:start] + replacement + source[stop:]
        return source.encode(encoding)

    def _dynamics_curves(self, expression: Expression, how: Amendment) -> dict[Clip, Polyline]:
        """The new curve of each clip that gets one."""
        edges = self._timeline.ticks(how.edges)
        frames = np.unique(np.r_[self._timeline.ticks(expression.times), edges - 1, edges, edges + 1])
        curves, replaces = {}, False
        for clip in self._clips:
            old, ends = clip.curve(DYNAMICS), self._with_margins(clip)
            ticks = np.unique(np.r_[ends, frames[between(frames, *ends)], old.turns()])
            times, drawn = self._timeline.seconds(ticks), old.at(ticks)
            covered = how.covers(times, self.song.score)
            if covered[between(ticks, *self._extent(clip))].any() or covered.all():
                steps = how.blend(times, drawn, STEPS_PER_DB * expression.gain_at(times), covered)
                steps = np.where(covered, np.clip(steps, QUIETEST, LOUDEST), drawn)
                curves[clip] = old.amended(ticks, steps, covered, DYNAMICS_TOLERANCE)
                replaces |= drawn[covered].any() and not how.add
        if replaces:
            log.warning("%s: Replaced its dyn curve. --add (add=True) adds to it.", self.song.part.name)
        return curves

    def _pitch_curves(self, expression: Expression, how: Amendment) -> dict[Clip, Polyline]:
        """The new curve of each clip that gets one. It undoes the notes' own glides, so that they need not change."""
        curves, kept = {}, np.zeros(len(self.song.score), bool)
        all_stretches = list(stretches(self.song.score))
        cuts = self._timeline.ticks(np.array([stretch.start for stretch in all_stretches[1:]]))
        for clip in self._clips:
            old, pieces, is_sung = clip.curve(PITCH), [], False
            for stretch in all_stretches[self._reaching(clip, old, cuts)]:
                if not len(ticks := self._pitch_ticks(clip, old, stretch.reach)):
                    continue
                tuning = self._tuning(clip, old, ticks)
                cents, covered, kept_here = how.tuned(expression, self.song.score, tuning)
                kept |= kept_here
                # It ends on the next one's first tick, so that a piece sees both sides of every edge.
                first, last = np.searchsorted(ticks, self._timeline.ticks(np.array([stretch.start, stretch.end])))
                own = slice(first, last + 1)
                is_sung |= covered[own][np.isfinite(tuning.own[own])].any()
                cents[covered] = within_range(cents[covered], FURTHEST_CENTS, "Lower --glides.")
                pieces.append(old.amended(ticks[own], cents[own], covered[own], PITCH_TOLERANCE))
            if is_sung:
                curves[clip] = Polyline.joined(pieces)
        report_kept(kept, self.song.part.name)
        return curves

    def _reaching(self, clip: Clip, old: Polyline, cuts: np.ndarray) -> slice:
        """Which of the stretches between these ticks hold some of the clip, or of its old curve."""
        ticks = np.r_[self._with_margins(clip), old.turns()]
        first, last = np.searchsorted(cuts, [ticks.min(), ticks.max()], "right")
        return slice(first, last + 1)

    def _pitch_ticks(self, clip: Clip, old: Polyline, reach: Span) -> np.ndarray:
        """Those at which the clip's pitch curve may have a corner, between two times in seconds."""
        start, end = np.clip(self._timeline.seconds(self._with_margins(clip)), *reach)
        first, last = self._timeline.ticks(np.array(reach))
        edges = [tick + side for note in clip.utau_notes_in(first, last) for tick in note[:2] for side in (-1, 0)]
        steps = np.arange(math.ceil(start / PITCH_STEP), math.ceil(end / PITCH_STEP)) * PITCH_STEP
        ticks = np.unique(np.rint(np.r_[self._timeline.ticks(steps), edges, old.turns()]))
        return ticks[between(ticks, first, last)]

    def _tuning(self, clip: Clip, old: Polyline, ticks: np.ndarray) -> Tuning:
        notes = clip.utau_notes_in(ticks[0], ticks[-1])
        own, shaped = self._own_pitch(clip, notes, ticks), shaped_ticks(notes, ticks, self._timeline)
        return Tuning(self._timeline.seconds(ticks), own, old.at(ticks), shaped)

    def _own_pitch(self, clip: Clip, notes: Sequence[UtauNote], ticks: np.ndarray) -> np.ndarray:
        """NaN but for the notes that are in the song: no breath, and none that another clip sings over."""
        starts, ends = self._sung_ticks(clip)
        begun, ended = np.searchsorted(starts, ticks, "right"), np.searchsorted(ends, ticks, "right")
        return np.where(begun > ended, own_pitch(notes, ticks, self._timeline), np.nan)

    def _sung_ticks(self, clip: Clip) -> np.ndarray:
        """(2, notes): the ticks at which those of its notes that are in the song start, and end, each in order."""
        start, end, pitch = clip.timing
        middles = self._timeline.tempo.seconds((start + end) / 2)
        is_sung = (pitch == written_pitch(self.song.score, middles)) & (end > start)
        return np.sort(np.rint(np.array([start, end])[:, is_sung] * self._timeline.resolution))

    def _extent(self, clip: Clip) -> np.ndarray:
        """The ticks at which its singing starts and ends."""
        start, end, _ = clip.timing
        return np.rint(np.array([start.min(), end.max()]) * self._timeline.resolution)

    def _with_margins(self, clip: Clip) -> np.ndarray:
        return self._timeline.ticks(self._timeline.seconds(self._extent(clip)) + np.array([-MARGIN, MARGIN]))


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The wanted track, or else the only one with lyrics."""
    return Project(read_bytes(path, MAX_MEGABYTES), part).song


def _text(data: bytes) -> str:
    try:
        return decode(data, "utf-8")
    except InputError:
        raise InputError("its text is not in UTF-8, as OpenUtau needs; save it again as UTF-8") from None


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

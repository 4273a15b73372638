"""The clips of one track: what they sing, and the curves that make them sing an expression."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgpvol.score.expression import Amendment, Expression, Span, Tuning, report_kept, within_range, written_pitch
from mgpvol.score.formats.ustx.clips import Clip
from mgpvol.score.formats.ustx.curves import Polyline
from mgpvol.score.formats.ustx.new_project import FURTHEST_CENTS, LOUDEST, QUIETEST
from mgpvol.score.formats.ustx.notes import Timeline, UtauNote, own_pitch, shaped_ticks
from mgpvol.score.song import Song
from mgpvol.score.stretches import between, stretches

DYNAMICS, PITCH = "dyn", "pitd"
STEPS_PER_DB = 10
DYNAMICS_TOLERANCE, PITCH_TOLERANCE = 0.55, 2.0  # In each curve's own steps. Rounding alone costs 0.5.
MARGIN = 1.0  # Seconds by which a curve outlasts its clip's notes: more than any consonant starts before them.
PITCH_STEP = 0.001  # Seconds. The quickest glide that OpenUtau offers takes two of these, and has to be undone.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Track:
    """Its `clips` in order, whose notes make up the `song`."""

    clips: Sequence[Clip]
    timeline: Timeline
    song: Song

    def dynamics(self, times: np.ndarray) -> np.ndarray:
        """The `dyn` curves at `times` in seconds, in dB. Each clip's holds from the middle of the rest before it."""
        ticks, steps, ended = self.timeline.ticks(times), np.zeros(len(times)), -np.inf
        for clip in self.clips:
            start, end = self._extent(clip)
            own = ticks >= min((ended + start) / 2, start)
            steps[own], ended = clip.curve(DYNAMICS).at(ticks[own]), end
        return steps / STEPS_PER_DB

    def pitch(self, times: np.ndarray) -> np.ndarray:
        """The MIDI pitch that OpenUtau sings at `times` in seconds, which are in order. It is NaN in rests."""
        ticks, pitch = self.timeline.ticks(times), np.full(len(times), np.nan)
        for clip in self.clips:
            pitch = np.fmax(pitch, self._own_pitch(clip, clip.utau_notes, ticks) + clip.curve(PITCH).at(ticks) / 100)
        return pitch

    def curves(self, expression: Expression, how: Amendment) -> dict[Clip, dict[str, Polyline]]:
        """For each clip that changes, its new curves by name."""
        curves: dict[Clip, dict[str, Polyline]] = defaultdict(dict)
        if expression.gain_db is not None:
            for clip, curve in self._dynamics_curves(expression, how).items():
                curves[clip][DYNAMICS] = curve
        if expression.pitch is not None:
            for clip, curve in self._pitch_curves(expression, how).items():
                curves[clip][PITCH] = curve
        return curves

    def _dynamics_curves(self, expression: Expression, how: Amendment) -> dict[Clip, Polyline]:
        """The new curve of each clip that gets one."""
        edges = self.timeline.ticks(how.edges)
        frames = np.unique(np.r_[self.timeline.ticks(expression.times), edges - 1, edges, edges + 1])
        curves, replaces = {}, False
        for clip in self.clips:
            old, ends = clip.curve(DYNAMICS), self._with_margins(clip)
            ticks = np.unique(np.r_[ends, frames[between(frames, *ends)], old.turns()])
            times, drawn = self.timeline.seconds(ticks), old.at(ticks)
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
        cuts = self.timeline.ticks(np.array([stretch.start for stretch in all_stretches[1:]]))
        for clip in self.clips:
            old, pieces, is_sung = clip.curve(PITCH), [], False
            for stretch in all_stretches[self._reaching(clip, old, cuts)]:
                if not len(ticks := self._pitch_ticks(clip, old, stretch.reach)):
                    continue
                tuning = self._tuning(clip, old, ticks)
                cents, covered, kept_here = how.tuned(expression, self.song.score, tuning)
                kept |= kept_here
                # It ends on the next one's first tick, so that a piece sees both sides of every edge.
                first, last = np.searchsorted(ticks, self.timeline.ticks(np.array([stretch.start, stretch.end])))
                own = slice(first, last + 1)
                is_sung |= bool(covered[own][np.isfinite(tuning.own[own])].any())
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
        start, end = np.clip(self.timeline.seconds(self._with_margins(clip)), *reach)
        first, last = self.timeline.ticks(np.array(reach))
        edges = [tick + side for note in clip.utau_notes_in(first, last) for tick in note[:2] for side in (-1, 0)]
        steps = np.arange(math.ceil(start / PITCH_STEP), math.ceil(end / PITCH_STEP)) * PITCH_STEP
        ticks = np.unique(np.rint(np.r_[self.timeline.ticks(steps), edges, old.turns()]))
        return ticks[between(ticks, first, last)]

    def _tuning(self, clip: Clip, old: Polyline, ticks: np.ndarray) -> Tuning:
        notes = clip.utau_notes_in(ticks[0], ticks[-1])
        own, shaped = self._own_pitch(clip, notes, ticks), shaped_ticks(notes, ticks, self.timeline)
        return Tuning(self.timeline.seconds(ticks), own, old.at(ticks), shaped)

    def _own_pitch(self, clip: Clip, notes: Sequence[UtauNote], ticks: np.ndarray) -> np.ndarray:
        """NaN but for the notes that are in the song: no breath, and none that another clip sings over."""
        starts, ends = self._sung_ticks(clip)
        begun, ended = np.searchsorted(starts, ticks, "right"), np.searchsorted(ends, ticks, "right")
        return np.where(begun > ended, own_pitch(notes, ticks, self.timeline), np.nan)

    def _sung_ticks(self, clip: Clip) -> np.ndarray:
        """(2, notes): the ticks at which those of its notes that are in the song start, and end, each in order."""
        start, end, pitch = clip.timing
        middles = self.timeline.tempo.seconds((start + end) / 2)
        is_sung = (pitch == written_pitch(self.song.score, middles)) & (end > start)
        return np.sort(np.rint(np.array([start, end])[:, is_sung] * self.timeline.resolution))

    def _extent(self, clip: Clip) -> np.ndarray:
        """The ticks at which its singing starts and ends."""
        start, end, _ = clip.timing
        return np.rint(np.array([start.min(), end.max()]) * self.timeline.resolution)

    def _with_margins(self, clip: Clip) -> np.ndarray:
        return self.timeline.ticks(self.timeline.seconds(self._extent(clip)) + np.array([-MARGIN, MARGIN]))

"""The channel on which a part plays, into which an expression is written."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mgpvol.score.expression import Amendment, Expression, Tuning, report_kept, within_range, written_pitch
from mgpvol.score.formats.midi import controls
from mgpvol.score.formats.midi.events import CONTROLLER, NOTE_ON, PITCH_BEND, channel_events, in_order
from mgpvol.score.formats.midi.parts import Part
from mgpvol.score.song import Song
from mgpvol.score.stretches import Stretch, between, stretches

BEND_STEP = 4.0  # Cents between one event and the next, so that the pitch is never off by more than half of it.
BEND_INTERVAL = 0.0005  # Seconds between the places where an event may be: a tick of the files that we make.
_ON_THE_TICK = 1e-6  # Ticks. A time that rounding leaves this short of a tick has reached it.

log = logging.getLogger(__name__)


class _Bends(NamedTuple):
    """A curve of `cents` at `ticks`, which is new where it is `covered`, and the ticks whose old bends are `gone`."""

    ticks: np.ndarray
    cents: np.ndarray
    covered: np.ndarray
    gone: np.ndarray

    def events(self, channel: int, semitones: int) -> np.ndarray:
        """The new bends, for a range of so many semitones."""
        cents = within_range(self.cents, 100 * semitones, "Raise --bend-range.")
        changes = controls.is_change(cents, self.covered)
        low, high = controls.bend_bytes(cents[changes] / 100 / semitones)
        return channel_events(self.ticks[changes], PITCH_BEND, channel, low, high)


@dataclass(frozen=True, eq=False)
class Channel:
    """A file's `tracks`, of which those in `controlling` hold the controls of the `part` whose notes are `song`."""

    tracks: Sequence[np.ndarray]
    controlling: Sequence[int]
    part: Part
    song: Song
    ticks_per_quarter: float

    @property
    def events(self) -> np.ndarray:
        """Its events, in order."""
        return in_order(*(self.tracks[k][self._is_own(self.tracks[k])] for k in self.controlling))

    def dynamics(self, times: np.ndarray, controller: int) -> np.ndarray:
        """The controller at `times` in seconds, in dB below its full value."""
        steps = controls.controller_steps(self.events, controller)
        return controls.to_decibels(steps.at(self.song.ticks(times, self.ticks_per_quarter)))

    def pitch(self, times: np.ndarray) -> np.ndarray:
        """The MIDI pitch that sounds at `times` in seconds, and NaN in rests."""
        return written_pitch(self.song.score, times) + controls.bend_steps(self.events).at(self._reached(times)) / 100

    def with_dynamics(self, expression: Expression, how: Amendment) -> Channel:
        """A controller only attenuates, so the expression's peak becomes its highest value.

        A range must not sink below the notes around it. If the controller has no events, they get the expression's
        median, and a curve that is added to it is lowered no more than it has to be.
        """
        score, old = self.song.score, controls.controller_steps(self.events, how.controller)
        frames = np.maximum(self.song.ticks(expression.times, self.ticks_per_quarter), 0)
        start, edges = self._reached(score.onset[0]), self._reached(how.edges)
        ticks = np.unique(np.r_[frames, old.ticks[1:], start, edges, edges + 1])
        times, is_range = self._seconds(ticks), not how.notes(score).all()
        written = covered = how.covers(times, score)
        old_db, gain_db = controls.to_decibels(old.at(ticks)), expression.gain_at(times)
        excess_db = expression.gain_at(expression.times).max()
        if is_range and len(old.ticks) == 1:
            old_db, written = old_db - excess_db, covered | (ticks >= start)
        if is_range and how.add:
            excess_db = (old_db + gain_db)[covered].max(initial=0)
        gain_db = how.blend(times, old_db, gain_db - excess_db, covered)
        values = np.where(written, controls.from_decibels(gain_db), old.at(ticks))
        changes = controls.is_change(values, written)
        new = channel_events(ticks[changes], CONTROLLER, self.part.channel, how.controller, values[changes])
        if np.isin(old.ticks, ticks[covered]).any() and not how.add:
            log.warning("%s: Replaced its controller %d. --add (add=True) adds to it.", self.part.name, how.controller)
        return self._without(lambda track: controls.is_controller(track, how.controller), ticks[covered])._with(new)

    def with_pitch(self, expression: Expression, how: Amendment) -> Channel:
        """The bend's range is set too, and the bends that are kept are scaled to it."""
        bends = self._bends(expression, how)
        if not bends.covered.any():
            return self
        semitones = how.bend_range or self._range_for(np.abs(bends.cents).max())
        log.info("%s: Set the range of pitch bend to %d semitones.", self.part.name, semitones)
        curve, gone = bends.events(self.part.channel, semitones), bends.gone
        del bends  # It is as large as the curve.
        return self._without(controls.is_bend, gone)._rescaled(semitones)._with(curve, semitones)

    def _bends(self, expression: Expression, how: Amendment) -> _Bends:
        """The pitch bend of the whole song, at the ticks where it changes."""
        score, old = self.song.score, controls.bend_steps(self.events)
        pieces, kept = [], np.zeros(len(score), bool)
        for stretch in stretches(score):
            ticks, times = self._places(stretch, expression.times, old.ticks)
            own = written_pitch(score, times)
            sounding = np.isfinite(own)
            tuning = Tuning(times, own, np.where(sounding, old.at(ticks), 0), np.zeros(len(ticks), bool))
            cents, covered, kept_here = how.tuned(expression, score, tuning)
            kept |= kept_here
            cents = np.where(covered, BEND_STEP * np.rint(cents / BEND_STEP), old.at(ticks))
            inside = (ticks >= self._reached(stretch.start)) & (ticks < self._reached(stretch.end))
            gone = ticks[inside & covered & np.isin(ticks, old.ticks[between(old.ticks, ticks[0], ticks[-1] + 1)])]
            written = np.flatnonzero(inside & (sounding | ~covered))  # In a rest the last bend holds.
            differs = np.diff(cents[written], prepend=np.nan) != 0
            written = written[differs | np.diff(covered[written], prepend=False)]
            pieces.append(_Bends(ticks[written], cents[written], covered[written], gone))
        report_kept(kept, self.part.name)
        return _Bends(*map(np.concatenate, zip(*pieces, strict=True)))

    def _places(self, stretch: Stretch, frames: np.ndarray, old_ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ticks around a stretch at which a bend may be, and the time that each stands for.

        An event holds until the next, so a tick that holds a frame takes that frame's time, and else its own.
        """
        score = self.song.score
        start, end = np.clip(stretch.reach, score.onset[0], score.offset[-1])
        edges = np.r_[score.onset, score.offset]
        fine = np.r_[edges[(edges >= start) & (edges <= end)], np.arange(start, end, BEND_INTERVAL)]
        old = old_ticks[1:][between(old_ticks[1:], *self._reached(np.array(stretch.reach)))]
        frames = frames[between(frames, start, stretch.reach[1])]
        candidates = np.r_[frames, self._seconds(np.r_[self._reached(fine), old])]
        ticks, first = np.unique(self._reached(candidates), return_index=True)
        return ticks, candidates[first]

    def _range_for(self, cents: float) -> int:
        """The channel's own range if that is wide enough, because some instruments cannot be given another."""
        own = int(controls.range_steps(self.events).values[-1])
        wide_enough = (semitones for semitones in (own, *controls.USUAL_RANGES) if 100 * semitones >= max(cents, 1))
        return next(wide_enough, controls.USUAL_RANGES[-1])

    def _rescaled(self, semitones: int) -> Channel:
        """With one range in every setting, and bends that sound as they did."""
        tracks = [self.tracks[k] for k in self.controlling]
        joined = np.concatenate(tracks)
        own = np.flatnonzero(self._is_own(joined))
        own = own[np.argsort(joined["tick"][own], kind="stable")]
        joined[own] = controls.with_range(joined[own], semitones)
        ends = np.cumsum([len(track) for track in tracks])
        return self._changing(dict(zip(self.controlling, np.split(joined, ends[:-1]), strict=True)))

    def _without(self, is_old: Callable[[np.ndarray], np.ndarray], ticks: np.ndarray) -> Channel:
        """Less its events of one kind at these ticks."""

        def rest_of(track: np.ndarray) -> np.ndarray:
            old = np.flatnonzero(self._is_own(track) & is_old(track))
            return np.delete(track, old[np.isin(track["tick"][old], ticks)]) if len(old) else track

        return self._changing({k: rest_of(self.tracks[k]) for k in self.controlling})

    def _with(self, curve: np.ndarray, semitones: int | None = None) -> Channel:
        """With a curve's events and, unless it is set already, the range of their pitch bend.

        At one tick they come after the set-up, which may reset controllers, and before the notes.
        """
        track = self.tracks[self.part.track]
        place = np.argmax(self._is_own(track) & (track["kind"] == NOTE_ON))
        tick, setting = track["tick"][place], curve[:0]
        if semitones and not (controls.range_steps(self.events).ticks[1:] <= tick).any():
            setting = controls.range_events(tick, self.part.channel, semitones)
        first_bend = np.flatnonzero(self._is_own(track) & controls.is_bend(track) & (track["tick"] == tick))
        set_up = first_bend.min(initial=place)
        amended = in_order(track[:set_up], setting, track[set_up:place], curve, track[place:])
        return self._changing({self.part.track: amended})

    def _changing(self, tracks: dict[int, np.ndarray]) -> Channel:
        return replace(self, tracks=[tracks.get(k, track) for k, track in enumerate(self.tracks)])

    def _is_own(self, events: np.ndarray) -> np.ndarray:
        return events["channel"] == self.part.channel

    def _seconds(self, ticks: np.ndarray) -> np.ndarray:
        return self.song.tempo.seconds(ticks / self.ticks_per_quarter)

    def _reached(self, times: np.ndarray | float) -> np.ndarray:
        """The last tick at or before each time."""
        return np.floor(self.song.tempo.quarters(times) * self.ticks_per_quarter + _ON_THE_TICK)

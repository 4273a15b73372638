"""The channel on which a part plays, into which an expression is written."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mgpvol.score.expression import Amendment, Expression, Tuning, report_kept, within_range, written_pitch
from mgpvol.score.formats.midi import controls
from mgpvol.score.formats.midi.events import CONTROLLER, NOTE_ON, PITCH_BEND, Event
from mgpvol.score.formats.midi.parts import Part
from mgpvol.score.song import Song

BEND_STEP = 4.0  # Cents between one event and the next, so that the pitch is never off by more than half of it.
BEND_INTERVAL = 0.0005  # Seconds between the places where an event may be: a tick of the files that we make.
_ON_THE_TICK = 1e-6  # Ticks. A time that rounding leaves this short of a tick has reached it.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Channel:
    """A file's `tracks`, of which those in `controlling` hold the controls of the `part` whose notes are `song`."""

    tracks: Sequence[list[Event]]
    controlling: Sequence[int]
    part: Part
    song: Song
    ticks_per_quarter: float

    @cached_property
    def events(self) -> list[Event]:
        """Its events, in order."""
        own = (event for k in self.controlling for event in self.tracks[k] if event.channel == self.part.channel)
        return sorted(own, key=lambda event: event.tick)

    def dynamics(self, times: np.ndarray, controller: int) -> np.ndarray:
        """The controller at `times` in seconds, in dB below its full value."""
        steps = controls.controller_steps(self.events, controller)
        return controls.to_decibels(steps.at(self.song.ticks(times, self.ticks_per_quarter)))

    def pitch(self, times: np.ndarray) -> np.ndarray:
        """The MIDI pitch that sounds at `times` in seconds, and NaN in rests."""
        return written_pitch(self.song.score, times) + controls.bend_steps(self.events).at(self._reached(times)) / 100

    def with_dynamics(self, expression: Expression, how: Amendment) -> "Channel":
        """A controller only attenuates, so the expression's peak becomes its highest value."""
        old = controls.controller_steps(self.events, how.controller)
        frames = np.maximum(self.song.ticks(expression.times, self.ticks_per_quarter), 0)
        ticks = np.unique(np.r_[frames, old.ticks[1:], self._reached(how.edges), self._reached(how.edges) + 1])
        times = self._seconds(ticks)
        covered = how.covers(times, self.song.score)
        gain_db = expression.gain_at(times) - expression.gain_at(expression.times).max()
        gain_db = how.blend(times, controls.to_decibels(old.at(ticks)), gain_db, covered)
        values = np.where(covered, controls.from_decibels(gain_db), old.at(ticks))
        new = [
            Event(tick, CONTROLLER, bytes([how.controller, int(value)]), self.part.channel)
            for tick, value in controls.changes(ticks, values, covered)
        ]
        if np.isin(old.ticks, ticks[covered]).any() and not how.add:
            log.warning("%s: Replaced its controller %d. --add (add=True) adds to it.", self.part.name, how.controller)
        return self._replacing(controls.is_controller(how.controller), ticks[covered], new)

    def with_pitch(self, expression: Expression, how: Amendment) -> "Channel":
        """The bend's range is set too, and the bends that are kept are scaled to it."""
        score, old = self.song.score, controls.bend_steps(self.events)
        # An event holds until the next, so a tick that holds a frame takes that frame's time, and else its own.
        frames = expression.times[expression.times >= score.onset[0]]
        fine = np.r_[score.onset, np.arange(score.onset[0], score.offset[-1], BEND_INTERVAL), score.offset]
        candidates = np.r_[frames, self._seconds(np.r_[self._reached(fine), old.ticks[1:]])]
        ticks, first = np.unique(self._reached(candidates), return_index=True)
        times = candidates[first]
        own = written_pitch(score, times)
        sounding = np.isfinite(own)
        tuning = Tuning(times, own, np.where(sounding, old.at(ticks), 0), np.zeros(len(ticks), bool))
        cents, covered, kept = how.tuned(expression, score, tuning)
        report_kept(kept, self.part.name)
        if not covered[sounding].any():
            return self
        cents = np.where(covered, BEND_STEP * np.rint(cents / BEND_STEP), old.at(ticks))
        semitones = how.bend_range or self._range_for(np.abs(cents).max())
        log.info("%s: Set the range of pitch bend to %d semitones.", self.part.name, semitones)
        cents = within_range(cents, 100 * semitones, "Raise --bend-range.")
        written = sounding | ~covered  # In a rest the last bend holds, under the note's release.
        new = [
            Event(tick, PITCH_BEND, controls.bend_data(value / 100 / semitones), self.part.channel)
            for tick, value in controls.changes(ticks[written], cents[written], covered[written])
        ]
        amended = self._rescaled(semitones)._replacing(lambda event: event.kind == PITCH_BEND, ticks[covered], new)
        return amended._with_range_set(semitones)

    def _range_for(self, cents: float) -> int:
        """The channel's own range if that is wide enough, because some instruments cannot be given another."""
        own = int(controls.range_steps(self.events).values[-1])
        wide_enough = (semitones for semitones in (own, *controls.USUAL_RANGES) if 100 * semitones >= max(cents, 1))
        return next(wide_enough, controls.USUAL_RANGES[-1])

    def _rescaled(self, semitones: int) -> "Channel":
        """With one range in every setting, and bends that sound as they did."""
        ranges, bends = controls.range_steps(self.events), [e for e in self.events if e.kind == PITCH_BEND]
        changed = {id(event): controls.with_range(event, semitones) for event in controls.range_settings(self.events)}
        scales = ranges.at(np.array([bend.tick for bend in bends])) / semitones
        for bend, scale in zip(bends, scales.tolist(), strict=True):
            if scale != 1:
                changed[id(bend)] = bend._replace(data=controls.bend_data(scale * controls.bend_share(bend)))
        return replace(self, tracks=[[changed.get(id(event), event) for event in track] for track in self.tracks])

    def _with_range_set(self, semitones: int) -> "Channel":
        """Unless it is set already, that is done just before the first note's bend, and so after any reset."""
        own = self.tracks[self.part.track]
        tick = own[self._first_note].tick
        if any(setting.tick <= tick for setting in controls.range_settings(self.events)):
            return self
        shaping = (k for k, e in enumerate(own) if (e.tick, e.kind, e.channel) == (tick, PITCH_BEND, self.part.channel))
        place = min(next(shaping, len(own)), self._first_note)
        return self._inserting(self.tracks, place, controls.range_events(tick, self.part.channel, semitones))

    def _replacing(self, is_old: Callable[[Event], bool], ticks: np.ndarray, new: list[Event]) -> "Channel":
        """With `new` events in place of the old ones at these ticks."""
        gone = set(ticks.tolist())
        old = {id(event) for event in self.events if is_old(event) and event.tick in gone}
        without = replace(self, tracks=[[event for event in track if id(event) not in old] for track in self.tracks])
        # At one tick the curve comes after the set-up, which may reset controllers, and before the notes.
        return self._inserting(without.tracks, without._first_note, new)

    def _inserting(self, tracks: Sequence[list[Event]], place: int, new: list[Event]) -> "Channel":
        own, amended = tracks[self.part.track], list(tracks)
        amended[self.part.track] = sorted(own[:place] + new + own[place:], key=lambda event: event.tick)
        return replace(self, tracks=amended)

    @property
    def _first_note(self) -> int:
        """Its place in the part's track."""
        own = self.tracks[self.part.track]
        return next(k for k, event in enumerate(own) if event.kind == NOTE_ON and event.channel == self.part.channel)

    def _seconds(self, ticks: np.ndarray) -> np.ndarray:
        return self.song.tempo.seconds(ticks / self.ticks_per_quarter)

    def _reached(self, times: np.ndarray) -> np.ndarray:
        """The last tick at or before each time."""
        return np.floor(self.song.tempo.quarters(times) * self.ticks_per_quarter + _ON_THE_TICK)

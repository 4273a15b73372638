"""The events that shape a channel's notes: a controller for its dynamics, and pitch bend with its range."""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats.midi.events import CONTROLLER, HIGHEST_VALUE, PITCH_BEND, channel_events

DB_PER_DECADE = 40  # General MIDI's law for volume and expression: the amplitude goes with the square of the value.
CENTRE = 8192  # The pitch bend that changes nothing, of 14 bits.
DEFAULT_RANGE = 2  # Semitones.
USUAL_RANGES = (12, 24, 48, HIGHEST_VALUE)
# The controllers that choose a parameter, and that set its value. Registered parameter 0 is the range of pitch bend.
_PARAMETER, _PARAMETER_FINE, _UNREGISTERED, _DATA, _DATA_FINE = 101, 100, (98, 99), 6, 38
_RESERVED = (0, _DATA, 32, _DATA_FINE, *range(96, 102))  # With these, a curve would choose banks or set parameters.
_FIRST_MODE_MESSAGE = 120


class Steps(NamedTuple):
    """A value that holds from each of the `ticks`, which are in order, until the next. The first is from all time."""

    ticks: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, ticks: np.ndarray, values: np.ndarray, default: float) -> Steps:
        """From changes in order, and the value before them."""
        return cls(np.append(-np.inf, ticks), np.append(float(default), values))

    def at(self, ticks: np.ndarray) -> np.ndarray:
        """The value that is in force at each tick."""
        return self.values[np.searchsorted(self.ticks, ticks, "right") - 1]


def check_controls(controller: int, bend_range: int | None) -> None:
    """Refuse a controller that cannot carry a curve, and a range that MIDI cannot set."""
    if controller not in range(_FIRST_MODE_MESSAGE) or controller in _RESERVED:
        raise InputError(f"controller {controller} cannot carry dynamics; use your instrument's, such as 1, 2, 7 or 11")
    if bend_range is not None and bend_range not in range(1, HIGHEST_VALUE + 1):
        raise InputError(f"a bend range of {bend_range} cannot be set; give whole semitones, such as 2 or 12")


def is_controller(events: np.ndarray, *numbers: int) -> np.ndarray:
    """Which of the events are those of these controllers."""
    return (events["kind"] == CONTROLLER) & np.isin(events["number"], numbers)


def is_bend(events: np.ndarray) -> np.ndarray:
    """Which of the events are pitch bends."""
    return events["kind"] == PITCH_BEND


def controller_steps(events: np.ndarray, number: int) -> Steps:
    """The controller's values among a channel's events. It is taken to start at its highest."""
    own = is_controller(events, number)
    return Steps.of(events["tick"][own], events["value"][own], HIGHEST_VALUE)


def to_decibels(values: np.ndarray) -> np.ndarray:
    """A controller's values, in dB below its highest."""
    return DB_PER_DECADE * np.log10(np.clip(values, 1, HIGHEST_VALUE) / HIGHEST_VALUE)


def from_decibels(gain_db: np.ndarray) -> np.ndarray:
    """A controller's values. They stay above 0, which would mute."""
    return np.maximum(np.rint(HIGHEST_VALUE * 10 ** (gain_db / DB_PER_DECADE)), 1)


def sets_range(events: np.ndarray) -> np.ndarray:
    """Which of a channel's events set the range of its pitch bend."""
    chosen, sets = {_PARAMETER: HIGHEST_VALUE, _PARAMETER_FINE: HIGHEST_VALUE}, np.zeros(len(events), bool)
    places = np.flatnonzero(is_controller(events, *chosen, *_UNREGISTERED, _DATA, _DATA_FINE))
    for place, (number, value) in zip(places, events[["number", "value"]][places].tolist(), strict=True):
        if number in chosen:
            chosen[number] = value
        elif number in _UNREGISTERED:
            chosen = dict.fromkeys(chosen, HIGHEST_VALUE)
        else:
            sets[place] = not any(chosen.values())
    return sets


def range_steps(events: np.ndarray) -> Steps:
    """The range in semitones, among a channel's events."""
    settings, ranges, semitones = events[sets_range(events)], [], DEFAULT_RANGE
    for number, value in settings[["number", "value"]].tolist():
        semitones, cents = (value, 0) if number == _DATA else (semitones, value)
        ranges.append(semitones + cents / 100)
    return Steps.of(settings["tick"], np.array(ranges), DEFAULT_RANGE)


def with_range(events: np.ndarray, semitones: int) -> np.ndarray:
    """A channel's events with one range in every setting, and bends that sound as they did."""
    changed, settings, bends = events.copy(), sets_range(events), is_bend(events)
    changed["value"][settings] = np.where(events["number"][settings] == _DATA, semitones, 0)
    scales = range_steps(events).at(events["tick"][bends]) / semitones
    changed["number"][bends], changed["value"][bends] = bend_bytes(scales * _bend_shares(events))
    return changed


def range_events(tick: int, channel: int, semitones: int) -> np.ndarray:
    """They choose the parameter, set it, and then choose none, so that a stray data entry changes nothing."""
    choose, release = ([(_PARAMETER, value), (_PARAMETER_FINE, value)] for value in (0, HIGHEST_VALUE))
    numbers, values = zip(*choose, (_DATA, semitones), (_DATA_FINE, 0), *release, strict=True)
    return channel_events(tick, CONTROLLER, channel, numbers, values)


def bend_steps(events: np.ndarray) -> Steps:
    """The pitch bend in cents, among a channel's events."""
    shares, ranges = Steps.of(events["tick"][is_bend(events)], _bend_shares(events), 0), range_steps(events)
    ticks = np.union1d(shares.ticks, ranges.ticks)
    return Steps(ticks, 100 * shares.at(ticks) * ranges.at(ticks))


def bend_bytes(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and the high byte of pitch bends that take these shares of their range."""
    values = np.clip(np.rint(CENTRE * (1 + shares)), 0, 2 * CENTRE - 1).astype(np.int16)
    return values & HIGHEST_VALUE, values >> 7


def is_change(values: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Where a curve changes while it is `covered`, and where it returns to the old one afterwards."""
    was_covered = np.append(False, covered[:-1])
    return (covered & (np.diff(values, prepend=np.nan) != 0)) | (covered != was_covered)


def _bend_shares(events: np.ndarray) -> np.ndarray:
    """How much of its range each pitch bend takes, from −1 to 1."""
    bends = is_bend(events)
    return ((events["value"][bends].astype(int) << 7 | events["number"][bends]) - CENTRE) / CENTRE

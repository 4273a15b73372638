"""The events that shape a channel's notes: a controller for its dynamics, and pitch bend with its range."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats.midi.events import CONTROLLER, HIGHEST_VALUE, PITCH_BEND, Event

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
    def of(cls, changes: Iterable[tuple[int, float]], default: float) -> "Steps":
        """From (tick, value) changes in order, and the value before them."""
        return cls(*np.array([(-np.inf, default), *changes]).T)

    def at(self, ticks: np.ndarray) -> np.ndarray:
        """The value that is in force at each tick."""
        return self.values[np.searchsorted(self.ticks, ticks, "right") - 1]


def check_controls(controller: int, bend_range: int | None) -> None:
    """Refuse a controller that cannot carry a curve, and a range that MIDI cannot set."""
    if controller not in range(_FIRST_MODE_MESSAGE) or controller in _RESERVED:
        raise InputError(f"controller {controller} cannot carry dynamics; use your instrument's, such as 1, 2, 7 or 11")
    if bend_range is not None and bend_range not in range(1, HIGHEST_VALUE + 1):
        raise InputError(f"a bend range of {bend_range} cannot be set; give whole semitones, such as 2 or 12")


def is_controller(number: int) -> Callable[[Event], bool]:
    """A test for the events of one controller."""
    return lambda event: event.kind == CONTROLLER and event.data[0] == number


def controller_steps(events: Sequence[Event], number: int) -> Steps:
    """The controller's values among a channel's events. It is taken to start at its highest."""
    return Steps.of([(event.tick, event.data[1]) for event in filter(is_controller(number), events)], HIGHEST_VALUE)


def to_decibels(values: np.ndarray) -> np.ndarray:
    """A controller's values, in dB below its highest."""
    return DB_PER_DECADE * np.log10(np.clip(values, 1, HIGHEST_VALUE) / HIGHEST_VALUE)


def from_decibels(gain_db: np.ndarray) -> np.ndarray:
    """A controller's values. They stay above 0, which would mute."""
    return np.maximum(np.rint(HIGHEST_VALUE * 10 ** (gain_db / DB_PER_DECADE)), 1)


def range_settings(events: Sequence[Event]) -> Iterator[Event]:
    """Those of a channel's events that set the range of its pitch bend."""
    chosen = {_PARAMETER: HIGHEST_VALUE, _PARAMETER_FINE: HIGHEST_VALUE}
    for event in events:
        number = event.data[0] if event.kind == CONTROLLER else None
        if number in chosen:
            chosen[number] = event.data[1]
        elif number in _UNREGISTERED:
            chosen = dict.fromkeys(chosen, HIGHEST_VALUE)
        elif number in (_DATA, _DATA_FINE) and not any(chosen.values()):
            yield event


def range_steps(events: Sequence[Event]) -> Steps:
    """The range in semitones, among a channel's events."""
    changes, semitones = [], DEFAULT_RANGE
    for event in range_settings(events):
        number, value = event.data
        semitones, cents = (value, 0) if number == _DATA else (semitones, value)
        changes.append((event.tick, semitones + cents / 100))
    return Steps.of(changes, DEFAULT_RANGE)


def with_range(setting: Event, semitones: int) -> Event:
    """One of the `range_settings`, for another range."""
    return setting._replace(data=bytes([setting.data[0], semitones if setting.data[0] == _DATA else 0]))


def range_events(tick: int, channel: int, semitones: int) -> list[Event]:
    """They choose the parameter, set it, and then choose none, so that a stray data entry changes nothing."""
    choose, release = ([(_PARAMETER, value), (_PARAMETER_FINE, value)] for value in (0, HIGHEST_VALUE))
    messages = [*choose, (_DATA, semitones), (_DATA_FINE, 0), *release]
    return [Event(tick, CONTROLLER, bytes(message), channel) for message in messages]


def bend_share(event: Event) -> float:
    """How much of its range a pitch bend takes, from −1 to 1."""
    return ((event.data[1] << 7 | event.data[0]) - CENTRE) / CENTRE


def bend_steps(events: Sequence[Event]) -> Steps:
    """The pitch bend in cents, among a channel's events."""
    shares = Steps.of([(event.tick, bend_share(event)) for event in events if event.kind == PITCH_BEND], 0)
    ranges = range_steps(events)
    ticks = np.union1d(shares.ticks, ranges.ticks)
    return Steps(ticks, 100 * shares.at(ticks) * ranges.at(ticks))


def bend_data(share: float) -> bytes:
    """The data of a pitch bend that takes this much of its range."""
    value = min(max(round(CENTRE * (1 + share)), 0), 2 * CENTRE - 1)
    return bytes([value & HIGHEST_VALUE, value >> 7])


def changes(ticks: np.ndarray, values: np.ndarray, covered: np.ndarray) -> Iterator[tuple[int, float]]:
    """The (tick, value) of each change where a curve is `covered`, and the value to which it returns afterwards."""
    was_covered = np.append(False, covered[:-1])
    is_new = (covered & (np.diff(values, prepend=np.nan) != 0)) | (covered != was_covered)
    return zip(ticks[is_new].astype(int).tolist(), values[is_new].tolist(), strict=True)

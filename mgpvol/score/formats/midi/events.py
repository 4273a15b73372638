"""A standard MIDI file as arrays of events, which keep all their bytes, so that an amended file loses nothing.

mido does not serve here: it refuses unknown chunks, odd key signatures and values of 128, all of which players
accept, and it drops the time before a meta event that it does not know.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError

# The kinds of event. One for a channel has the channel in its status byte's lower half.
NOTE_OFF, NOTE_ON, CONTROLLER, PROGRAM, PRESSURE, PITCH_BEND = 0x80, 0x90, 0xB0, 0xC0, 0xD0, 0xE0
SYSTEM_EXCLUSIVE, ESCAPE, META = 0xF0, 0xF7, 0xFF
TEXT, TRACK_NAME, LYRIC, END_OF_TRACK, TEMPO, TIME_SIGNATURE = 0x01, 0x03, 0x05, 0x2F, 0x51, 0x58  # Meta events.

HIGHEST_VALUE = 0x7F  # Of a data byte. A byte above it is a status, or says that a number goes on.
LONGEST_NUMBER = 4  # Bytes, by the standard.
_CHUNK_HEAD = struct.Struct(">4sI")  # Its name and its length.
_HEADER = struct.Struct(">HHh")  # The file's type, its number of tracks, and its unit of time.
_HEADER_WITHIN = 256  # Bytes of a RIFF or MacBinary wrapper that may come first.
_WRITTEN_AT_ONCE = 50_000  # Events.
MAX_TRACKS, MAX_EVENTS = 10_000, 1_000_000  # Not counting controllers and pitch bend, of which a curve has many.

# A track is an array of these. An event for a channel has two bytes, such as a controller's `number` and its `value`.
# Any other has `data` and NO_CHANNEL, and a meta event has its type as its `number`.
_COLUMNS = {"tick": "i8", "kind": "u1", "channel": "i1", "number": "u1", "value": "u1", "data": "O"}
EVENT = np.dtype(list(_COLUMNS.items()))
NO_CHANNEL = -1
Row = tuple[int, int, int, int, int, bytes]


class Meta(NamedTuple):
    """A meta event of a known type."""

    tick: int
    data: bytes


@dataclass
class MidiFile:
    """`division` is ticks in a quarter or, if negative, SMPTE frames. `other_chunks` are those of unknown kinds."""

    type: int
    division: int
    tracks: list[np.ndarray]
    other_chunks: bytes = b""

    @classmethod
    def from_bytes(cls, data: bytes) -> MidiFile:
        """The file's tracks, with times in ticks from the start."""
        start = data.find(b"MThd", 0, _HEADER_WITHIN)
        chunks = list(islice(_chunks(data[start:]), MAX_TRACKS + 2)) if start >= 0 else []
        if len(chunks) > MAX_TRACKS + 1:
            raise InputError(f"more than the limit of {MAX_TRACKS:,} tracks; export only the voices")
        if not chunks or len(chunks[0][1]) < _HEADER.size:
            raise _unreadable("it has no MIDI header")
        file_type, track_count, division = _HEADER.unpack_from(chunks[0][1])
        counter = count(1)
        tracks = [np.fromiter(_rows(body, counter), EVENT) for name, body in chunks if name == b"MTrk"]
        if file_type > 2 or (division & 0xFF == 0 and division <= 0):
            raise _unreadable("its header is damaged")
        if len(tracks) < track_count:
            raise _unreadable(f"it ends after {len(tracks)} of its {track_count} tracks")
        others = b"".join(_chunk(name, body) for name, body in chunks[1:] if name != b"MTrk")
        return cls(file_type, division, tracks, others)

    def to_bytes(self) -> bytes:
        """The file, whose tracks must be in order."""
        file_type = 1 if self.type == 0 and len(self.tracks) > 1 else self.type
        header = _chunk(b"MThd", _HEADER.pack(file_type, len(self.tracks), self.division))
        return header + b"".join(_chunk(b"MTrk", _track_bytes(track)) for track in self.tracks) + self.other_chunks


def meta_events(track: np.ndarray, kind: int) -> list[Meta]:
    """The track's meta events of one type."""
    found = track[_is_meta(track, kind)]
    return list(map(Meta, found["tick"].tolist(), found["data"], strict=True))


def meta_row(tick: int, kind: int, data: bytes) -> Row:
    """A meta event, as a row of a track."""
    return tick, META, NO_CHANNEL, kind, 0, data


def channel_events(ticks: ArrayLike, kind: int, channel: int, numbers: ArrayLike, values: ArrayLike) -> np.ndarray:
    """Events of one kind. The arrays broadcast together."""
    events = np.empty(np.broadcast(ticks, numbers, values).size, EVENT)
    for name, column in zip(_COLUMNS, (ticks, kind, channel, numbers, values, b""), strict=True):
        events[name] = column
    return events


def in_order(*events: np.ndarray) -> np.ndarray:
    """All these events by time. Those at one tick keep their order."""
    joined = np.concatenate(events)
    order = np.argsort(joined["tick"], kind="stable")
    for name in _COLUMNS:  # One at a time, which spares a second copy of millions.
        joined[name] = joined[name][order]
    return joined


def _is_meta(track: np.ndarray, kind: int) -> np.ndarray:
    return (track["kind"] == META) & (track["number"] == kind)


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's name and body. What follows the last chunk, such as padding, is no chunk."""
    position = 0
    while position + _CHUNK_HEAD.size <= len(data):
        name, length = _CHUNK_HEAD.unpack_from(data, position)
        position += _CHUNK_HEAD.size
        body = data[position : position + length]
        if name == b"MTrk" and len(body) < length and bytes([META, END_OF_TRACK]) not in body[-3:]:
            raise _unreadable("it ends too soon")
        if name != b"MTrk" and (len(body) < length or not name.replace(b" ", b"").isalnum()):
            return
        yield name, body
        position += length


def _rows(body: bytes, counter: Iterator[int]) -> Iterator[Row]:
    """A track's events. `counter` counts those that are no curve's, in all the file's tracks."""
    position, tick, running_status = 0, 0, 0
    try:
        while position < len(body):
            wait, position = _read_number(body, position)
            tick += wait
            status = running_status  # An event for a channel may leave out a status that is the last one's.
            if body[position] > HIGHEST_VALUE:
                status, position = body[position], position + 1
            kind = status & 0xF0
            if kind not in (CONTROLLER, PITCH_BEND) and next(counter) > MAX_EVENTS:
                raise InputError(f"more than the limit of {MAX_EVENTS:,} events; export only the voices")
            if NOTE_OFF <= status < SYSTEM_EXCLUSIVE:
                running_status, has_value = status, kind not in (PROGRAM, PRESSURE)
                yield tick, kind, status & 0x0F, body[position], body[position + 1] if has_value else 0, b""
                position += 1 + has_value
            elif status == META and body[position] == END_OF_TRACK:
                yield meta_row(tick, END_OF_TRACK, b"")
                return
            else:
                number, data, position = _read_data(body, position, status)
                yield tick, status, NO_CHANNEL, number, 0, data
    except IndexError:
        raise _unreadable("a track ends too soon") from None


def _read_data(body: bytes, position: int, status: int) -> tuple[int, bytes, int]:
    """Of an event for no channel, whose status has been read: its type if any, its data, and the position after it."""
    if status not in (META, SYSTEM_EXCLUSIVE, ESCAPE):
        raise _unreadable("it holds an event that no file may have")
    number, position = (body[position], position + 1) if status == META else (0, position)
    length, position = _read_number(body, position)
    if position + length > len(body):
        raise IndexError
    return number, body[position : position + length], position + length


def _read_number(body: bytes, position: int) -> tuple[int, int]:
    """A number of seven bits to a byte, and the position after it."""
    if body[position] <= HIGHEST_VALUE:  # As nearly all are.
        return body[position], position + 1
    number = 0
    for place in range(position, position + LONGEST_NUMBER):
        number = number << 7 | body[place] & HIGHEST_VALUE
        if body[place] <= HIGHEST_VALUE:
            return number, place + 1
    raise _unreadable("it holds an endless number")


@lru_cache
def _number_bytes(number: int) -> bytes:
    groups = [number & HIGHEST_VALUE]
    while number := number >> 7:
        groups.append(number & HIGHEST_VALUE | 0x80)
    return bytes(reversed(groups))


def _track_bytes(track: np.ndarray) -> bytes:
    end = meta_row(int(track["tick"].max(initial=0)), END_OF_TRACK, b"")
    blocks = np.split(track, range(_WRITTEN_AT_ONCE, len(track), _WRITTEN_AT_ONCE))
    rows = chain.from_iterable(block[~_is_meta(block, END_OF_TRACK)].tolist() for block in blocks)
    written, last_tick = bytearray(), 0
    for tick, kind, channel, number, value, data in chain(rows, [end]):
        written += _number_bytes(tick - last_tick)
        last_tick = tick
        if channel == NO_CHANNEL:
            written += bytes([META, number] if kind == META else [kind]) + _number_bytes(len(data)) + data
        else:
            written.extend((kind | channel, number) if kind in (PROGRAM, PRESSURE) else (kind | channel, number, value))
    return bytes(written)


def _chunk(name: bytes, body: bytes) -> bytes:
    return _CHUNK_HEAD.pack(name, len(body)) + body


def _unreadable(cause: str) -> InputError:
    return InputError(f"cannot be read as MIDI ({cause}); export it again")

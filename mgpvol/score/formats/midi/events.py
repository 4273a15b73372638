"""A standard MIDI file as chunks of events, each kept as its bytes, so that an amended file loses nothing.

mido does not serve here: it refuses unknown chunks, odd key signatures and values of 128, all of which players
accept, and it drops the time before a meta event that it does not know.
"""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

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


class Event(NamedTuple):
    """What happens at a tick. `kind` is one of the constants above; for a meta event it is the event's type."""

    tick: int
    kind: int
    data: bytes
    channel: int | None = None
    is_meta: bool = False


@dataclass
class MidiFile:
    """`division` is ticks in a quarter or, if negative, SMPTE frames. `other_chunks` are those of unknown kinds."""

    type: int
    division: int
    tracks: list[list[Event]]
    other_chunks: bytes = b""

    @classmethod
    def from_bytes(cls, data: bytes) -> "MidiFile":
        """The file's tracks, with times in ticks from the start."""
        start = data.find(b"MThd", 0, _HEADER_WITHIN)
        chunks = list(_chunks(data[start:])) if start >= 0 else []
        if not chunks or len(chunks[0][1]) < _HEADER.size:
            raise _unreadable("it has no MIDI header")
        file_type, track_count, division = _HEADER.unpack_from(chunks[0][1])
        tracks = [list(_events(body)) for name, body in chunks if name == b"MTrk"]
        if file_type > 2 or (division & 0xFF == 0 and division <= 0):
            raise _unreadable("its header is damaged")
        if len(tracks) < track_count:
            raise _unreadable(f"it ends after {len(tracks)} of its {track_count} tracks")
        others = b"".join(_chunk(name, body) for name, body in chunks[1:] if name != b"MTrk")
        return cls(file_type, division, tracks, others)

    def to_bytes(self) -> bytes:
        """The file, with each track sorted by time. Events at one tick keep their order."""
        file_type = 1 if self.type == 0 and len(self.tracks) > 1 else self.type
        header = _chunk(b"MThd", _HEADER.pack(file_type, len(self.tracks), self.division))
        return header + b"".join(_chunk(b"MTrk", _track_bytes(track)) for track in self.tracks) + self.other_chunks


def meta_events(track: Iterable[Event], kind: int) -> list[Event]:
    """The track's meta events of one type."""
    return [event for event in track if event.is_meta and event.kind == kind]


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


def _events(body: bytes) -> Iterator[Event]:
    position, tick, running_status = 0, 0, 0
    try:
        while position < len(body):
            wait, position = _read_number(body, position)
            tick += wait
            status = running_status  # An event for a channel may leave out a status that is the last one's.
            if body[position] > HIGHEST_VALUE:
                status, position = body[position], position + 1
            if status == META and body[position] == END_OF_TRACK:
                yield Event(tick, END_OF_TRACK, b"", is_meta=True)
                return
            event, position = _read_event(body, position, tick, status)
            if event.channel is not None:
                running_status = status
            yield event
    except IndexError:
        raise _unreadable("a track ends too soon") from None


def _read_event(body: bytes, position: int, tick: int, status: int) -> tuple[Event, int]:
    """The event whose status has been read, and the position after it."""
    channel = None
    if status == META:
        kind = body[position]
        length, position = _read_number(body, position + 1)
    elif status in (SYSTEM_EXCLUSIVE, ESCAPE):
        kind = status
        length, position = _read_number(body, position)
    elif NOTE_OFF <= status < SYSTEM_EXCLUSIVE:
        kind, channel = status & 0xF0, status & 0x0F
        length = 1 if kind in (PROGRAM, PRESSURE) else 2
    else:
        raise _unreadable("it holds an event that no file may have")
    if position + length > len(body):
        raise IndexError
    return Event(tick, kind, body[position : position + length], channel, status == META), position + length


def _read_number(body: bytes, position: int) -> tuple[int, int]:
    """A number of seven bits to a byte, and the position after it."""
    number = 0
    for place in range(position, position + LONGEST_NUMBER):
        number = number << 7 | body[place] & HIGHEST_VALUE
        if body[place] <= HIGHEST_VALUE:
            return number, place + 1
    raise _unreadable("it holds an endless number")


def _number_bytes(number: int) -> bytes:
    groups = [number & HIGHEST_VALUE]
    while number := number >> 7:
        groups.append(number & HIGHEST_VALUE | 0x80)
    return bytes(reversed(groups))


def _track_bytes(track: list[Event]) -> bytes:
    events = [event for event in track if not (event.is_meta and event.kind == END_OF_TRACK)]
    end = Event(max((event.tick for event in track), default=0), END_OF_TRACK, b"", is_meta=True)
    written, tick = bytearray(), 0
    for event in [*sorted(events, key=lambda event: event.tick), end]:
        written += _number_bytes(event.tick - tick)
        tick = event.tick
        if event.channel is not None:
            written += bytes([event.kind | event.channel]) + event.data
        else:
            head = [META, event.kind] if event.is_meta else [event.kind]
            written += bytes(head) + _number_bytes(len(event.data)) + event.data
    return bytes(written)


def _chunk(name: bytes, body: bytes) -> bytes:
    return _CHUNK_HEAD.pack(name, len(body)) + body


def _unreadable(cause: str) -> InputError:
    return InputError(f"cannot be read as MIDI ({cause}); export it again")

"""The parts of a MIDI file: each is one channel of one track."""

from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgpvol.score.formats.midi.events import NOTE_OFF, NOTE_ON, PROGRAM
from mgpvol.score.song import Note

DRUM_CHANNEL = 9  # Counted from 0, as in the file.
CHORD_WITHIN = 1 / 32  # Quarters between the notes of a chord that was played by hand.


@dataclass
class Part:
    """A part's notes in time order, and its General MIDI program counted from 0, if it sets one."""

    track: int
    channel: int
    name: str
    program: int | None
    notes: list[Note]

    @cached_property
    def top_line(self) -> list[Note]:
        """The highest note of each chord, so that a melody in octaves counts as one line."""
        line = [self.notes[0]]
        for note in self.notes[1:]:
            if note.start - line[-1].start >= min(CHORD_WITHIN, (line[-1].end - line[-1].start) / 2):
                line.append(note)
            elif note.pitch > line[-1].pitch:
                line[-1] = note
        return line

    @cached_property
    def starts(self) -> np.ndarray:
        """When each note of the top line starts, in quarters."""
        return np.array([note.start for note in self.top_line])


def parts_in(track: np.ndarray, index: int, name: str, ticks_per_quarter: float) -> list[Part]:
    """The pitched parts of the track with this index and name."""
    notes: dict[int, list[Note]] = defaultdict(list)
    held: dict[tuple[int, int], deque[float]] = defaultdict(deque)  # When they started, by channel and pitch.
    programs: dict[int, int] = {}
    played = track[np.isin(track["kind"], (NOTE_ON, NOTE_OFF, PROGRAM)) & (track["channel"] != DRUM_CHANNEL)]
    for tick, kind, channel, number, velocity, _ in played.tolist():
        quarter, key = tick / ticks_per_quarter, (channel, number)
        if kind == PROGRAM:
            programs.setdefault(channel, number)
        elif kind == NOTE_ON and velocity > 0:
            held[key].append(quarter)
        elif held[key]:
            notes[channel].append(Note(held[key].popleft(), quarter, number))
    for (channel, pitch), starts in held.items():  # Never released, so they last to the end of the track.
        notes[channel] += [Note(start, int(track["tick"][-1]) / ticks_per_quarter, pitch) for start in starts]
    parts = []
    for channel in sorted(notes):
        if sounding := sorted(note for note in notes[channel] if note.end > note.start):
            parts.append(Part(index, channel, name or f"channel {channel + 1}", programs.get(channel), sounding))
    return parts

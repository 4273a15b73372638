"""Standard MIDI files. A part is one channel of one track; dynamics are its expression controller."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.formats.midi.events import (
    CONTROLLER,
    HIGHEST_VALUE,
    LYRIC,
    NOTE_OFF,
    NOTE_ON,
    TEMPO,
    TRACK_NAME,
    Event,
    MidiFile,
    meta_events,
)
from mgpvol.score.formats.midi.lyrics import lyrics_in
from mgpvol.score.formats.midi.parts import parts_in
from mgpvol.score.formats.midi.voice import singers_of, sung_notes
from mgpvol.score.song import DEFAULT_BPM, PartName, Song, Tempo, choose_part

MAX_MEGABYTES = 2  # Half a million events; a symphony has a tenth of that.
TICKS_PER_QUARTER = 960  # In the files that we make: half a millisecond at 120 beats a minute.
VELOCITY = 100  # Of the notes that we write, as sequencers give to drawn notes.
EXPRESSION = 11  # The controller's number.
DB_PER_DECADE = 40  # General MIDI's law for it: the amplitude goes with the square of the value.
MICROSECONDS_A_MINUTE = 60e6
TEMPO_BYTES = 3
INDEPENDENT_TRACKS = 2  # The type of file whose tracks each keep their own time.
_FRAME_RATES = {29: 29.97}  # The one SMPTE rate that is not its own number.
_VOCALOID_TEXT = b"DM:0000:"

log = logging.getLogger(__name__)


class Project:
    """A MIDI file with one of its parts chosen, whose notes are `song`."""

    def __init__(self, data: bytes, part: PartName = None, encoding: str | None = None) -> None:
        self._file = MidiFile.from_bytes(data)
        self._ticks_per_quarter = _ticks_per_quarter(self._file.division)
        self._parts = []
        for index, track in enumerate(self._file.tracks):
            self._parts += parts_in(track, index, _name(track, encoding), self._ticks_per_quarter)
        if not self._parts and _VOCALOID_TEXT in data:
            raise InputError("this is a VOCALOID sequence with no MIDI notes; export it as a standard MIDI file")
        all_lyrics = lyrics_in(self._file.tracks, self._ticks_per_quarter, encoding)
        singers = {id(singer) for lyrics in all_lyrics for singer in singers_of(lyrics, self._parts)}
        names, has_lyrics = [own.name for own in self._parts], [id(own) in singers for own in self._parts]
        self._part = self._parts[choose_part(names, has_lyrics, part)]
        self.song = Song.from_notes(sung_notes(self._part, all_lyrics), self._tempo())

    def dynamics(self, times: np.ndarray) -> np.ndarray:
        """The expression controller at `times` in seconds, in dB below its full value."""
        steps = [(e.tick, e.data[1]) for e in self._file.tracks[self._part.track] if self._is_expression(e)]
        ticks, values = np.array([(0, HIGHEST_VALUE), *steps]).T
        latest = np.searchsorted(ticks, self.song.ticks(times, self._ticks_per_quarter), "right") - 1
        return DB_PER_DECADE * np.log10(np.clip(values[latest], 1, HIGHEST_VALUE) / HIGHEST_VALUE)

    def with_dynamics(self, times: np.ndarray, gain_db: np.ndarray) -> bytes:
        """The file with the part's expression replaced. The controller only attenuates, so the peak becomes 127."""
        channel, index = self._part.channel, self._part.track
        sharing = {other.track for other in self._parts if other.channel == channel and other is not self._part}
        if sharing and self._file.type != INDEPENDENT_TRACKS:
            log.warning("Another track also plays on channel %d, and will follow these dynamics.", channel + 1)
        tracks = [
            track if k in sharing else [event for event in track if not self._is_expression(event)]
            for k, track in enumerate(self._file.tracks)
        ]
        if sum(map(len, tracks)) < sum(map(len, self._file.tracks)):
            log.warning("The part already had an expression curve, which the export replaces.")
        # At one tick the curve comes after the set-up, which may reset controllers, and before the notes.
        own = tracks[index]
        first_note = next(k for k, event in enumerate(own) if event.kind == NOTE_ON and event.channel == channel)
        tracks[index] = own[:first_note] + self._expression(times, gain_db) + own[first_note:]
        return replace(self._file, tracks=tracks).to_bytes()

    def _expression(self, times: np.ndarray, gain_db: np.ndarray) -> list[Event]:
        """An event wherever the controller's value changes. It stays above 0, which would mute."""
        exact = HIGHEST_VALUE * 10 ** ((gain_db - gain_db.max()) / DB_PER_DECADE)
        values = np.maximum(np.rint(exact), 1).astype(int)
        changed = np.diff(values, prepend=-1) != 0
        ticks = np.maximum(self.song.ticks(times[changed], self._ticks_per_quarter), 0)
        steps = zip(ticks.tolist(), values[changed].tolist(), strict=True)
        return [Event(tick, CONTROLLER, bytes([EXPRESSION, value]), self._part.channel) for tick, value in steps]

    def _is_expression(self, event: Event) -> bool:
        return event.channel == self._part.channel and event.kind == CONTROLLER and event.data[0] == EXPRESSION

    def _tempo(self) -> Tempo:
        if self._file.division < 0:  # Timed in frames, on which tempo has no effect.
            return Tempo()
        tracks = [self._file.tracks[self._part.track]] if self._file.type == INDEPENDENT_TRACKS else self._file.tracks
        changes = []
        for event in (event for track in tracks for event in meta_events(track, TEMPO)):
            microseconds = max(int.from_bytes(event.data[:TEMPO_BYTES]), 1)
            changes.append((event.tick / self._ticks_per_quarter, MICROSECONDS_A_MINUTE / microseconds))
        return Tempo(changes)


def open_project(path: Path, part: PartName, encoding: str | None) -> Project:
    """The file, ready to be read or amended."""
    return Project(read_bytes(path, MAX_MEGABYTES), part, encoding)


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The wanted part, or else the one that sings the lyrics."""
    return open_project(path, part, encoding).song


def blank(song: Song) -> bytes:
    """A file of the song's tempo, notes and lyrics, which are in UTF-8."""
    conductor = []
    for quarter, bpm in song.tempo.changes:
        microseconds = min(round(MICROSECONDS_A_MINUTE / bpm), 256**TEMPO_BYTES - 1)
        tick = round(quarter * TICKS_PER_QUARTER)
        conductor.append(Event(tick, TEMPO, microseconds.to_bytes(TEMPO_BYTES), is_meta=True))
    score, voice = song.score, [Event(0, TRACK_NAME, b"Voice", is_meta=True)]
    starts = song.ticks(score.onset, TICKS_PER_QUARTER).tolist()
    ends = song.ticks(score.offset, TICKS_PER_QUARTER).tolist()
    for start, end, pitch, lyric in zip(starts, ends, score.pitch.tolist(), score.lyric, strict=True):
        if lyric:
            voice.append(Event(start, LYRIC, lyric.encode(), is_meta=True))
        voice.append(Event(start, NOTE_ON, bytes([round(pitch), VELOCITY]), channel=0))
        voice.append(Event(end, NOTE_OFF, bytes([round(pitch), VELOCITY]), channel=0))
    return MidiFile(1, TICKS_PER_QUARTER, [conductor, voice]).to_bytes()


def _ticks_per_quarter(division: int) -> float:
    """A file that is timed in SMPTE frames has no beats, and is counted at the default tempo."""
    if division > 0:
        return division
    frames, ticks_per_frame = -(division >> 8), division & 0xFF
    return _FRAME_RATES.get(frames, frames) * ticks_per_frame * 60 / DEFAULT_BPM


def _name(track: list[Event], encoding: str | None) -> str:
    """The track's name. It only labels a part, so a byte that cannot be decoded refuses nothing."""
    names = meta_events(track, TRACK_NAME)
    return decode(names[0].data, encoding, errors="replace").strip("\0 ") if names else ""

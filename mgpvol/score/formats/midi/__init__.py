"""Standard MIDI files. A part is one channel of one track; dynamics are a controller, and pitch is pitch bend."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.bars import COMMON_TIME, Bars
from mgpvol.score.expression import Amendment, Expression
from mgpvol.score.formats.midi.channel import Channel
from mgpvol.score.formats.midi.events import (
    EVENT,
    LYRIC,
    NOTE_OFF,
    NOTE_ON,
    TEMPO,
    TIME_SIGNATURE,
    TRACK_NAME,
    Meta,
    MidiFile,
    in_order,
    meta_events,
    meta_row,
)
from mgpvol.score.formats.midi.lyrics import lyrics_in
from mgpvol.score.formats.midi.parts import DRUM_CHANNEL, parts_in
from mgpvol.score.formats.midi.voice import singers_of, sung_notes
from mgpvol.score.song import DEFAULT_BPM, MELISMA, PartName, Song, Tempo, choose_part

MAX_MEGABYTES = 30  # Room for four hours of the curves that we write.
TICKS_PER_QUARTER = 960  # In the files that we make: half a millisecond at 120 beats a minute.
VELOCITY = 100  # Of the notes that we write, as sequencers give to drawn notes.
MICROSECONDS_A_MINUTE = 60e6
TEMPO_BYTES = 3
INDEPENDENT_TRACKS = 2  # The type of file whose tracks each keep their own time.
_FRAME_RATES = {29: 29.97}  # The one SMPTE rate that is not its own number.
_CHANNELS = [channel for channel in range(16) if channel != DRUM_CHANNEL]
_METRONOME = 24, 8  # A time signature's last bytes: a click on each quarter, which has eight 32nds.
_OPENUTAU_HOLD = re.compile(r"\+[~*]")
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
        chosen = choose_part(names, has_lyrics, part)
        self._part = self._parts[chosen.index]
        self.song = Song.from_notes(sung_notes(self._part, all_lyrics), self._tempo(), chosen, self._bars())
        # The controls of a track that has notes of its own on the channel are that track's.
        others = [other for other in self._parts if other is not self._part and other.track in self._simultaneous]
        self._sharing = {other.track for other in others if other.channel == self._part.channel}
        controlling = [index for index in self._simultaneous if index not in self._sharing]
        self._channel = Channel(self._file.tracks, controlling, self._part, self.song, self._ticks_per_quarter)

    def dynamics(self, times: np.ndarray, controller: int) -> np.ndarray:
        """The controller at `times` in seconds, in dB below its full value."""
        return self._channel.dynamics(times, controller)

    def pitch(self, times: np.ndarray) -> np.ndarray:
        """The MIDI pitch that sounds at `times` in seconds, and NaN in rests."""
        return self._channel.pitch(times)

    def amended(self, expression: Expression, how: Amendment) -> bytes:
        """The file with the expression on the part's channel."""
        if self._sharing:
            log.warning(
                "%s: Another track also plays on channel %d. Give it an instrument of its own, or it will follow too.",
                *(self._part.name, self._part.channel + 1),
            )
        channel = self._channel
        if expression.gain_db is not None:
            channel = channel.with_dynamics(expression, how)
        if expression.pitch is not None:
            channel = channel.with_pitch(expression, how)
        return replace(self._file, tracks=list(channel.tracks)).to_bytes()

    @property
    def _simultaneous(self) -> Sequence[int]:
        """The tracks that are played together with the part's."""
        return [self._part.track] if self._file.type == INDEPENDENT_TRACKS else range(len(self._file.tracks))

    def _meta_events(self, kind: int) -> list[Meta]:
        return [event for index in self._simultaneous for event in meta_events(self._file.tracks[index], kind)]

    def _tempo(self) -> Tempo:
        if self._file.division < 0:  # Timed in frames, on which tempo has no effect.
            return Tempo()
        changes = []
        for event in self._meta_events(TEMPO):
            microseconds = max(int.from_bytes(event.data[:TEMPO_BYTES]), 1)
            changes.append((event.tick / self._ticks_per_quarter, MICROSECONDS_A_MINUTE / microseconds))
        return Tempo(changes)

    def _bars(self) -> Bars | None:
        if self._file.division < 0:
            return None
        signatures = [event for event in self._meta_events(TIME_SIGNATURE) if len(event.data) > 1]
        return Bars.changing_at_quarters(
            (event.tick / self._ticks_per_quarter, COMMON_TIME * event.data[0] / 2 ** event.data[1])
            for event in signatures
        )


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The wanted part, or else the one that sings the lyrics."""
    return Project(read_bytes(path, MAX_MEGABYTES), part, encoding).song


def blank(songs: Sequence[Song]) -> bytes:
    """A file with a track and a channel for each song, in the tempo and bars that they share. Text is UTF-8."""
    conductor = []
    for quarter, bpm in songs[0].tempo.changes:
        microseconds = min(round(MICROSECONDS_A_MINUTE / bpm), 256**TEMPO_BYTES - 1)
        tick = round(quarter * TICKS_PER_QUARTER)
        conductor.append(meta_row(tick, TEMPO, microseconds.to_bytes(TEMPO_BYTES)))
    for _, quarter, beats, unit in (songs[0].bars or Bars()).signatures():
        data = bytes([beats, unit.bit_length() - 1, *_METRONOME])
        conductor.append(meta_row(round(quarter * TICKS_PER_QUARTER), TIME_SIGNATURE, data))
    voices = [_track(song, _CHANNELS[k % len(_CHANNELS)]) for k, song in enumerate(songs)]
    return MidiFile(1, TICKS_PER_QUARTER, [in_order(np.array(conductor, EVENT)), *voices]).to_bytes()


def _track(song: Song, channel: int) -> np.ndarray:
    score, track = song.score, [meta_row(0, TRACK_NAME, song.part.name.encode())]
    starts = song.ticks(score.onset, TICKS_PER_QUARTER).tolist()
    ends = song.ticks(score.offset, TICKS_PER_QUARTER).tolist()
    for start, end, pitch, lyric in zip(starts, ends, score.pitch.tolist(), score.lyric, strict=True):
        if lyric:
            track.append(meta_row(start, LYRIC, (MELISMA if _OPENUTAU_HOLD.fullmatch(lyric) else lyric).encode()))
        track.append((start, NOTE_ON, channel, round(pitch), VELOCITY, b""))
        track.append((end, NOTE_OFF, channel, round(pitch), VELOCITY, b""))
    return in_order(np.array(track, EVENT))


def _ticks_per_quarter(division: int) -> float:
    """A file that is timed in SMPTE frames has no beats, and is counted at the default tempo."""
    if division > 0:
        return division
    frames, ticks_per_frame = -(division >> 8), division & 0xFF
    return _FRAME_RATES.get(frames, frames) * ticks_per_frame * 60 / DEFAULT_BPM


def _name(track: np.ndarray, encoding: str | None) -> str:
    """The track's name. It only labels a part, so a byte that cannot be decoded refuses nothing."""
    names = meta_events(track, TRACK_NAME)
    return decode(names[0].data, encoding, errors="replace").strip("\0 ") if names else ""

"""Standard MIDI files. A part is one channel of one track; dynamics are its expression controller."""

import io
import logging
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import mido
import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.song import Note, PartName, Song, Tempo, choose_part

MAX_MEGABYTES = 2
TICKS_PER_QUARTER = 960  # In the files that we make.
DRUM_CHANNEL = 9
EXPRESSION = 11
LYRIC_WITHIN = 0.25  # Quarters between a lyric and the start of its note.

Event = tuple[int, mido.Message | mido.MetaMessage]  # Ticks from the start, and what happens then.
log = logging.getLogger(__name__)


@dataclass
class _Part:
    track: int
    channel: int
    notes: list[Note]
    lyrics: dict[int, str] = field(default_factory=dict)  # By the index of their note.


class _File:
    """A MIDI file in absolute time, with one of its parts chosen."""

    def __init__(self, data: bytes, wanted: PartName) -> None:
        self.midi = _parse(data)
        self.ticks = self.midi.ticks_per_beat
        self.tracks: list[list[Event]] = [
            list(zip(accumulate(message.time for message in track), track, strict=True)) for track in self.midi.tracks
        ]
        self.parts = [part for index in range(len(self.tracks)) for part in self._parts_in(index)]
        if not self.parts and b"DM:0000:" in data:
            raise InputError("this is a VOCALOID sequence with no MIDI notes; export it as a standard MIDI file")
        for index in range(len(self.tracks)):
            self._attach_lyrics(index)
        titles = [_text(track.name) for track in self.midi.tracks]
        names = [titles[part.track] or f"channel {part.channel + 1}" for part in self.parts]
        self.part = self.parts[choose_part(names, [bool(part.lyrics) for part in self.parts], wanted)]
        # Only in a type 2 file does each track keep its own time.
        timed = [self.tracks[self.part.track]] if self.midi.type == 2 else self.tracks
        changes = [(tick, message.tempo) for track in timed for tick, message in track if message.type == "set_tempo"]
        tempo = Tempo((tick / self.ticks, 6e7 / max(microseconds, 1)) for tick, microseconds in changes)
        notes = [note._replace(lyric=self.part.lyrics.get(k, "")) for k, note in enumerate(self.part.notes)]
        self.song = Song.from_notes(notes, tempo)

    def is_expression(self, message: mido.Message) -> bool:
        return message.is_cc(EXPRESSION) and message.channel == self.part.channel

    def _parts_in(self, index: int) -> list[_Part]:
        notes: dict[int, list[Note]] = defaultdict(list)
        held: dict[tuple[int, int], deque[float]] = defaultdict(deque)
        for tick, message in self.tracks[index]:
            if message.type == "note_on" and message.velocity:
                held[message.channel, message.note].append(tick / self.ticks)
            elif message.type in ("note_on", "note_off") and (starts := held[message.channel, message.note]):
                notes[message.channel].append(Note(starts.popleft(), tick / self.ticks, message.note))
        for (channel, pitch), starts in held.items():  # Never released, so they last to the end of the track.
            notes[channel] += [Note(start, self.tracks[index][-1][0] / self.ticks, pitch) for start in starts]
        sounding = {channel: sorted(n for n in notes[channel] if n.end > n.start) for channel in sorted(notes)}
        return [_Part(index, channel, line) for channel, line in sounding.items() if line and channel != DRUM_CHANNEL]

    def _attach_lyrics(self, index: int) -> None:
        """Give a track's lyrics to whichever of its parts they fit best, or of all parts if it has none."""
        quarters, syllables = _lyrics(self.tracks[index], self.ticks)
        if not syllables:
            return
        parts = [part for part in self.parts if part.track == index] or self.parts
        placings = [_place(quarters, syllables, part.notes) for part in parts]
        fits = [len(placed) / (len(part.notes) + len(syllables)) for part, placed in zip(parts, placings, strict=True)]
        for part, placed, fit in zip(parts, placings, fits, strict=True):
            if fit == max(fits) and (part.track == index or not part.lyrics):
                part.lyrics = placed


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    return _File(read_bytes(path, MAX_MEGABYTES), part).song


def read_dynamics(path: Path, part: PartName, times: np.ndarray) -> np.ndarray:
    """The expression controller at `times`, in dB below its full value."""
    file = _File(read_bytes(path, MAX_MEGABYTES), part)
    steps = [(tick, message.value) for tick, message in file.tracks[file.part.track] if file.is_expression(message)]
    ticks, values = np.array([(0, 127), *steps]).T
    latest = np.searchsorted(ticks, file.song.ticks(times, file.ticks), "right") - 1
    return 40 * np.log10(np.maximum(values[latest], 1) / 127)


def original(path: Path) -> bytes:
    return read_bytes(path, MAX_MEGABYTES)


def blank(song: Song) -> bytes:
    """A file of the song's tempo, notes and lyrics."""
    score = song.score
    conductor = [
        (round(quarter * TICKS_PER_QUARTER), mido.MetaMessage("set_tempo", tempo=min(round(6e7 / bpm), 0xFFFFFF)))
        for quarter, bpm in song.tempo.changes
    ]
    voice: list[Event] = [(0, mido.MetaMessage("track_name", name="Voice"))]
    starts, ends = (song.ticks(times, TICKS_PER_QUARTER).tolist() for times in (score.onset, score.offset))
    for start, end, pitch, lyric in zip(starts, ends, score.pitch.tolist(), score.lyric, strict=True):
        if lyric:  # mido writes text as Latin-1, so UTF-8 bytes are passed through it.
            voice.append((start, mido.MetaMessage("lyrics", text=lyric.encode().decode("latin-1"))))
        voice.append((start, mido.Message("note_on", note=round(pitch), velocity=100)))
        voice.append((end, mido.Message("note_off", note=round(pitch))))
    return _saved(mido.MidiFile(ticks_per_beat=TICKS_PER_QUARTER), [conductor, voice])


def with_dynamics(data: bytes, part: PartName, times: np.ndarray, gain_db: np.ndarray) -> bytes:
    """The file with the part's expression replaced. The controller only attenuates, so the peak becomes 127."""
    file = _File(data, part)
    values = np.maximum(np.rint(127 * 10 ** ((gain_db - gain_db.max()) / 40)), 1).astype(int)
    changed = np.diff(values, prepend=-1) != 0
    curve = [
        (tick, mido.Message("control_change", channel=file.part.channel, control=EXPRESSION, value=value))
        for tick, value in zip(
            file.song.ticks(times[changed], file.ticks).tolist(), values[changed].tolist(), strict=True
        )
    ]
    sharing = {other.track for other in file.parts if other.channel == file.part.channel and other is not file.part}
    if sharing and file.midi.type != 2:
        log.warning("Another track also plays on channel %d, and will follow these dynamics.", file.part.channel + 1)
    tracks = [
        track if index in sharing else [event for event in track if not file.is_expression(event[1])]
        for index, track in enumerate(file.tracks)
    ]
    if sum(map(len, tracks)) < sum(map(len, file.tracks)):
        log.warning("The part already had an expression curve, which the export replaces.")
    # At one tick the curve comes after the set-up, which may reset controllers, and before the notes.
    first_note = file.part.notes[0].start * file.ticks
    own = tracks[file.part.track]
    split = next(k for k, (tick, message) in enumerate(own) if tick >= first_note - 0.5 and message.type == "note_on")
    tracks[file.part.track] = own[:split] + curve + own[split:]
    return _saved(file.midi, tracks)


def _parse(data: bytes) -> mido.MidiFile:
    # mido would take minutes to read such a run as one number.
    if max(map(len, re.findall(rb"[\x80-\xff]+", data)), default=0) > 10_000:
        raise InputError("cannot be read as MIDI (it holds an endless number); export it again")
    try:
        midi = mido.MidiFile(file=io.BytesIO(data))
    except (OSError, EOFError, ValueError, LookupError, mido.KeySignatureError) as error:
        cause = str(error)[:80] or "it ends too soon"
        raise InputError(f"cannot be read as MIDI ({cause}); export it again") from error
    if midi.ticks_per_beat <= 0:
        raise InputError("it is timed in SMPTE frames; export it again in beats")
    for message in (message for track in midi.tracks for message in track):
        if message.time >= 1 << 28 or message.is_realtime or midi.type not in (0, 1, 2):
            raise InputError("it breaks the MIDI file standard; export it again")
        if message.type == "unknown_meta":  # mido drops the time before such an event, which would move later notes.
            raise InputError(f"it has a non-standard event of type {message.type_byte}; export it again")
    return midi


def _saved(midi: mido.MidiFile, tracks: Iterable[Iterable[Event]]) -> bytes:
    midi.tracks = []
    for track in tracks:
        events = sorted(track, key=lambda event: event[0])
        waits = np.diff([tick for tick, _ in events], prepend=0).tolist()
        midi.tracks.append([message.copy(time=wait) for (_, message), wait in zip(events, waits, strict=True)])
    if len(midi.tracks) > 1:
        midi.type = midi.type or 1
    midi.save(file=(buffer := io.BytesIO()))
    return buffer.getvalue()


def _text(latin: str) -> str:
    """mido reads every text as Latin-1."""
    return latin if latin.isascii() else decode(latin.encode("latin-1"))


def _lyrics(track: Sequence[Event], ticks: int) -> tuple[np.ndarray, list[str]]:
    """When each syllable comes, in quarters, and its text. Karaoke files use text events, after headers with @."""
    events = [(tick, message.text) for tick, message in track if message.type == "lyrics"]
    texts = [(tick, message.text) for tick, message in track if message.type == "text"]
    if not events and any(text.startswith("@") for _, text in texts):
        events = [(tick, text.lstrip("/\\")) for tick, text in texts if not text.startswith("@")]
    events = [
        (tick, text) for tick, raw in events if (text := " ".join(filter(None, raw.strip(" \0\r\n").split("\n"))))
    ]
    # Decoded together, because one syllable is too short to show its encoding.
    syllables = _text("\n".join(text for _, text in events)).split("\n") if events else []
    return np.array([tick / ticks for tick, _ in events]), syllables


def _place(quarters: np.ndarray, syllables: Sequence[str], notes: Sequence[Note]) -> dict[int, str]:
    """Each syllable on the note that starts nearest to it."""
    starts = np.array([note.start for note in notes])
    nearest = np.searchsorted((starts[:-1] + starts[1:]) / 2, quarters)
    placed: dict[int, str] = {}
    for k, quarter, text in zip(nearest.tolist(), quarters, syllables, strict=False):
        if abs(starts[k] - quarter) <= LYRIC_WITHIN:
            placed.setdefault(k, text)
    return placed

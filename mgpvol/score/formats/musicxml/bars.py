"""A MusicXML part as it is written: bar by bar, its notes, tempos and dynamics, timed in quarters."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats.musicxml.tempo_marks import printed_tempo

# These bound the work that a small file can cause, since repeats multiply whatever a bar holds.
MAX_BARS = 10_000
MAX_ELEMENTS_IN_BAR = 1000
MAX_BEATS_IN_BAR = 256
WHOLE_NOTE = 4.0  # Quarters.
_SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}  # Above C.


class Voice(NamedTuple):
    """One strand of a part, by the numbers that the file gives."""

    staff: str
    number: str


class WrittenNote(NamedTuple):
    """A note as it stands in its bar, at its sounding pitch. `lyrics` are by the name of their line."""

    start: float
    length: float
    pitch: float
    lyrics: dict[str, str]
    tied: bool  # To the next note.
    voice: Voice


@dataclass
class Bar:
    """Times are in quarters from the start of the bar. `meter` is the time signature's length, if there is one."""

    length: float = 0.0
    meter: float | None = None
    notes: list[WrittenNote] = field(default_factory=list)
    voices: set[Voice] = field(default_factory=set)  # Those that only rest too.
    tempos: list[tuple[float, float]] = field(default_factory=list)  # Quarters a minute.
    signs: list[tuple[float, str]] = field(default_factory=list)  # Of dynamics, as WrittenDynamics takes them.


def read_bars(part: Element) -> list[Bar]:
    """The part's bars in written order. Of a chord, only the highest note is kept."""
    measures = part.findall("measure")
    if len(measures) > MAX_BARS or any(len(measure) > MAX_ELEMENTS_IN_BAR for measure in measures):
        raise InputError(f"more than {MAX_BARS:,} bars, or {MAX_ELEMENTS_IN_BAR:,} marks in a bar; split the score")
    reader = _Reader()
    return [reader.read(measure) for measure in measures]


def staff_of(note: Element) -> str:
    """The number of the note's staff, from the top."""
    return _text(note, "staff") or "1"


class _Reader:
    """Follows MusicXML's position in time through a part, with the settings that hold from bar to bar."""

    def __init__(self) -> None:
        self.divisions = 1.0  # Of a quarter.
        self.meter: float | None = None
        self.transposition = 0.0  # Semitones from the written pitch to the sounding one.
        self.position = 0.0
        self.chord_start = 0.0
        self.grace_lyrics: dict[str, str] = {}

    def read(self, measure: Element) -> Bar:
        bar, self.position, self.chord_start = Bar(), 0.0, 0.0
        skipped_to = 0.0
        for element in measure:
            if element.tag == "attributes":
                self._read_attributes(element)
            elif element.tag == "note":
                self._read_note(element, bar)
            elif element.tag == "backup":
                self.position = max(self.position - self._quarters(element, "duration"), 0)
            elif element.tag == "forward":
                self.position += self._quarters(element, "duration")
                skipped_to = max(skipped_to, self.position)
            elif element.tag == "direction":
                self._read_direction(element, bar)
            elif element.tag == "sound":
                self._read_sound(element, self.position, bar)
        # A skip is an unprinted rest, unless it passes the bar line to place a mark.
        bar.length, bar.meter = max(bar.length, min(skipped_to, self.meter or math.inf)), self.meter
        if not bar.notes and bar.length in (0, WHOLE_NOTE):  # A whole rest fills a bar of any length.
            bar.length = self.meter or WHOLE_NOTE
        bar.notes.sort(key=lambda note: note.start)
        return bar

    def _read_attributes(self, attributes: Element) -> None:
        self.divisions = _number(attributes, "divisions", self.divisions)
        if self.divisions <= 0:
            raise InputError("it divides a quarter into no parts (<divisions>); export it again")
        if (time := attributes.find("time")) is not None:
            self.meter = _meter(time)
        if (transpose := attributes.find("transpose")) is not None:
            self.transposition = _number(transpose, "chromatic") + 12 * _number(transpose, "octave-change")

    def _read_note(self, note: Element, bar: Bar) -> None:
        if note.find("grace") is not None:  # It takes no time, and a syllable that starts on it passes on.
            self.grace_lyrics = self.grace_lyrics or _lyrics(note)
            return
        length, in_chord = self._quarters(note, "duration"), note.find("chord") is not None
        if not in_chord:
            self.chord_start, self.position = self.position, self.position + length
            bar.length = max(bar.length, self.position)
        voice = Voice(staff_of(note), _text(note, "voice") or "1")
        bar.voices.add(voice)
        bar.signs += [(self.chord_start, mark.tag) for mark in note.iterfind("notations/dynamics/*")]
        lyrics, self.grace_lyrics = _lyrics(note) or self.grace_lyrics, {}
        pitch = note.find("pitch")
        if pitch is None or note.find("cue") is not None:
            return
        ties = [*note.findall("tie"), *note.findall("notations/tied")]
        tied = any(tie.get("type") in ("start", "continue") for tie in ties)
        written = WrittenNote(self.chord_start, length, _pitch(pitch) + self.transposition, lyrics, tied, voice)
        if in_chord and bar.notes and bar.notes[-1].start == self.chord_start:
            first = bar.notes.pop()
            top = written if written.pitch > first.pitch else first
            written = first._replace(pitch=top.pitch, tied=top.tied, lyrics=lyrics | first.lyrics)
        bar.notes.append(written)

    def _read_direction(self, direction: Element, bar: Bar) -> None:
        printed_at = self.position + self._quarters(direction, "offset")
        bar.signs += [(printed_at, mark.tag) for mark in direction.iterfind("direction-type/dynamics/*")]
        bar.signs += [(printed_at, wedge.get("type", "")) for wedge in direction.iterfind("direction-type/wedge")]
        played_at = printed_at if direction.find("offset[@sound='yes']") is not None else self.position
        sound = direction.find("sound")
        if sound is not None and _tempo_of(sound):  # What is played overrules what is printed.
            self._read_sound(sound, played_at, bar)
        elif bpm := printed_tempo(direction):
            bar.tempos.append((played_at, bpm))

    def _read_sound(self, sound: Element, played_at: float, bar: Bar) -> None:
        if sound.find("offset") is not None:
            played_at = self.position + self._quarters(sound, "offset")
        if bpm := _tempo_of(sound):
            bar.tempos.append((played_at, bpm))

    def _quarters(self, parent: Element, tag: str) -> float:
        return _number(parent, tag) / self.divisions


def _meter(time: Element) -> float | None:
    """The quarters in a bar of a signature such as 3/4, 3+2/8 or 2/4 + 3/8."""
    quarters = 0.0
    for beats, beat_type in zip(time.findall("beats"), time.findall("beat-type"), strict=False):
        quarters += _beats(beats) * WHOLE_NOTE / max(_beats(beat_type), 1)
    if sum(map(_beats, time.findall("beats"))) > MAX_BEATS_IN_BAR:
        raise InputError(f"a time signature exceeds the limit of {MAX_BEATS_IN_BAR} beats; correct it")
    return quarters or None


def _beats(element: Element) -> float:
    return sum(map(float, re.findall(r"\d+", element.text or "")))


def _pitch(pitch: Element) -> float:
    step = _text(pitch, "step").upper()
    if step not in _SEMITONES or not _text(pitch, "octave"):
        raise InputError("a note lacks its step or its octave; export it again")
    return 12 * (_number(pitch, "octave") + 1) + _SEMITONES[step] + _number(pitch, "alter")


def _lyrics(note: Element) -> dict[str, str]:
    """A note's syllables by their line, which is named by its number or its name, or else by its place on the note."""
    lyrics: dict[str, str] = {}
    for place, lyric in enumerate(note.findall("lyric"), start=1):
        pieces = [child for child in lyric if child.tag in ("text", "elision")]
        text = "".join(piece.text or (" " if piece.tag == "elision" else "") for piece in pieces).strip()
        if text:
            lyrics.setdefault(lyric.get("number") or lyric.get("name") or str(place), text)
    return lyrics


def _tempo_of(sound: Element) -> float:
    """0 where it gives none."""
    return _parse_number(sound.get("tempo", "").strip() or "0", "tempo")


def _text(parent: Element, tag: str) -> str:
    return (parent.findtext(tag) or "").strip()


def _number(parent: Element, tag: str, default: float = 0.0) -> float:
    text = _text(parent, tag)
    return _parse_number(text, tag) if text else default


def _parse_number(text: str, name: str) -> float:
    try:
        if math.isfinite(number := float(text.replace(",", "."))):  # Some programs follow the system's decimal mark.
            return number
    except ValueError:
        pass
    raise InputError(f"it is not valid MusicXML (it has {text[:20]!r} as a {name}); export it again")

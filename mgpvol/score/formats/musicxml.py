"""MusicXML and its compressed form, as sounding pitches in the order that they are played."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from music21 import dynamics, exceptions21, stream, tempo
from music21.musicxml.xmlToM21 import PartParser

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import musicxml_tree
from mgpvol.score.formats.repeats import play_order
from mgpvol.score.notes import DYNAMICS, check_count
from mgpvol.score.song import DEFAULT_BPM, Note, PartName, Song, Tempo, choose_part

TOUCHING = 1e-6  # Quarters.


class _Written(NamedTuple):
    """A note as it stands in its bar."""

    start: float
    length: float
    pitch: float
    verses: dict[int, str]
    tie: str
    voice: str


def read(path: Path, part: PartName) -> Song:
    root = musicxml_tree.load(path)
    parts = root.findall("part")
    pitched = [element for element in parts if element.find("measure/note/pitch") is not None]
    titles = {entry.get("id"): entry.findtext("part-name") for entry in root.iter("score-part")}
    names = [titles.get(element.get("id")) or element.get("id", "") for element in pitched]
    sung = [any(text.text for text in element.iterfind("measure/note/lyric/text")) for element in pitched]
    voice = pitched[choose_part(names, sung, part)]
    order = play_order([voice, parts[0]])
    # Tempo is often marked in the top part alone.
    conductor = max([voice, *parts], key=lambda p: len(p.findall(".//sound[@tempo]") + p.findall(".//metronome")))
    try:
        line = _parse(voice)
        return _play(line, line if conductor is voice else _parse(conductor), order)
    except InputError:
        raise
    except (
        exceptions21.Music21Exception,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        ArithmeticError,
    ) as error:
        raise InputError(f"it is not valid MusicXML ({str(error)[:80]}); export it again") from error


def _parse(part: Element) -> stream.Part:
    musicxml_tree.simplify(part)
    part.set("id", "P")
    parser = PartParser(part, Element("score-part", id="P"))
    with warnings.catch_warnings(action="ignore"):
        parser.parse()
        parser.stream.toSoundingPitch(inPlace=True)
    return parser.stream


def _play(line: stream.Part, conductor: stream.Part, order: Sequence[int]) -> Song:
    bars = list(line.getElementsByClass(stream.Measure))
    edges = [float(bar.offset) for bar in bars] + [float(bars[-1].offset + bars[-1].highestTime)]
    written, tempos, dynamic = _sung_voices(bars), _tempos(conductor, len(bars)), _Dynamics(line)
    check_count(sum(len(written[index]) for index in order))
    notes: list[Note] = []
    changes: list[tuple[float, float]] = []
    tied: dict[float, int] = {}  # By pitch, the note that is waiting for the end of its tie.
    now, visits = 0.0, Counter[int]()
    for index in order:
        verses = sorted({verse for note in written[index] for verse in note.verses}) or [1]
        verse = verses[min(visits[index], len(verses) - 1)]
        for note in written[index]:
            start, end, lyric = now + note.start, now + note.start + note.length, note.verses.get(verse, "")
            held = tied.pop(note.pitch, None)
            if held is not None and abs(notes[held].end - start) < TOUCHING and lyric in ("", "-", "ー"):
                notes[held] = notes[held]._replace(end=end)
            else:
                held = len(notes)
                notes.append(Note(start, end, note.pitch, lyric, dynamic.at(edges[index] + note.start, note.length)))
            if note.tie in ("start", "continue"):
                tied[note.pitch] = held
        changes += [(now + offset, bpm) for offset, bpm in tempos[index]]
        now += edges[index + 1] - edges[index]
        visits[index] += 1
    steady = [change for k, change in enumerate(changes) if k == 0 or change[1] != changes[k - 1][1]]
    return Song.from_notes(list(_with_melismas(notes)), Tempo(steady))


def _sung_voices(bars: Sequence[stream.Measure]) -> list[list[_Written]]:
    """Each bar's notes in time order. In a bar where only some voices have lyrics, the others accompany."""
    result = []
    for bar in bars:
        notes = sorted(_written(bar), key=lambda note: note.start)
        sung = {note.voice for note in notes if note.verses}
        result.append([note for note in notes if note.voice in sung or not sung])
    return result


def _written(bar: stream.Measure) -> Iterator[_Written]:
    for voice in (bar, *bar.voices):
        for event in voice.notes:
            verses = {lyric.number: lyric.text for lyric in reversed(event.lyrics) if lyric.text}
            top = max(getattr(event, "notes", [event]), key=lambda note: note.pitch.ps)
            tie = top.tie.type if top.tie else ""
            yield _Written(float(event.offset), float(event.quarterLength), top.pitch.ps, verses, tie, str(voice.id))


def _tempos(conductor: stream.Part, count: int) -> list[list[tuple[float, float]]]:
    """For each bar, the tempo written before it and then its own changes, so that a repeat returns to its tempo."""
    bars = list(conductor.getElementsByClass(stream.Measure))
    result, bpm = [], DEFAULT_BPM
    for index in range(count):
        marks = bars[index].getElementsByClass(tempo.MetronomeMark) if index < len(bars) else []
        changes = [(0.0, bpm)] + [(float(mark.offset), new) for mark in marks if (new := mark.getQuarterBPM())]
        result.append(changes)
        bpm = changes[-1][1]
    return result


def _with_melismas(notes: Sequence[Note]) -> Iterator[Note]:
    """A note with no lyric carries on the syllable that runs into it."""
    syllable_end = -1.0
    for note in notes:
        if not note.lyric and abs(note.start - syllable_end) < TOUCHING:
            note = note._replace(lyric="-")
        syllable_end = note.end if note.lyric else syllable_end
        yield note


class _Dynamics:
    """The written level through a part. A hairpin leads to the mark at its end, or else moves by one step."""

    MARK_WITHIN = 1.0  # Quarters after a hairpin.

    def __init__(self, line: stream.Part) -> None:
        flat = line.flatten()
        marks = [
            (float(mark.offset), DYNAMICS[mark.value]) for mark in flat[dynamics.Dynamic] if mark.value in DYNAMICS
        ]
        changes = [(at, at, float(level), 0) for at, level in marks]  # Start, end, level reached, direction.
        places = np.array([at for at, _ in marks])
        for wedge in flat[dynamics.DynamicWedge]:
            first, last = wedge.getFirst(), wedge.getLast()
            start, end = float(flat.elementOffset(first)), float(flat.elementOffset(last) + last.quarterLength)
            following = np.searchsorted(places, end - TOUCHING)
            marked = following < len(marks) and places[following] <= end + self.MARK_WITHIN
            direction = 1 if isinstance(wedge, dynamics.Crescendo) else -1
            changes.append((start, end, marks[following][1] if marked else np.nan, direction))
        self._ramps: list[tuple[float, float, float, float]] = [(-np.inf, -np.inf, np.nan, np.nan)]
        for start, end, level, direction in sorted(changes, key=lambda change: change[:2]):
            before = np.nan_to_num(self._ramps[-1][3])  # Unmarked music is taken to be mf.
            if direction and not (level - before) * direction > 0:
                level = before + direction
            self._ramps.append((start, end, before, level))
        self._starts = np.array([ramp[0] for ramp in self._ramps])

    def at(self, quarter: float, length: float) -> float:
        """The level of a note: what is in force at its start, taken at its middle."""
        start, end, before, after = self._ramps[np.searchsorted(self._starts, quarter + TOUCHING) - 1]
        return float(np.interp(quarter + length / 2, [start, end], [before, after])) if end > start else after

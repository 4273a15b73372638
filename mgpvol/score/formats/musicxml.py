"""MusicXML and its compressed form, as sounding pitches in the order that they are played."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from music21 import dynamics, exceptions21, stream, tempo
from music21.musicxml.xmlToM21 import MeasureParser, PartParser
from music21.note import NotRest

from mgpvol.backbone.errors import InputError
from mgpvol.score.dynamics import WrittenDynamics
from mgpvol.score.formats import musicxml_tree
from mgpvol.score.formats.repeats import play_order
from mgpvol.score.notes import check_count
from mgpvol.score.song import DEFAULT_BPM, Note, PartName, Song, Tempo, choose_part

TOUCHING = 1e-6  # Quarters.


class _Written(NamedTuple):
    """A note as it stands in its bar."""

    start: float
    length: float
    pitch: float
    verses: dict[int, str]
    tied: bool  # To the next note.


class _Bar(NamedTuple):
    """Times are in quarters from the start of the bar."""

    length: float
    notes: list[_Written]
    tempos: list[tuple[float, float]]
    marks: list[tuple[float, str]]


def read(path: Path, part: PartName, encoding: str | None) -> Song:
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


def holds_notes(path: Path) -> bool:
    """Whether the XML is a score."""
    with path.open("rb") as file:
        return b"<score-" in file.read(10_000).replace(b"\0", b"")


def _parse(part: Element) -> list[_Bar]:
    """Bar by bar, because the time that music21 takes over a whole part grows with the square of its length."""
    musicxml_tree.simplify(part)
    bars, context, meter, semitones = [], PartParser(), 4.0, 0.0
    for element in part.findall("measure"):
        parser = MeasureParser(element, context)
        with warnings.catch_warnings(action="ignore"):
            parser.parse()
        bar = parser.stream
        meter = float(bar.timeSignature.barDuration.quarterLength) if bar.timeSignature else meter
        semitones = parser.transposition.semitones if parser.transposition else semitones
        length, notes = float(bar.highestTime), _sung_notes(bar, semitones)
        if not notes and length in (0, 4):  # A whole rest fills a bar of any length.
            length = meter
        tempos = [(float(mark.offset), bpm) for mark in bar[tempo.MetronomeMark] if (bpm := mark.getQuarterBPM())]
        bars.append(_Bar(length, notes, tempos, [(float(mark.offset), mark.value) for mark in bar[dynamics.Dynamic]]))
    return bars


def _sung_notes(bar: stream.Measure, transposition: float) -> list[_Written]:
    """A bar's notes in time order. Where only some voices have lyrics, the others accompany."""
    voices = [[_written(event, transposition) for event in voice.notes] for voice in (bar, *bar.voices)]
    sung = [voice for voice in voices if any(note.verses for note in voice)] or voices
    return sorted((note for voice in sung for note in voice), key=lambda note: note.start)


def _written(event: NotRest, transposition: float) -> _Written:
    verses = {lyric.number: lyric.text for lyric in reversed(event.lyrics) if lyric.text}
    top: Any = max(getattr(event, "notes", [event]), key=lambda note: note.pitches[0].ps)
    tied = top.tie is not None and top.tie.type in ("start", "continue")
    return _Written(float(event.offset), float(event.quarterLength), top.pitch.ps + transposition, verses, tied)


def _play(bars: Sequence[_Bar], conductor: Sequence[_Bar], order: Sequence[int]) -> Song:
    edges = [0.0, *accumulate(bar.length for bar in bars)]
    tempos = _tempos(conductor, len(bars))
    dynamic = WrittenDynamics([(edges[k] + offset, mark) for k, bar in enumerate(bars) for offset, mark in bar.marks])
    check_count(sum(len(bars[index].notes) for index in order))
    notes: list[Note] = []
    changes: list[tuple[float, float]] = []
    tied: dict[float, int] = {}  # By pitch, the note that is waiting for the end of its tie.
    now, visits = 0.0, Counter[int]()
    for index in order:
        verses = sorted({verse for note in bars[index].notes for verse in note.verses}) or [1]
        verse = verses[min(visits[index], len(verses) - 1)]
        for note in bars[index].notes:
            start, end, lyric = now + note.start, now + note.start + note.length, note.verses.get(verse, "")
            held = tied.pop(note.pitch, None)
            if held is not None and abs(notes[held].end - start) < TOUCHING and lyric in ("", "-", "ー"):
                notes[held] = notes[held]._replace(end=end)
            else:
                held = len(notes)
                notes.append(Note(start, end, note.pitch, lyric, dynamic.at(edges[index] + note.start, note.length)))
            if note.tied:
                tied[note.pitch] = held
        changes += [(now + offset, bpm) for offset, bpm in tempos[index]]
        now += bars[index].length
        visits[index] += 1
    steady = [change for k, change in enumerate(changes) if k == 0 or change[1] != changes[k - 1][1]]
    return Song.from_notes(list(_with_melismas(notes)), Tempo(steady))


def _tempos(conductor: Sequence[_Bar], count: int) -> list[list[tuple[float, float]]]:
    """For each bar, the tempo written before it and then its own changes, so that a repeat returns to its tempo."""
    result, bpm = [], DEFAULT_BPM
    for index in range(count):
        result.append([(0.0, bpm), *(conductor[index].tempos if index < len(conductor) else [])])
        bpm = result[-1][-1][1]
    return result


def _with_melismas(notes: Sequence[Note]) -> Iterator[Note]:
    """A note with no lyric carries on the syllable that runs into it."""
    syllable_end = -1.0
    for note in notes:
        if not note.lyric and abs(note.start - syllable_end) < TOUCHING:
            note = note._replace(lyric="-")
        syllable_end = note.end if note.lyric else syllable_end
        yield note

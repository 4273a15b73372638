"""MusicXML and its compressed form, as sounding pitches in the order that they are played."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, zip_longest
from pathlib import Path
from xml.etree.ElementTree import Element

from mgpvol.score.bars import Bars, Run
from mgpvol.score.dynamics import ROUNDING, WrittenDynamics
from mgpvol.score.formats.musicxml.bars import Bar, read_bars
from mgpvol.score.formats.musicxml.document import holds_notes, load
from mgpvol.score.formats.musicxml.repeats import play_order
from mgpvol.score.formats.musicxml.verses import sung_syllables
from mgpvol.score.formats.musicxml.voices import chosen_voice, sung_line
from mgpvol.score.notes import check_count
from mgpvol.score.song import DEFAULT_BPM, MELISMA, Note, PartName, Song, Tempo, with_melismas

__all__ = ["holds_notes", "read"]

_UNDER_A_TIE = ("", MELISMA, "ー")  # Any other lyric is a new syllable, and the tie was for another verse.


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The wanted part, or else the only one with lyrics."""
    root = load(path, encoding)
    chosen, place = chosen_voice(root, part)
    check_count(len(chosen.part.findall("measure/note")))
    parts = root.findall("part")
    order = play_order([chosen.part, parts[0]])
    others = [read_bars(other) for other in parts if other is not chosen.part]
    bars = sung_line(list(_in_ensemble(read_bars(chosen.part), others)), chosen.staff)
    check_count(sum(len(bars[index].notes) for index in order))
    notes = with_melismas(_played_notes(bars, order), ROUNDING)
    return Song.from_notes(notes, _played_tempo(bars, order), place, _played_bars(chosen.part, bars, order))


def _in_ensemble(bars: Sequence[Bar], others: Sequence[Sequence[Bar]]) -> Iterator[Bar]:
    """The part's bars, with the tempos that only other parts mark, and as long as theirs where it omits a rest."""
    for bar, *beside in zip_longest(bars, *others):
        if bar is None:
            return
        beside = [other for other in beside if other]
        longest = max((other.length for other in beside if other.notes), default=0)
        tempos = dict(change for marked in [*reversed(beside), bar] for change in marked.tempos)
        yield replace(bar, length=max(bar.length, min(longest, bar.meter or 0)), tempos=sorted(tempos.items()))


def _played_notes(bars: Sequence[Bar], order: Sequence[int]) -> list[Note]:
    """The notes with repeats written out and ties joined."""
    written_starts = [0.0, *accumulate(bar.length for bar in bars)]
    signs = [(written_starts[k] + offset, sign) for k, bar in enumerate(bars) for offset, sign in bar.signs]
    dynamics = WrittenDynamics(signs)
    notes: list[Note] = []
    open_ties: dict[float, int] = {}  # By pitch, the index of the note that waits for the end of its tie.
    bar_start = 0.0
    for index, syllables in zip(order, sung_syllables(bars, order), strict=True):
        for written, syllable in zip(bars[index].notes, syllables, strict=True):
            start = bar_start + written.start
            held = open_ties.pop(written.pitch, None)
            if held is not None and abs(notes[held].end - start) < ROUNDING and syllable in _UNDER_A_TIE:
                notes[held] = notes[held]._replace(end=start + written.length)
            else:
                held = len(notes)
                level = dynamics.at(written_starts[index] + written.start, written.length)
                notes.append(Note(start, start + written.length, written.pitch, syllable, level))
            if written.tied:
                open_ties[written.pitch] = held
        bar_start += bars[index].length
    return notes


def _played_bars(part: Element, bars: Sequence[Bar], order: Sequence[int]) -> Bars:
    """The bars by their printed numbers. One that has none, such as the half after a repeat, shares the last."""
    numbers = [0]
    for measure in part.iterfind("measure"):
        label = measure.get("number", str(numbers[-1] + 1))
        printed = re.match(r"\s*([0-9]{1,9})", label)
        numbers.append(int(printed[1]) if printed else numbers[-1])
    starts = accumulate((bars[index].length for index in order), initial=0.0)
    return Bars([Run(numbers[k + 1], start, bars[k].length) for k, start in zip(order, starts, strict=False)])


def _played_tempo(bars: Sequence[Bar], order: Sequence[int]) -> Tempo:
    """Each bar starts in the tempo that is written before it, so that a repeat returns to its own."""
    opening_bpm = [DEFAULT_BPM]
    for bar in bars:
        opening_bpm.append(bar.tempos[-1][1] if bar.tempos else opening_bpm[-1])
    changes = [(0.0, DEFAULT_BPM)]
    bar_start = 0.0
    for index in order:
        for offset, bpm in [(0.0, opening_bpm[index]), *bars[index].tempos]:
            if bpm != changes[-1][1]:
                changes.append((bar_start + max(offset, 0), bpm))
        bar_start += bars[index].length
    return Tempo(changes)

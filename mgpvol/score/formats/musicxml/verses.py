"""Which of a note's lines of lyrics is sung on each pass through its bar."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from mgpvol.score.dynamics import ROUNDING
from mgpvol.score.formats.musicxml.bars import Bar

LONGEST_MELISMA = 3  # Notes. If more running have only another verse's syllables, they are a refrain for every verse.


def sung_syllables(bars: Sequence[Bar], order: Sequence[int]) -> Iterator[list[str]]:
    """For each bar as it is played, the syllable of each of its notes; "" where this pass has none."""
    sections = _sections(len(bars), order)
    plays, passes = Counter(order), Counter[int]()
    by_pass: dict[tuple[range, int], dict[int, list[str]]] = {}
    for index in order:
        key = sections[index], passes[index]
        if key not in by_pass:
            by_pass[key] = _one_pass(bars, sections[index], passes[index], is_repeated=plays[index] > 1)
        yield by_pass[key][index]
        passes[index] += 1


def _sections(count: int, order: Sequence[int]) -> list[range]:
    """For each bar, the run of bars that are always played together with it."""
    jumps = [(before, after) for before, after in pairwise(order) if after != before + 1]
    edges = {0, count, *(before + 1 for before, _ in jumps), *(after for _, after in jumps)}
    return [section for start, stop in pairwise(sorted(edges)) for section in [range(start, stop)] * (stop - start)]


def _one_pass(bars: Sequence[Bar], section: range, number: int, is_repeated: bool) -> dict[int, list[str]]:
    """The syllables of a section's bars on one pass, counted from 0.

    Its verses are the lines that stand above one another on some note. A line that never does is where an engraver
    happened to type a syllable, and is sung on every pass.
    """
    notes = [note for index in section for note in bars[index].notes]
    verses = sorted({line for note in notes if len(note.lyrics) > 1 for line in note.lyrics}, key=_line_order)
    verse = verses[min(number, len(verses) - 1)] if verses else None
    shared = _shared_bars(bars, section, verse, verses)
    syllables: dict[int, list[str]] = {index: [] for index in section}
    end_before = 0.0  # Of the last note, counted from the start of the present bar.
    for index in section:
        for note in bars[index].notes:
            # Where nothing is repeated, a syllable after a rest cannot be waiting for a later pass.
            stands_alone = not is_repeated and note.start > end_before + ROUNDING
            usable = [line for line in note.lyrics if line not in verses or index in shared or stands_alone]
            line = verse if verse in note.lyrics else _nearest_line(usable, verse)
            syllables[index].append(note.lyrics[line] if line else "")
            end_before = note.start + note.length
        end_before -= bars[index].length
    return syllables


def _shared_bars(bars: Sequence[Bar], section: range, verse: str | None, verses: Sequence[str]) -> set[int]:
    """The bars that lack the verse because it shares their words, and not because it holds a syllable through them."""
    lines = {index: {line for note in bars[index].notes for line in note.lyrics} for index in section}
    shared = set()
    for has_verse, group in groupby([index for index in section if lines[index]], lambda index: verse in lines[index]):
        run = list(group)
        syllable_count = sum(bool(note.lyrics) for index in run for note in bars[index].notes)
        # Words that the verses share are usually typed once, on the first line.
        on_first_line = all(lines[index] == set(verses[:1]) for index in run)
        if not has_verse and (on_first_line or syllable_count > LONGEST_MELISMA):
            shared.update(run)
    return shared


def _nearest_line(lines: Sequence[str], verse: str | None) -> str | None:
    """The last of the lines that come before the verse, or else the first."""
    ordered = sorted(lines, key=_line_order)
    earlier = [line for line in ordered if verse and _line_order(line) < _line_order(verse)]
    return earlier[-1] if earlier else next(iter(ordered), None)


def _line_order(line: str) -> tuple[list[float], str]:
    """Lines are named 1, 2, ... or, by Sibelius, part1verse1, part1verse2, ..."""
    return [float(number) for number in re.findall(r"\d+", line)], line

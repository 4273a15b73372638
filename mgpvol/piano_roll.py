"""Curves over a song's notes and lyrics, broken into rows as a page of music is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mgpvol.fonts import Fonts
from mgpvol.score.expression import Span
from mgpvol.score.notes import Score

NOTES_IN_A_ROW = 40  # About as many as leave room for their lyrics.
LONGEST_ROW = 20.0  # Seconds, in which the cycles of a vibrato can still be told apart.
MOST_ROWS = 40  # A longer song gets longer rows.
LONGEST_LYRIC = 12  # Characters that are drawn of one.
LYRIC_POINTS, TICK_POINTS = 8, 8
# Inches.
WIDTH, LEFT, RIGHT, TOP = 15.0, 0.7, 0.15, 0.45
PITCH_HEIGHT, CURVE_HEIGHT, ROW_GAP = 2.0, 0.75, 0.42
LETTER_WIDTH = 0.07  # Of a Latin letter in a lyric. A character of the East Asian scripts takes two.

_NOTE_NAMES = ("C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "A♭", "A", "B♭", "B")
_FIRST_WIDE_CHARACTER = "\u1100"


@dataclass(frozen=True, eq=False)
class Line:
    """One part: its notes and, at `times` in seconds, its MIDI `pitch`, other `curves`, and the edges of a `band`."""

    name: str
    score: Score
    times: np.ndarray
    pitch: np.ndarray | None
    curves: Mapping[str, np.ndarray] = field(default_factory=dict)
    band: Sequence[np.ndarray] = ()


def plot_piano_roll(lines: Sequence[Line], unit: str, span: Span = (-math.inf, math.inf)) -> list[Axes]:
    """The axes of each row's notes, on a new figure. Under each row lie the lines' curves, which are in `unit`."""
    start = max(span[0], min(line.score.onset[0] for line in lines) - 0.2)
    end = min(span[1], max(line.score.offset[-1] for line in lines) + 0.2)
    rows = _rows(lines, start, end)
    has_curves = any(line.curves for line in lines)
    row_height = PITCH_HEIGHT + has_curves * CURVE_HEIGHT + ROW_GAP
    figure = Figure((WIDTH, TOP + len(rows) * row_height))
    fonts, rolls, panels = Fonts(), [], []
    for number, row in enumerate(rows):
        top = TOP + number * row_height
        rolls.append(_axes(figure, top, PITCH_HEIGHT, row))
        _draw_notes(rolls[-1], lines, row, fonts)
        if has_curves:
            rolls[-1].set_xticks([])
            panels.append(_axes(figure, top + PITCH_HEIGHT, CURVE_HEIGHT, row))
            _draw_curves(panels[-1], lines, row, unit)
    if panels:  # One scale for the whole song, so that rows can be compared.
        limits = np.array([panel.get_ylim() for panel in panels])
        for panel in panels:
            panel.set_ylim(limits.min(), limits.max())
    legend = figure.legend(*_legend_entries([rolls[0], *panels[:1]]), loc="upper left", ncols=8, frameon=False)
    for text in legend.get_texts():
        text.set(text=fonts.legible(text.get_text()), **fonts.style)
    return rolls


def _rows(lines: Sequence[Line], start: float, end: float) -> list[Span]:
    """Stretches of one length, but for those in which nothing is sung."""
    typical_note = min(float(np.median(np.diff(line.score.onset, append=line.score.offset[-1]))) for line in lines)
    count = min(math.ceil((end - start) / min(NOTES_IN_A_ROW * typical_note, LONGEST_ROW)), MOST_ROWS)
    edges = np.linspace(start, end, count + 1).tolist()
    return [row for row in pairwise(edges) if any(_notes_in(line.score, row).size for line in lines)]


def _notes_in(score: Score, row: Span) -> np.ndarray:
    return np.flatnonzero((score.offset > row[0]) & (score.onset < row[1]))


def _frames_in(line: Line, row: Span) -> slice:
    return slice(*np.searchsorted(line.times, row))


def _axes(figure: Figure, top: float, height: float, row: Span) -> Axes:
    """Placed by hand, in inches from the top, because a layout engine takes seconds over so many."""
    whole = figure.get_figheight()
    ax = figure.add_axes((LEFT / WIDTH, 1 - (top + height) / whole, 1 - (LEFT + RIGHT) / WIDTH, height / whole))
    ax.set_xlim(row)
    ax.tick_params(labelsize=TICK_POINTS, length=2)
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g} s"))
    return ax


def _draw_notes(ax: Axes, lines: Sequence[Line], row: Span, fonts: Fonts) -> None:
    seconds_per_letter = LETTER_WIDTH * (row[1] - row[0]) / (WIDTH - LEFT - RIGHT)
    pitches = np.concatenate([line.score.pitch[_notes_in(line.score, row)] for line in lines])
    for k, line in enumerate(lines):
        score, colour, boxes, free_from = line.score, f"C{k}", [], row[0]
        for note in _notes_in(score, row):
            start, end, pitch, lyric = score.onset[note], score.offset[note], score.pitch[note], score.lyric[note]
            boxes.append([(start, pitch - 0.5), (end, pitch - 0.5), (end, pitch + 0.5), (start, pitch + 0.5)])
            # A lyric goes in the row that has most of its note. One that would run into the last is left out.
            start, is_own = max(start, row[0]), row[0] <= (start + end) / 2 < row[1]
            if lyric and is_own and start >= free_from:
                lyric = fonts.legible(lyric[:LONGEST_LYRIC].strip("[]"))
                ax.text(start, pitch + 0.7, lyric, size=LYRIC_POINTS, clip_on=True, **fonts.style)
                free_from = start + seconds_per_letter * sum(1 + (c >= _FIRST_WIDE_CHARACTER) for c in lyric)
        name = line.name if len(lines) > 1 else "Notes"
        ax.add_collection(PolyCollection(boxes, facecolor=colour, edgecolor="white", alpha=0.25, label=f" {name}"))
        if line.pitch is not None:
            frames, label = _frames_in(line, row), "Pitch" if len(lines) == 1 else None
            ax.plot(line.times[frames], line.pitch[frames], color=colour, lw=1.0, label=label)
    ax.set_ylim(pitches.min() - 2.5, pitches.max() + 2.5)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.yaxis.set_major_formatter(
        FuncFormatter(lambda pitch, _: f"{_NOTE_NAMES[int(pitch) % 12]}{int(pitch) // 12 - 1}")
    )


def _draw_curves(ax: Axes, lines: Sequence[Line], row: Span, unit: str) -> None:
    for k, line in enumerate(lines):
        frames, is_alone = _frames_in(line, row), len(lines) == 1
        for j, (name, values) in enumerate(line.curves.items()):
            colour, label = f"C{j + 1 if is_alone else k}", name.capitalize() if is_alone else None
            ax.plot(line.times[frames], values[frames], color=colour, lw=0.9, label=label)
        if line.band:
            low, high = (edge[frames] for edge in line.band)
            colour, label = ("C1", "90% band") if is_alone else (f"C{k}", None)
            ax.fill_between(line.times[frames], low, high, color=colour, alpha=0.2, lw=0, label=label)
    ax.set_ylabel(unit, fontsize=TICK_POINTS, parse_math=False)
    ax.yaxis.set_major_locator(MaxNLocator(3, prune="upper"))


def _legend_entries(axes: Sequence[Axes]) -> tuple[list, list[str]]:
    entries = [ax.get_legend_handles_labels() for ax in axes]
    return [handle for handles, _ in entries for handle in handles], [name for _, names in entries for name in names]

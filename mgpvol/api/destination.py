"""Where a performance goes: a file whose extension names the format, the stretch of the song, and a figure of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import FIGURE_SUFFIXES, TABLE_SUFFIXES, PathLike, check_writable, same_file
from mgpvol.backbone.pitch import to_pitch
from mgpvol.backbone.tables import write_table
from mgpvol.score.export import EXPORT_SUFFIXES, MIDI_SUFFIXES, check_export, read_expression, write_expressions
from mgpvol.score.expression import EXPRESSION_CONTROLLER, WHOLE_SONG, Amendment, Expression, Span
from mgpvol.score.formats import naming
from mgpvol.score.formats.midi.controls import check_controls
from mgpvol.score.song import Song

AUDIO_SUFFIX = ".wav"
Columns = Mapping[str, np.ndarray]  # On frames from time 0, the first being "time".
PITCH_COLUMNS = HERTZ, CENTS = "pitch_hz", "pitch_cents"
BAND_COLUMNS = "q05", "q95"


@dataclass(frozen=True)
class Destination:
    """The arguments of `write_performance`, which tells what each means. With no `path`, a table is printed."""

    path: PathLike | None
    score: PathLike | None
    bars: Span | None = None
    seconds: Span | None = None
    add: bool = False
    retune: bool = False
    controller: int = EXPRESSION_CONTROLLER
    bend_range: int | None = None
    in_place: bool = False
    plot: PathLike | None = None
    encoding: str | None = None

    @property
    def is_table(self) -> bool:
        """Whether it takes columns, and not an expression."""
        return self._suffix in TABLE_SUFFIXES

    @property
    def needs_score(self) -> bool:
        """Whether the score's file is to be read: as a project to write into, or for its bars."""
        return self.score is not None and (self._suffix in EXPORT_SUFFIXES or self.bars is not None)

    @property
    def _suffix(self) -> str:
        return TABLE_SUFFIXES[0] if self.path is None else Path(self.path).suffix.lower()

    def check(self, inputs: Sequence[PathLike | None] = ()) -> None:
        """Refuse senseless options, and an output that would destroy the score or one of the other `inputs`."""
        if self.path is not None and self._suffix in EXPORT_SUFFIXES:
            check_export(self.path, self.score, self.in_place)
            check_writable(self.path, inputs=[] if self.score and same_file(self.path, self.score) else inputs)
        elif self.path is not None:
            check_writable(self.path, (*TABLE_SUFFIXES, *EXPORT_SUFFIXES, AUDIO_SUFFIX), [self.score, *inputs])
        if self.plot is not None:
            check_writable(self.plot, FIGURE_SUFFIXES, [self.score, *inputs])
        check_controls(self.controller, self.bend_range)
        if self._suffix not in MIDI_SUFFIXES and (self.controller != EXPRESSION_CONTROLLER or self.bend_range):
            raise InputError("--controller and --bend-range are for MIDI; leave them out, or write a .mid file")
        if self.add and self._suffix not in EXPORT_SUFFIXES:
            raise InputError("--add needs a project to add to; leave it out, or write a .mid, .ustx or .ds file")
        if self.bars and self.seconds:
            raise InputError("both --bars and --seconds are given; choose one")
        if (self.bars and not self.bars[0] <= self.bars[1]) or (self.seconds and not self.seconds[0] < self.seconds[1]):
            raise InputError("the range of bars or seconds ends before it starts; give its start first, as in 5-12")

    def amendment(self, songs: Sequence[Song]) -> Amendment:
        """How to write these parts of one file. It is a mistake if the range holds none of their notes."""
        with naming(self.score or "the score"):
            spans = [self.seconds] if self.seconds else self._seconds_of_bars(songs[0]) if self.bars else WHOLE_SONG
            # The first consonant starts before the song does.
            spans = [(start if start > 0 else -math.inf, end) for start, end in spans]
            how = Amendment(spans, self.add, self.retune, self.controller, self.bend_range)
            if not spans or not any(how.notes(song.score).any() for song in songs):
                start, end = min(song.score.onset[0] for song in songs), max(song.score.offset[-1] for song in songs)
                raise InputError(
                    f"no note is in that range; choose one in the singing, from {start:.1f} to {end:.1f} s"
                )
        return how

    def write_expressions(self, parts: Mapping[Song, Expression]) -> None:
        """Sing the parts together, or write them into a project."""
        assert self.path is not None
        how = self.amendment(list(parts))
        if self._suffix == AUDIO_SUFFIX:
            _write_singing(self.path, parts, how)
        else:
            numbers = write_expressions(self.path, self.score, parts, how, self.encoding)
            if self.plot:  # What the file now holds: limited, rounded, and with the tuning that was kept.
                parts = {
                    song: read_expression(self.path, expression.times, number, self.controller, self.encoding)
                    for (song, expression), number in zip(parts.items(), numbers, strict=True)
                }
        curves = {song: {} if one.gain_db is None else {"dynamics": one.gain_db} for song, one in parts.items()}
        self._draw({song: (one.times, one.pitch, curves[song]) for song, one in parts.items()}, "dB", how)

    def write_columns(self, parts: Mapping[Song, Columns], unit: str) -> None:
        """Write the parts under one another, with their names if there are several. `unit` is for the figure."""
        how, tables, contours = self.amendment(list(parts)), [], {}
        for song, columns in parts.items():
            rows = how.spans_hold(columns["time"])
            tables.append({name: values[rows] for name, values in columns.items()})
            if len(parts) > 1:
                tables[-1]["part"] = np.full(rows.sum(), song.part.name, object)
            curves = {name: values for name, values in columns.items() if name not in ("time", *PITCH_COLUMNS)}
            contours[song] = columns["time"], to_pitch(columns[HERTZ]) if HERTZ in columns else None, curves
        write_table(self.path, {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}, 4)
        self._draw(contours, unit, how)

    def _draw(
        self, parts: Mapping[Song, tuple[np.ndarray, np.ndarray | None, Columns]], unit: str, how: Amendment
    ) -> None:
        """Draw each part's times, pitch and further curves, if a figure was asked for."""
        if self.plot is None:
            return
        from mgpvol.piano_roll import Line, plot_piano_roll
        from mgpvol.plots import save

        lines = []
        for song, (times, pitch, columns) in parts.items():
            curves = {name: values for name, values in columns.items() if name not in BAND_COLUMNS}
            band = [columns[name] for name in BAND_COLUMNS if name in columns]
            lines.append(Line(song.part.name, song.score, times, pitch, curves, band))
        save(plot_piano_roll(lines, unit, (how.spans[0][0], how.spans[-1][1]))[0], self.plot)

    def _seconds_of_bars(self, song: Song) -> list[Span]:
        if song.bars is None or self.bars is None:
            raise InputError("it counts seconds and has no bars; give the range with --seconds")
        return [tuple(song.tempo.seconds(passage).tolist()) for passage in song.bars.quarters(*self.bars)]


def _write_singing(path: PathLike, parts: Mapping[Song, Expression], how: Amendment) -> None:
    """Only the stretches that were asked for, one after another."""
    from mgpvol.audio.preview import RATE, sing_together
    from mgpvol.audio.rendering import write_samples

    voices = [(song.score, expression) for song, expression in parts.items()]
    write_samples(path, lambda: sing_together(voices, how.spans_hold), RATE)

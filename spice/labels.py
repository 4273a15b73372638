"""Pitch labels beside the recordings that they describe: tables, Praat's PitchTiers and MIR-1K's .pv files."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mgpvol.backbone.audio import audio_files, open_audio
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, files_in
from mgpvol.backbone.pitch import to_hertz, to_pitch
from mgpvol.backbone.tables import Table, read_table
from spice import pitchtier
from spice.model import as_model
from spice.tracking import read_at

SUFFIXES = (".csv", ".tsv", ".pv", pitchtier.SUFFIX, ".txt")  # Where a recording has several, the earliest counts.
ALIASES = {
    **dict.fromkeys(["t", "times", "timestamp", "seconds", "sec"], "time"),
    **dict.fromkeys(["f0", "freq", "frequencies", "hz", "pitch", "value"], "frequency"),
    **dict.fromkeys(["conf", "periodicity", "voiced_prob", "probability"], "confidence"),
}
THIRD = "third column"  # Of bare rows. Sonic Visualiser puts text there, and others a confidence or a duration.
UNITS = ("hz", "midi")
PV_HOP = 0.02  # Also the time of a .pv file's first line.
AUDIBLE = (20, 8000)  # Hz, at the rate of analysis.
HIGHEST_MIDI = 127
OVERRUN = 0.1  # Seconds by which labels may outlast their recording.
SURE = 0.5  # A label of less confidence is unvoiced, as its tracker would have it.


@dataclass(frozen=True)
class Labels:
    """Sorted (labels,) times in seconds, and the MIDI pitch at each: NaN where unvoiced. `source` is their file."""

    recording: Path
    source: Path
    times: np.ndarray
    pitch: np.ndarray


@dataclass(frozen=True)
class _Rows:
    """Labels as a file has them: values of 0 where unvoiced, in a `unit` that is "" if the file does not say."""

    times: np.ndarray
    values: np.ndarray
    unit: str
    place: Callable[[int], str]  # Where a row stands, for messages.


def labelled_recordings(folder: PathLike, unit: str | None = None, channel: int | None = None) -> list[Labels]:
    """The labels of every recording, in sub-folders too, that has a label file of its stem beside it; at least one."""
    recordings = audio_files(folder, recursive=True)
    sources = sorted(files_in(folder, SUFFIXES, recursive=True), key=lambda path: -SUFFIXES.index(path.suffix.lower()))
    best = {path.with_suffix(""): path for path in sources}
    pairs = [(best[stem], path) for path in recordings if (stem := path.with_suffix("")) in best]
    if not pairs:
        example = recordings[0]
        raise InputError(f"{folder}: no labels; put time,frequency rows for {example.name} in {example.stem}.csv")
    return [read_labels(source, recording, unit, channel) for source, recording in pairs]


def recordings_and_labels(folder: PathLike) -> tuple[Path, ...]:
    """The resolved paths of a folder's recordings, and of every file that may hold their labels."""
    paths = *audio_files(folder, recursive=True), *files_in(folder, SUFFIXES, recursive=True)
    return tuple(path.resolve() for path in paths)


def read_labels(source: Path, recording: Path, unit: str | None = None, channel: int | None = None) -> Labels:
    """One file's labels. `unit`, "hz" or "midi", is that of a table that does not state its own."""
    if unit is not None and unit.lower() not in UNITS:
        raise InputError(f"there is no unit {unit!r}; choose {' or '.join(UNITS)}")
    rows = _READERS.get(source.suffix.lower(), _read_table)(source)
    known_unit = rows.unit or (unit or "").lower()
    voiced = rows.values > 0
    # Far too high a MIDI number would overflow, and is refused as inaudible either way.
    hertz = to_hertz(rows.values.clip(max=2 * HIGHEST_MIDI)) if known_unit == "midi" else rows.values
    hertz = np.where(voiced, hertz, np.nan)

    _check_times(rows, recording)
    for row in np.flatnonzero((hertz < AUDIBLE[0]) | (hertz > AUDIBLE[1]))[:1]:
        raise InputError(
            f"{rows.place(row)}: {rows.values[row]:g} is not an audible pitch; correct it, or write 0 for unvoiced"
        )
    order = _in_order(rows)
    labels = Labels(recording, source, rows.times[order], to_pitch(hertz[order]))
    if not known_unit and voiced.any() and rows.values.max() <= HIGHEST_MIDI:
        _check_not_midi(labels, channel)
    return labels


def _check_times(rows: _Rows, recording: Path) -> None:
    with open_audio(recording) as file:
        seconds = file.frames / file.samplerate
    for row in np.flatnonzero((rows.times < 0) | (rows.times > seconds + OVERRUN))[:1]:
        raise InputError(
            f"{rows.place(row)}: {rows.times[row]:g} s lies outside {recording.name}, "
            f"which lasts {seconds:.2f} s; give times in seconds from its start"
        )


def _in_order(rows: _Rows) -> np.ndarray:
    """The rows' numbers by time, without those that repeat another."""
    order = np.argsort(rows.times, kind="stable")
    same_time = np.diff(rows.times[order], prepend=np.nan) == 0
    same_value = np.diff(rows.values[order], prepend=np.nan) == 0
    for row in order[same_time & ~same_value][:1]:
        raise InputError(
            f"{rows.place(row)}: {rows.times[row]:g} s has two different frequencies; delete one of the rows"
        )
    return order[~same_time]


def _check_not_midi(labels: Labels, channel: int | None) -> None:
    """Numbers up to 127 are a bass's Hz or anyone's MIDI numbers. Only the recording can tell which."""
    voiced = ~np.isnan(labels.pitch)
    heard = read_at(as_model(None).encoder, [(labels.recording, labels.times[voiced])], channel).height
    as_hertz, as_midi = labels.pitch[voiced], to_hertz(labels.pitch[voiced])
    if np.mean(np.abs(heard - as_midi) < 1) > max(np.mean(np.abs(heard - as_hertz) < 1), 0.5):
        raise InputError(
            f"{labels.source}: as Hz the labels disagree with {labels.recording.name}, and as MIDI numbers they fit; "
            "pass --unit midi, or head the column 'pitch (MIDI)'"
        )


def _read_table(source: Path) -> _Rows:
    table = read_table(source, ["time", "frequency"], ALIASES, headerless=True, further=[THIRD])
    if "duration" in table:
        raise InputError(f"{source}: this is a table of notes; put a table of time and frequency in its place")
    if THIRD in table and all(re.fullmatch(r"[\d.,eE+-]+", cell) for cell in table.text(THIRD)):
        raise InputError(f"{source}: a third column of numbers needs a header, such as time,frequency,confidence")
    unit = table.units["frequency"]
    if unit not in ("", *UNITS):
        raise InputError(f"{source}: frequency is in {unit}; convert it to Hz")
    values = table.numbers("frequency", missing=0).clip(min=0)
    return _Rows(table.seconds("time"), values * _voicing(table), unit, _line_of(table))


def _voicing(table: Table) -> np.ndarray:
    """Which rows have a pitch. A tracker's table has a frequency on unvoiced frames too."""
    if "voiced" in table:
        return table.numbers("voiced", words=lambda word: ["false", "true"].index(word.lower())) > 0
    if "confidence" in table:
        confidence = table.numbers("confidence", missing=1)
        for row in np.flatnonzero(confidence > 1)[:1]:
            raise table.mistake("confidence", row, "is over 1; scale the column to run from 0 to 1, or delete it")
        return confidence >= SURE
    return np.ones(len(table), bool)


def _read_pv(source: Path) -> _Rows:
    table = read_table(source, ["frequency"], headerless=True)
    times = PV_HOP * np.arange(1, len(table) + 1)
    return _Rows(times, table.numbers("frequency", missing=0), "midi", _line_of(table))


def _read_pitchtier(source: Path) -> _Rows:
    return _Rows(*pitchtier.read_points(source), "hz", lambda row: f"{source}, point {row + 1}")


def _line_of(table: Table) -> Callable[[int], str]:
    return lambda row: f"{table.path}, line {table.lines[row]}"


_READERS = {".pv": _read_pv, pitchtier.SUFFIX: _read_pitchtier}

"""Pitch labels: `time,frequency` tables and MIR-1K's .pv files, beside the recordings that they describe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mgpvol.backbone.audio import audio_files, open_audio
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, files_in
from mgpvol.backbone.pitch import to_hertz, to_pitch
from mgpvol.backbone.tables import Table, read_table

SUFFIXES = (".csv", ".tsv", ".pv", ".txt")  # Where a recording has several, the earliest of these counts.
ALIASES = {
    **dict.fromkeys(["t", "times", "timestamp", "seconds", "sec"], "time"),
    **dict.fromkeys(["f0", "freq", "frequencies", "hz", "pitch"], "frequency"),
}
PV_HOP = 0.02  # Also the time of a .pv file's first line.
AUDIBLE = (20, 8000)
OVERRUN = 0.1  # Seconds by which labels may outlast their recording.


@dataclass(frozen=True)
class Labels:
    """Sorted times in seconds, and the MIDI pitch at each: NaN where unvoiced."""

    recording: Path
    source: Path
    times: np.ndarray
    pitch: np.ndarray


def labelled_recordings(folder: PathLike) -> list[Labels]:
    """The labels of every recording that has a label file of the same stem; at least one."""
    recordings = audio_files(folder)
    sources = sorted(files_in(folder, SUFFIXES), key=lambda path: -SUFFIXES.index(path.suffix.lower()))
    by_stem = {path.stem: path for path in sources}
    found = [read_labels(by_stem[path.stem], path) for path in recordings if path.stem in by_stem]
    if not found:
        example = recordings[0]
        raise InputError(f"{folder}: no labels; put time,frequency rows for {example.name} in {example.stem}.csv")
    return found


def recordings_and_labels(folder: PathLike) -> tuple[Path, ...]:
    """A folder's recordings and every file that may hold their labels. No output may replace them."""
    return tuple(path.resolve() for path in (*audio_files(folder), *files_in(folder, SUFFIXES)))


def read_labels(source: Path, recording: Path) -> Labels:
    table, times, hertz = _read_pv(source) if source.suffix.lower() == ".pv" else _read_rows(source)
    with open_audio(recording) as file:
        seconds = file.frames / file.samplerate
    for row in np.flatnonzero((times < 0) | (times > seconds + OVERRUN))[:1]:
        raise InputError(
            f"{source}, line {table.lines[row]}: {times[row]:g} s lies outside {recording.name}, "
            f"which lasts {seconds:.2f} s; give times in seconds from its start"
        )
    for row in np.flatnonzero((hertz > 0) & ((hertz < AUDIBLE[0]) | (hertz > AUDIBLE[1])))[:1]:
        raise table.mistake("frequency", row, "is not an audible pitch; correct it, or write 0 for unvoiced")
    order = np.argsort(times, kind="stable")
    repeated = np.r_[False, np.diff(times[order]) == 0]
    for row in order[repeated & np.r_[False, np.diff(hertz[order]) != 0]][:1]:
        raise table.mistake("time", row, "has two different frequencies; delete one of the rows")
    order = order[~repeated]
    return Labels(recording, source, times[order], to_pitch(np.where(hertz > 0, hertz, np.nan))[order])


def _read_rows(source: Path) -> tuple[Table, np.ndarray, np.ndarray]:
    table = read_table(source, ["time", "frequency"], ALIASES, headerless=True)
    values, unit = table.numbers("frequency", missing=0).clip(min=0), table.units["frequency"]
    if unit not in ("", "hz", "midi"):
        raise InputError(f"{source}: frequency is in {unit}; convert it to Hz")
    if "voiced" in table:  # A track of our own, which has a frequency on unvoiced frames too.
        values = values * (table.numbers("voiced", words=lambda word: ["false", "true"].index(word.lower())) > 0)
    return table, table.seconds("time"), _from_midi(values) if unit == "midi" else values


def _read_pv(source: Path) -> tuple[Table, np.ndarray, np.ndarray]:
    table = read_table(source, ["frequency"], headerless=True)
    return table, PV_HOP * np.arange(1, len(table) + 1), _from_midi(table.numbers("frequency", missing=0))


def _from_midi(pitch: np.ndarray) -> np.ndarray:
    return np.where(pitch > 0, to_hertz(pitch.clip(max=200)), 0)

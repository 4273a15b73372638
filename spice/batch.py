"""Which recordings `spice track` reads, and where each one's results go."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mgpvol.backbone.audio import audio_files
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import TABLE_SUFFIXES, check_writable
from mgpvol.backbone.tables import write_table
from spice.tracking import Track


@dataclass(frozen=True)
class Job:
    recording: Path
    table: Path | None  # None is standard output.
    picture: Path | None


def plan(
    inputs: Sequence[Path], output: Path | None, plot: bool, model: Path | None
) -> tuple[list[Job], list[InputError | OSError]]:
    """One job for each recording, with its outputs checked, and an error for each folder that holds none.

    Names in an output folder end in .f0.csv, so that they never replace the labels of the same stem.
    """
    recordings: list[Path] = []
    errors: list[InputError | OSError] = []
    for path in inputs:
        try:
            recordings += audio_files(path) if path.is_dir() else [path]
        except InputError as error:
            errors.append(error)
    recordings = list(dict.fromkeys(recordings))
    if output and output.suffix and not output.is_dir():
        if len(recordings) > 1:
            raise InputError(f"{output}: one file cannot hold {len(recordings)} tracks; name a folder")
        check_writable(output, TABLE_SUFFIXES)
        jobs = [Job(path, output, output.with_suffix(".png") if plot else None) for path in recordings]
    else:
        if output:
            output.mkdir(parents=True, exist_ok=True)
        tables = [(output or Path()) / f"{path.stem}.f0.csv" for path in recordings]
        jobs = [
            Job(path, table if output else None, table.with_suffix(".png") if plot else None)
            for path, table in zip(recordings, tables, strict=True)
        ]
    _check_outputs(jobs, [*recordings, model] if model else recordings)
    return jobs, errors


def print_tracks(tracks: Mapping[Path, Track], named: bool) -> None:
    """One table on standard output. If `named`, a last column says which recording each row is from."""
    parts = [
        track.columns() | ({"file": np.full(len(track.times), str(path), object)} if named else {})
        for path, track in tracks.items()
    ]
    if parts:
        write_table(None, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _check_outputs(jobs: Sequence[Job], inputs: Sequence[Path]) -> None:
    # Only a file of the same size can be the same file, which saves comparing every output with every input.
    inputs_by_size = defaultdict(list)
    for path in inputs:
        inputs_by_size[_size(path)].append(path)
    writers: dict[str, Path] = {}
    for job in jobs:
        for path in filter(None, (job.table, job.picture)):
            # Many disks do not tell upper from lower case.
            if (first := writers.setdefault(str(path).casefold(), job.recording)) != job.recording:
                raise InputError(f"{path}: {first} and {job.recording} would both be written here; rename one")
            check_writable(path, inputs=inputs_by_size[_size(path)] if _size(path) is not None else ())


def _size(path: Path) -> int | None:
    target = path.resolve()
    return target.stat().st_size if target.exists() else None

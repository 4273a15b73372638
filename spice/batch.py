"""`spice track` on files: which recordings it reads, where each one's results go, and running them on all cores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import spice
from mgpvol.backbone.audio import audio_files
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import check_writable
from mgpvol.backbone.progress import progress_bar
from mgpvol.backbone.tables import write_table
from spice.track import CSV, Track, find_format
from spice.tracking import Tracker

Mistake = InputError | OSError


@dataclass(frozen=True)
class Job:
    """A recording, the file for its track (None for standard output) and that for its plot, if any."""

    recording: Path
    table: Path | None
    picture: Path | None


@dataclass(frozen=True)
class Batch:
    """The recordings and folders that were named, and the options that say what to write."""

    inputs: Sequence[Path]
    output: Path | None
    format: str | None
    plot: bool
    model: Path | None

    def run(self, tracker: Tracker, channel: int | None, workers: int | None) -> list[Mistake]:
        """Track every recording that can be read, and return what was wrong with the others."""
        names, mistakes = _find(self.inputs)
        jobs = self._plan(names)
        to_print: dict[Path, Track] = {}
        with _pool(len(jobs), workers) as pool, progress_bar("Tracking", len(jobs), len(jobs) > 1) as advance:
            pending = {job: pool.submit(tracker.track, job.recording, None, channel) for job in jobs}
            for job in jobs:
                try:
                    to_print |= self._finish(job, pending.pop(job), channel)
                except (InputError, OSError) as mistake:
                    mistakes.append(mistake)
                advance(1)
        self._print(to_print)
        return mistakes

    def _plan(self, names: Mapping[Path, Path]) -> list[Job]:
        """One job for each recording, with its outputs checked."""
        output, kind = self.output, find_format(self.format, self.output)
        if output is None and kind is not CSV and len(names) > 1:
            raise InputError(f"this format cannot hold {len(names)} tracks; name a folder with --output")
        if output and output.suffix and not output.is_dir():
            if len(names) > 1:
                raise InputError(f"{output}: one file cannot hold {len(names)} tracks; name a folder")
            check_writable(output, kind.suffixes)
            tables = dict.fromkeys(names, output)
        else:
            tables = {path: (output or Path()) / f"{name}{kind.ending}" for path, name in names.items()}
        jobs = [
            Job(path, table if output else None, table.with_suffix(".png") if self.plot else None)
            for path, table in tables.items()
        ]
        _prepare_outputs(jobs, [*names, self.model] if self.model else list(names))
        return jobs

    def _finish(self, job: Job, pending: Future[Track], channel: int | None) -> dict[Path, Track]:
        """Write a job's files, here because matplotlib cannot share threads. Returns its track if that is to print."""
        track = pending.result()
        if job.table:
            track.save(job.table, self.format)
        if job.picture:
            spice.plot_track(track, job.recording, job.picture, channel)
        return {} if job.table else {job.recording: track}

    def _print(self, tracks: Mapping[Path, Track]) -> None:
        """One table on standard output. Where there could be several recordings, a last column names each row's."""
        kind = find_format(self.format, None)
        could_be_several = len(self.inputs) > 1 or self.inputs[0].is_dir()
        if tracks and kind is CSV and could_be_several:
            files = np.repeat(np.array(list(map(str, tracks)), object), [len(t.times) for t in tracks.values()])
            write_table(None, Track.join(list(tracks.values())).columns() | {"file": files})
        else:
            print("".join(map(kind.text, tracks.values())), end="")


def _find(inputs: Sequence[Path]) -> tuple[dict[Path, Path], list[Mistake]]:
    """Each recording with its name: its path below the folder named, without a suffix. And the folders with none."""
    names: dict[Path, Path] = {}
    mistakes: list[Mistake] = []
    for named in inputs:
        try:
            root, paths = (named, audio_files(named, recursive=True)) if named.is_dir() else (named.parent, [named])
            names |= {path: path.parent.relative_to(root) / path.stem for path in paths if path not in names}
        except InputError as mistake:
            mistakes.append(mistake)
    return names, mistakes


def _prepare_outputs(jobs: Sequence[Job], inputs: Sequence[Path]) -> None:
    """Refuse outputs that collide, are inputs or cannot be written, and make the folders that they need."""
    writers: dict[str, Path] = {}
    outputs = [(path, job.recording) for job in jobs for path in (job.table, job.picture) if path]
    for path, recording in outputs:
        first = writers.setdefault(str(path).casefold(), recording)  # Many disks do not tell upper from lower case.
        if first != recording:
            raise InputError(f"{path}: {first} and {recording} would both be written here; rename one")

    # Only a file of the same size can be the same file, which saves comparing every output with every input.
    inputs_by_size = defaultdict(list)
    for path in filter(Path.exists, inputs):
        inputs_by_size[path.stat().st_size].append(path)
    for path, _ in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)
        target = path.resolve()
        check_writable(path, inputs=inputs_by_size[target.stat().st_size] if target.exists() else ())


@contextmanager
def _pool(jobs: int, workers: int | None) -> Iterator[ThreadPoolExecutor]:
    """Threads that share the cores out among files. The heavy work releases the GIL, and threads start at once."""
    usual = torch.get_num_threads()
    cores = workers or usual
    threads = max(min(cores, jobs), 1)
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(max(cores // threads, 1),))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for the rest.
        torch.set_num_threads(usual)

"""Finding inputs, and writing outputs so that a failure leaves the earlier file whole."""

import os
import secrets
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mgpvol.backbone.errors import InputError

PathLike = str | os.PathLike[str]
TABLE_SUFFIXES = (".csv", ".tsv")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


def existing_file(path: PathLike) -> Path:
    """The path of an input, which must exist and not be a folder."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file in it")
    if not path.exists():
        raise InputError(f"{path}: no such file; check the path")
    return path


def files_in(folder: PathLike, suffixes: Collection[str] | None = None, recursive: bool = False) -> list[Path]:
    """The folder's files, or those with one of these lower-case suffixes, sorted. If `recursive`, its sub-folders' too.

    Hidden files and folders, such as `._a.wav` and `.git`, are not data.
    """
    folder = Path(folder)
    if not folder.is_dir():
        cause = "this is a file; name its folder" if folder.exists() else "no such folder; check the path"
        raise InputError(f"{folder}: {cause}")
    paths = _visible_files(folder, recursive, set())
    return sorted(path for path in paths if suffixes is None or path.suffix.lower() in suffixes)


def _visible_files(folder: Path, recursive: bool, visited: set[Path]) -> Iterator[Path]:
    """Links to folders are followed, but each folder is `visited` once, so that a loop of links ends."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif recursive and path.resolve() not in visited:
            yield from _visible_files(path, recursive, visited)


def same_file(first: PathLike, second: PathLike) -> bool:
    """Whether two paths lead to one existing file, however they are spelt or linked."""
    first, second = Path(first).resolve(), Path(second).resolve()  # As `atomic_write` does, so `missing/../a` is `a`.
    return first.exists() and second.exists() and first.samefile(second)


def check_writable(path: PathLike, suffixes: Collection[str] = (), inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse an output path before the work starts.

    `suffixes`, if given, are the formats on offer. `inputs` are the files that the work reads, which must survive it.
    """
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: cannot write this format; end the name in {', '.join(suffixes)}")
    if any(same_file(path, source) for source in inputs if source is not None):
        raise InputError(f"{path}: this file is also an input, which writing would destroy; name another output")
    with _draft(path):
        pass


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` only if the block finishes."""
    target = Path(path).resolve()  # Write through a symbolic link, not over it.
    with _draft(Path(path)) as draft:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """An empty hidden file beside `path`, which is deleted afterwards."""
    target = path.resolve()
    if any(place.exists() and not place.is_file() for place in (path, target)):
        raise InputError(f"{path}: this is a folder or a device; name an ordinary file to write")
    if target.exists() and _is_read_only(target):
        raise InputError(f"{path}: this file is read-only; name another output, or allow writing to it")
    draft = target.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        draft.touch(exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write here ({error.strerror or error}); choose another place") from error


def _is_read_only(path: Path) -> bool:
    """A rename would replace such a file regardless, and the system lets an administrator write to anything."""
    anyone_may_write = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return not (anyone_may_write and os.access(path, os.W_OK))

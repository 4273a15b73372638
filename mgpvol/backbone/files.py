"""Finding inputs, and writing outputs so that a failure leaves the earlier file whole."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from mgpvol.backbone.errors import InputError

PathLike = str | os.PathLike[str]
TABLE_SUFFIXES = (".csv", ".tsv")


def existing_file(path: PathLike) -> Path:
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file in it")
    if not path.exists():
        raise InputError(f"{path}: no such file; check the path")
    return path


def files_in(folder: PathLike, suffixes: Collection[str]) -> list[Path]:
    """The folder's files with one of these lower-case suffixes, sorted. Hidden files such as `._a.wav` are not data."""
    folder = Path(folder)
    if not folder.is_dir():
        cause = "this is a file; name its folder" if folder.exists() else "no such folder; check the path"
        raise InputError(f"{folder}: {cause}")
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != "." and not p.is_dir())


def check_writable(path: PathLike, suffixes: Collection[str] = ()) -> None:
    """Refuse an output path before the work starts. `suffixes`, if given, are the formats on offer."""
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: cannot write this format; end the name in {', '.join(suffixes)}")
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
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is a folder or a device; name an ordinary file to write")
    draft = path.resolve().with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        draft.touch(exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write here ({error.strerror or error}); choose another place") from error

"""Small files in: their bytes, within a limit, and bytes as text."""

import math
from collections.abc import Sequence

import charset_normalizer

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, existing_file

ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252", "gb18030", "cp949", "latin_1"]


def read_bytes(path: PathLike, max_megabytes: int) -> bytes:
    """The whole of a file that is neither empty nor over the limit."""
    with existing_file(path).open("rb") as file:
        data = file.read(max_megabytes * 10**6 + 1)
    if len(data) > max_megabytes * 10**6:
        raise InputError(f"{path}: larger than the limit of {max_megabytes} MB; split it into smaller files")
    if not data:
        raise InputError(f"{path}: the file is empty; export it again")
    return data


def decode(data: bytes, encoding: str | None = None, usual: Sequence[str] = ("utf_8",)) -> str:
    """The text in the first of the format's `usual` encodings that fits, or else in the likeliest one."""
    if encoding:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"cannot be read as {encoding}; name another with --encoding") from error
    readings = charset_normalizer.from_bytes(
        data, threshold=math.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    return str(min(readings, key=lambda reading: [name not in reading.could_be_from_charset for name in usual]))

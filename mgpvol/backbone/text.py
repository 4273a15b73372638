"""Small files in: their bytes, within a limit, and bytes as text."""

import codecs
import re
from contextlib import suppress

import chardetng_py

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, existing_file

MEGABYTE = 10**6
OPENING_BYTES = 20_000  # More than any title and header take.
# What programs write under the name of an older standard: the same, with more characters.
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "big5": "cp950"}
_WINDOWS_NAMES = {"windows-31j": "cp932", "windows-874": "cp874", "windows-949": "cp949"}  # Those that Python lacks.
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# A word that is not all ASCII. No encoding in use has a comma, a digit or a line end as a character's second byte.
_FOREIGN_WORD = re.compile(rb"(?<![\x40-\xff])[\x40-\x7f]*+[\x80-\xff][\x40-\xff]*")
_SYLLABLES_IN_A_WORD = 4  # The detector knows running text, and takes a lone syllable for a Western accent.


def read_bytes(path: PathLike, max_megabytes: int) -> bytes:
    """The whole of a file that is neither empty nor over the limit."""
    with existing_file(path).open("rb") as file:
        data = file.read(max_megabytes * MEGABYTE + 1)
    if len(data) > max_megabytes * MEGABYTE:
        raise InputError(f"{path}: larger than the limit of {max_megabytes} MB; split it into smaller files")
    if not data:
        raise InputError(f"{path}: the file is empty; export it again")
    return data


def read_opening(path: PathLike) -> str:
    """The start of a file's text, for a look at what it holds. Only ASCII is sure to be decoded rightly."""
    with existing_file(path).open("rb") as file:
        return decode(file.read(OPENING_BYTES), errors="replace")


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark declares, if there is one."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)


def detect_encoding(data: bytes) -> str:
    """The likeliest encoding of the words in `data`, by Firefox's detector. Valid UTF-8 is always UTF-8."""
    syllables = [] if data.isascii() else _FOREIGN_WORD.findall(data)
    words = [b"".join(syllables[k : k + _SYLLABLES_IN_A_WORD]) for k in range(0, len(syllables), _SYLLABLES_IN_A_WORD)]
    return chardetng_py.detect(b" ".join(words), allow_utf8=True)


def decode(data: bytes, encoding: str | None = None, *, declared: str | None = None, errors: str = "strict") -> str:
    """The text, in the encoding that the file has `declared` or marked, or else `encoding`, or else the likeliest.

    `encoding` also replaces a declaration that the bytes contradict. `errors` is as for `bytes.decode`.
    """
    declared = marked_encoding(data) or declared
    if declared and encoding:
        with suppress(InputError):
            return _decoded(data, declared, errors)
    return _decoded(data, encoding or declared or detect_encoding(data), errors)


def decode_utf8(data: bytes, program: str) -> str:
    """The text of a format in which the `program` that reads it allows no other encoding."""
    try:
        return decode(data, "utf-8")
    except InputError:
        raise InputError(f"its text is not in UTF-8, as {program} needs; save it again as UTF-8") from None


def _decoded(data: bytes, name: str, errors: str) -> str:
    try:
        codec = codecs.lookup(_WINDOWS_NAMES.get(name.lower(), name)).name
        return data.decode(_SUPERSETS.get(codec, codec), errors)
    except UnicodeError as error:
        raise InputError(f"its text is not in {name}; name its encoding with --encoding") from error
    except LookupError, ValueError:
        raise InputError(f"{name[:40]!r} is not an encoding; name one such as utf-8, shift_jis or gbk") from None

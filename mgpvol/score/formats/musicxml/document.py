"""A MusicXML file, packed or not, as an element tree that is within the limits."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import MEGABYTE, decode, read_bytes, read_opening

MAX_MEGABYTES = 30  # An opera's full score. Its tree takes about twenty times that in memory.
MAX_TAGS = 2_000_000  # What a real score of that size has; a file of bare tags would have four times as many.
_ZIP_SIGNATURE = b"PK"
_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


def load(path: Path, encoding: str | None) -> Element:
    """The document's root. No entity is expanded and no DTD is fetched."""
    data = read_bytes(path, MAX_MEGABYTES)
    root = _parse(_unpack(data) if data.startswith(_ZIP_SIGNATURE) else data, encoding)
    if root.tag != "score-partwise":
        raise InputError(f"this is <{root.tag[:40]}> and not partwise MusicXML; export it again as MusicXML")
    return root


def holds_notes(path: Path) -> bool:
    """Whether an .xml file is a score, and not some program's settings or metadata."""
    opening = read_opening(path)
    return not opening or "score-partwise" in opening or "score-timewise" in opening


def _parse(data: bytes, encoding: str | None) -> Element:
    text = _text(data, encoding)
    if text.count("<") > MAX_TAGS:
        raise InputError(f"more than the limit of {MAX_TAGS:,} XML tags; export the vocal part alone")
    if "<!ENTITY" in text:
        raise InputError("it defines XML entities, which no score needs; export it again")
    try:
        return ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"cannot be read as XML ({error}); export it again") from error


def _text(data: bytes, encoding: str | None) -> str:
    """The text in the declared encoding, or else in `encoding`, or else in UTF-8 as XML prescribes."""
    declaration = _DECLARATION.match(data)
    declared = declaration[1].decode() if declaration else None
    # A declaration that can be read as ASCII is not in UTF-16, though .NET programs say so of their UTF-8.
    if declared and not declared.lower().startswith("utf-16"):
        return decode(data, encoding, declared=declared)
    return decode(data, encoding or "utf-8")


def _unpack(data: bytes) -> bytes:
    """The score inside an .mxl archive. Its container file names it; nothing is written to disk."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            listed = _parse(_member(archive, "META-INF/container.xml"), None).find(".//{*}rootfile")
            return _member(archive, "" if listed is None else listed.get("full-path", ""))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot be unpacked ({str(error)[:80]}); export it again") from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("it is packed by a method that MusicXML does not allow; export it again")
    with archive.open(name) as file:
        data = file.read(MAX_MEGABYTES * MEGABYTE + 1)
    if len(data) > MAX_MEGABYTES * MEGABYTE:
        raise InputError(f"it unpacks to more than the limit of {MAX_MEGABYTES} MB; export the vocal part alone")
    return data

"""A MusicXML file as an element tree that is within the limits, and holds only what affects a sung line."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.text import decode, read_bytes
from mgpvol.score.notes import check_count

MAX_MEGABYTES = 30
MAX_TAGS = 2_000_000
MAX_BARS = 10_000
MAX_ELEMENTS_IN_BAR = 1000
MAX_BEATS_IN_BAR = 256

# music21 is faster without the engraving, and cannot be tripped by it.
_KEPT_CHILDREN = {
    "measure": {"attributes", "note", "backup", "forward", "direction", "sound"},
    "attributes": {"divisions", "time", "transpose"},
    "note": {"pitch", "rest", "chord", "duration", "tie", "voice", "lyric"},
    "direction": {"direction-type", "offset", "sound"},
    "direction-type": {"dynamics", "metronome"},
    "forward": {"duration"},
}


def load(path: Path) -> Element:
    """The document's root. No entity is expanded and no DTD is fetched."""
    data = read_bytes(path, MAX_MEGABYTES)
    root = _parse(_unpack(data) if data.startswith(b"PK") else data)
    if root.tag != "score-partwise":
        raise InputError(f"this is <{root.tag[:40]}> and not partwise MusicXML; export it again as MusicXML")
    return root


def simplify(part: Element) -> None:
    """Strip a part down to its timing, pitches, lyrics, dynamics and tempo."""
    check_count(len(part.findall("measure/note")))
    if len(part) > MAX_BARS or any(len(bar) > MAX_ELEMENTS_IN_BAR for bar in part):
        raise InputError(f"more than {MAX_BARS:,} bars, or {MAX_ELEMENTS_IN_BAR:,} marks in a bar; split the score")
    for time in part.iter("time"):
        if sum(float(n) for field in time for n in re.findall(r"\d+", field.text or "")) > MAX_BEATS_IN_BAR:
            raise InputError(f"a time signature exceeds the limit of {MAX_BEATS_IN_BAR} beats; correct it")
    for bar in part.findall("measure"):
        _lift_dynamics(bar)
        _drop_grace_notes(bar)
        bar.attrib.clear()
    for note in part.iter("note"):
        if note.find("cue") is not None or note.find("unpitched") is not None:  # They take time and are not sung.
            note[:] = [Element("rest"), *note.findall("duration"), *note.findall("voice")] * (
                note.find("chord") is None
            )
    for direction in part.iter("direction"):
        if direction.find("sound[@tempo]") is not None:  # What is played overrules what is printed.
            for kind in direction.findall("direction-type[metronome]"):
                direction.remove(kind)
    for wedge in list(part.iter("wedge")):  # As plain marks, hairpins need no linking across bars.
        wedge.tag = "dynamics"
        ElementTree.SubElement(wedge, wedge.get("type") or "continue")
    for element in part.iter():
        if kept := _KEPT_CHILDREN.get(element.tag):
            element[:] = [child for child in element if child.tag in kept and (len(child) or child.tag != "note")]


def _lift_dynamics(bar: Element) -> None:
    """A mark attached to a note becomes a direction before it, which is where music21 looks."""
    for position, note in reversed(list(enumerate(bar))):
        if marks := note.findall("notations/dynamics"):
            bar.insert(position, direction := Element("direction"))
            ElementTree.SubElement(direction, "direction-type").extend(marks)


def _drop_grace_notes(bar: Element) -> None:
    """They take no time. A syllable that starts on one passes to the main note."""
    lyrics: list[Element] = []
    for note in bar.findall("note"):
        if note.find("grace") is not None:
            lyrics = lyrics or note.findall("lyric")
            bar.remove(note)
        else:
            note.extend(lyrics if note.find("lyric") is None else [])
            lyrics = []


def _parse(data: bytes) -> Element:
    text = decode(data)
    if text.count("<") > MAX_TAGS:
        raise InputError(f"more than the limit of {MAX_TAGS:,} XML tags; export the vocal part alone")
    if "<!ENTITY" in text:
        raise InputError("it defines XML entities, which no score needs; export it again")
    try:
        return ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"cannot be read as XML ({error}); export it again") from error


def _unpack(data: bytes) -> bytes:
    """The score inside an .mxl archive. Its container file names it; nothing is written to disk."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            listed = _parse(_member(archive, "META-INF/container.xml")).find(".//{*}rootfile")
            return _member(archive, "" if listed is None else listed.get("full-path", ""))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot be unpacked ({str(error)[:80]}); export it again") from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("it is packed by a method that MusicXML does not allow; export it again")
    with archive.open(name) as file:
        data = file.read(MAX_MEGABYTES * 10**6 + 1)
    if len(data) > MAX_MEGABYTES * 10**6:
        raise InputError(f"it unpacks to more than the limit of {MAX_MEGABYTES} MB; export the vocal part alone")
    return data

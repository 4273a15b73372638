"""The sung line within a part, which may hold a piano's staves or an accompanying voice as well."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mgpvol.score.formats.musicxml.bars import Bar, Voice, staff_of
from mgpvol.score.song import ChosenPart, PartName, choose_part, is_named_as_voice

KEYBOARD_STAVES = 2  # A part with more has a voice above its keyboard.

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """What `--part` can choose: a part, with the staff that is sung, or None where all its staves make one line."""

    part: Element
    name: str
    has_lyrics: bool
    staff: str | None


def chosen_voice(root: Element, wanted: PartName) -> tuple[Candidate, ChosenPart]:
    """The `wanted` part, or else the only one with lyrics.

    In a closed score, whose staves all have lyrics, the highest is sung, as it is of a chord. The lower ones can be
    asked for, and are numbered after the parts.
    """
    titles = {entry.get("id"): entry.findtext("part-name") for entry in root.iter("score-part")}
    candidates, lower_staves = [], []
    for part in root.findall("part"):
        if part.find("measure/note/pitch") is None:
            continue
        name = titles.get(part.get("id")) or part.get("id", "")
        sung = sorted({staff_of(note) for note in part.iterfind("measure/note[lyric]") if _has_text(note)})
        candidates.append(Candidate(part, name, bool(sung), sung[0] if sung else _staff_without_lyrics(part, name)))
        lower_staves += [Candidate(part, f"{name}, staff {staff}", False, staff) for staff in sung[1:]]
    candidates += lower_staves
    names, has_lyrics = [own.name for own in candidates], [own.has_lyrics for own in candidates]
    chosen = choose_part(names, has_lyrics, wanted)
    lower_voices = range(len(candidates) - len(lower_staves), len(candidates))
    if wanted is None and lower_staves:
        others = " or ".join(repr(own.name) for own in lower_staves)
        log.warning("The highest staff with lyrics is read. For another, give --part %s.", others)
    return candidates[chosen.index], replace(chosen, voices=(*chosen.voices, *lower_voices))


def sung_line(bars: Sequence[Bar], staff: str | None) -> list[Bar]:
    """The bars with only the notes that are sung on the staff."""
    if staff is None:
        return list(bars)
    singing = {note.voice for bar in bars for note in bar.notes if note.lyrics}
    line = []
    for bar in bars:
        voices = _sung_voices(bar, staff, singing)
        line.append(replace(bar, notes=[note for note in bar.notes if note.voice in voices]))
    return line


def _sung_voices(bar: Bar, staff: str, singing: set[Voice]) -> set[Voice]:
    """The staff's voices that have lyrics in this bar; or else those `singing` elsewhere, even if they rest here."""
    on_staff = {voice for voice in bar.voices if voice.staff == staff}
    with_lyrics = {note.voice for note in bar.notes if note.lyrics} & on_staff
    return with_lyrics or on_staff & singing or on_staff


def _staff_without_lyrics(part: Element, name: str) -> str | None:
    """The top staff where the part shows that it holds a voice. A keyboard's melody may cross its staves."""
    staves = {staff_of(note) for note in part.iterfind("measure/note[pitch]")}
    return min(staves) if len(staves) > KEYBOARD_STAVES or is_named_as_voice(name) else None


def _has_text(note: Element) -> bool:
    return any((text.text or "").strip() for text in note.iterfind("lyric/text"))

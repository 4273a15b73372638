"""The tempo that a printed mark gives, for files that do not say how it is played."""

import re
import unicodedata
from xml.etree.ElementTree import Element

_BEAT_UNITS = ("long", "breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th")
_QUARTERS = {unit: 16 / 2**k for k, unit in enumerate(_BEAT_UNITS)}
# Beats as they are typed in words: Unicode's signs, SMuFL's for metronome marks, and the letters of Finale's and
# Sibelius's text fonts.
_TYPED_BEATS = {
    **dict.fromkeys(["h", "\ueca3", "\U0001d157\U0001d165"], "half"),
    **dict.fromkeys(["q", "\ueca5", "\U0001d158\U0001d165", "♩", "bpm", "tempo", "m.m."], "quarter"),
    **dict.fromkeys(["e", "\ueca7", "♪"], "eighth"),
}
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_RATE = re.compile(rf"{_NUMBER}(?:\s*(?:[-–—~〜]|to)\s*{_NUMBER})?")  # "c. 60", or a range such as "60–66".
_TYPED_MARK = re.compile(rf"(?<![a-z])({'|'.join(map(re.escape, _TYPED_BEATS))})\s*([.\uecb7]*)\s*=(\D{{0,8}}\d.*)")


def printed_tempo(direction: Element) -> float | None:
    """Quarters a minute, from a metronome mark or from words such as "♩. = c. 60". A range gives its middle."""
    metronome = direction.find("direction-type/metronome[per-minute]")
    if metronome is not None:
        unit, dots = (metronome.findtext("beat-unit") or "").strip(), len(metronome.findall("beat-unit-dot"))
        return _quarters_a_minute(unit, dots, metronome.findtext("per-minute") or "")
    words = "".join(element.text or "" for element in direction.iterfind("direction-type/words"))
    mark = _TYPED_MARK.search(unicodedata.normalize("NFKC", words).lower())
    return _quarters_a_minute(_TYPED_BEATS[mark[1]], len(mark[2]), mark[3]) if mark else None


def _quarters_a_minute(unit: str, dots: int, text: str) -> float | None:
    rate = _RATE.search(text)
    if not rate or unit not in _QUARTERS:
        return None
    ends = [float(number.replace(",", ".")) for number in rate.groups() if number]
    dotted = 2 - 0.5**dots  # Each dot adds half of what the last one did.
    return sum(ends) / len(ends) * _QUARTERS[unit] * dotted

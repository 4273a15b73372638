"""The order in which MusicXML's bars are played: repeats, numbered endings, da capo, dal segno, coda and fine."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from mgpvol.backbone.errors import InputError

MAX_TIMES = 100  # More than any song repeats a section.
MAX_PLAYED_BARS = 50_000  # Nested repeats multiply, so the whole needs a bound too.

# For programs that print a jump and do not say how to play it.
_PRINTED = {
    "dacapo": r"d\.\s?c\.|da capo",
    "dalsegno": r"d\.\s?s\.|dal segno",
    "tocoda": r"to coda",
    "fine": r"fine\W*$",
    "coda": r"coda\W*$",
}


@dataclass
class _Signs:
    """What one bar says about the order."""

    opens: bool = False
    times: int = 0  # How often the section that ends here is played; 0 where none ends.
    endings: set[int] = field(default_factory=set)  # The passes that play this bar, if not all of them.
    jumps: set[str] = field(default_factory=set)


def play_order(parts: Sequence[Element]) -> list[int]:
    """The index of each bar as it is played. The first part is followed; others add the signs that it lacks."""
    bars = _read_signs(parts)
    starts = _section_starts(bars)
    last_pass = {start: max(bar.endings) for start, bar in zip(starts, bars, strict=True) if bar.endings}
    order: list[int] = []
    repeated: Counter[int] = Counter()  # Returns made so far, by the bar that sends back.
    passes: Counter[int] = Counter()  # And by the first bar of their section.
    at, jumped = 0, False
    for _ in range(MAX_PLAYED_BARS):
        if at >= len(bars):
            return order
        bar, start = bars[at], starts[at]
        this_pass = last_pass.get(start) if jumped else passes[start] + 1  # After a jump, the last ending is taken.
        if bar.endings and this_pass not in bar.endings:
            at += 1
            continue
        order.append(at)
        returns_due = max(bar.times - 1, len(bar.endings)) if bar.times and not jumped else 0
        if repeated[at] < returns_due:
            for inner in range(start + 1, at):  # Repeats inside the section are played afresh.
                passes[inner] = 0
                if starts[inner] != start:
                    repeated[inner] = 0
            repeated[at] += 1
            passes[start] += 1
            at = start
        elif jumped and "fine" in bar.jumps:
            return order
        elif jumped and "tocoda" in bar.jumps:
            at = _find(bars, "coda", after=at)
        elif not jumped and bar.jumps & {"dacapo", "dalsegno"}:
            at = _find(bars, "segno", after=-1) if "dalsegno" in bar.jumps else 0
            jumped = True
        else:
            at += 1
    raise InputError(f"its repeats make more than the limit of {MAX_PLAYED_BARS:,} bars; check the repeat counts")


def _read_signs(parts: Sequence[Element]) -> list[_Signs]:
    bars = [_Signs() for _ in parts[0].findall("measure")]
    for part in reversed(parts):
        ending: set[int] = set()
        for signs, bar in zip(bars, part.findall("measure"), strict=False):
            signs.opens |= bar.find("barline/repeat[@direction='forward']") is not None
            if signs.opens:  # Whatever bracket was left open ends here.
                ending = set()
            for repeat in bar.findall("barline/repeat[@direction='backward']"):
                signs.times = _times(repeat.get("times", "2"))
            for bracket in bar.findall("barline/ending[@type='start']"):
                ending = {_times(n) for n in re.findall(r"\d+", bracket.get("number", ""))}
            signs.endings = ending or signs.endings
            if any(bracket.get("type") != "start" for bracket in bar.findall("barline/ending")) or signs.times:
                ending = set()
            signs.jumps |= _jumps(bar)
    return bars


def _times(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,3}\s*", text) or int(text) > MAX_TIMES:
        raise InputError(f"a repeat is played {text[:20]!r} times; give a number up to the limit of {MAX_TIMES}")
    return int(text)


def _jumps(bar: Element) -> set[str]:
    """The jumps and their landmarks in a bar: as it says that they are played, or else as they are printed."""
    played = {name for sound in bar.iter("sound") for name in [*_PRINTED, "segno"] if sound.get(name, "no") != "no"}
    words = [(element.text or "").strip().lower() for element in bar.iter("words")]
    printed = {name for name, pattern in _PRINTED.items() for text in words if re.match(pattern, text)}
    symbols = {name for name in ("segno", "coda") if bar.find(f".//{name}") is not None}
    return played or printed | symbols


def _section_starts(bars: Sequence[_Signs]) -> list[int]:
    """For each bar, where a repeat sign in it leads: the open repeat, or else just after the last closed one."""
    starts, open_repeats, after_last_repeat = [], [], 0
    for at, bar in enumerate(bars):
        if bar.opens and not bar.endings:
            open_repeats.append(at)
        starts.append(open_repeats[-1] if open_repeats else after_last_repeat)
        more_endings = at + 1 < len(bars) and bars[at + 1].endings
        if (bar.times or bar.endings) and not more_endings:
            after_last_repeat = at + 1
            del open_repeats[-1:]
    return starts


def _find(bars: Sequence[_Signs], sign: str, after: int) -> int:
    for at in range(after + 1, len(bars)):
        if sign in bars[at].jumps:
            return at
    raise InputError(f"it jumps to a {sign} that is not there; add the sign, or write the repeat out")

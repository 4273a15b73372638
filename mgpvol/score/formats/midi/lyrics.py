"""The syllables in a MIDI file, from lyric events or from the text events of a karaoke file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgpvol.backbone.text import decode, detect_encoding
from mgpvol.score.formats.midi.events import LYRIC, TEXT, Meta, meta_events
from mgpvol.score.song import MELISMA

# In a karaoke file, a track with fewer than this share of the wordiest track's texts holds remarks.
WORDS_SHARE = 0.25
_CHARACTER_SETS = {b"{@JP}": "shift_jis", b"{@LATIN}": "cp1252"}  # Declared among the lyrics, by RP-026.
_KARAOKE_HEADER = re.compile(rb"@[A-Z]")
_NEW_LINE = (b"/", b"\\")
_TAGS = re.compile(r"\{[@#][^}]*\}?|\\[rn]$")  # RP-026's, and its escapes for the end of a line.
_LINE_MARKS = re.compile(r"^[\s/\\<]+|[\s/\\^]+$")  # For a new line or page, before or after a syllable.


class Lyrics(NamedTuple):
    """One track's syllables, and when each comes in quarters, with shape (syllables,)."""

    track: int
    quarters: np.ndarray
    syllables: list[str]


def lyrics_in(tracks: Sequence[np.ndarray], ticks_per_quarter: float, encoding: str | None) -> list[Lyrics]:
    """The lyrics of every track that has some. `encoding` serves where the file declares none."""
    found = []
    for index, events in enumerate(_lyric_events(tracks)):
        raw = b" ".join(event.data for event in events)  # One syllable is too short to show its encoding.
        declared = next((name for tag, name in _CHARACTER_SETS.items() if tag in raw.upper()), None)
        chosen = encoding or declared or detect_encoding(raw)
        texts = [decode(event.data, chosen, declared=declared) for event in events]
        timed = [(event.tick, text) for event, text in zip(events, map(_syllable, texts), strict=True) if text]
        if any(text != MELISMA for _, text in timed):
            ticks, syllables = zip(*timed, strict=True)
            found.append(Lyrics(index, np.array(ticks) / ticks_per_quarter, list(syllables)))
    return found


def _lyric_events(tracks: Sequence[np.ndarray]) -> list[list[Meta]]:
    """Each track's lyric events or, in a karaoke file that has none, the text events that are its words."""
    lyrics = [[e for e in meta_events(track, LYRIC) if not _KARAOKE_HEADER.match(e.data)] for track in tracks]
    texts = [meta_events(track, TEXT) for track in tracks]
    # The headers, which start with @, are often in another track than the words.
    if not any(event.data.startswith((b"@", *_NEW_LINE)) for track in texts for event in track):
        return lyrics
    words = [[event for event in track if event.data and not event.data.startswith(b"@")] for track in texts]
    fewest = WORDS_SHARE * max(map(len, [*words, *lyrics]))
    chosen = []
    for own_lyrics, own_words in zip(lyrics, words, strict=True):
        prefers_words = len(own_words) > fewest and len(own_lyrics) <= fewest
        chosen.append(own_words if prefers_words else own_lyrics)
    return chosen


def _syllable(text: str) -> str:
    """An event's text without its layout, which leaves nothing of a line end. By RP-017 an empty one is a melisma."""
    text = text.replace("\0", "")
    if not text:
        return MELISMA
    text = _LINE_MARKS.sub("", _TAGS.sub("", text))
    return " ".join(text.split())

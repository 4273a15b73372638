"""Words put together again from the syllables that a score gives to each note, by how common each word is."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

LISTED_LANGUAGES = ("en", "es", "it", "fr", "de", "pt", "nl")
LONGEST_WORD = 6  # Syllables.
UNLISTED_SURPRISE = 18.0  # Nats, for a syllable that is in no listed word: a little above the rarest listed word's.
_PLACEHOLDER_COUNT = 50  # What the lists give a word that was never seen, only taken from a dictionary.
_CLITIC = re.compile(r"^(qu|[a-z]|[a-z]{1,2}ll)'|'(re|ve|ll|d|s)$")  # "l'amour" and "you're" are listed bare.
_APOSTROPHES = str.maketrans("’‘`´", "''''")


class Fragment(NamedTuple):
    """A word or a piece of one, in lower case, and whether its word can have begun before it."""

    text: str
    may_join: bool


def fragments_of(lyrics: Sequence[str]) -> list[list[Fragment]]:
    """The fragments in each of a phrase's lyrics: several where words are elided onto one note, as in "se‿a"."""
    result = []
    for before, lyric in zip([".", *lyrics], lyrics, strict=False):
        texts = re.findall(r"'?[^\W\d_]+(?:'[^\W\d_]*)*", lyric.translate(_APOSTROPHES))
        starts_word = re.search(r"[.,;:!?]\W*$", before) or (lyric.istitle() and not before.endswith("-"))
        result.append([Fragment(text.lower(), k == 0 and not starts_word) for k, text in enumerate(texts)])
    return result


def likeliest_words(
    fragments: Sequence[Fragment], language: str, fits: Callable[[Sequence[str]], bool] = bool
) -> tuple[list[list[str]], float]:
    """The fragments grouped into the commonest words that they can spell, and those words' surprise in nats.

    `fits` says whether fragments may be one word: "to", "me" spell "tome", which is a syllable short.
    """
    surprises = _surprises(language)
    texts = [fragment.text for fragment in fragments]
    # For each count of fragments, the least surprise of their words, and where the last of those starts.
    best = [(0.0, 0)]
    for end in range(1, len(texts) + 1):
        choices = []
        for start in range(end - 1, max(end - LONGEST_WORD, 0) - 1, -1):
            pieces = texts[start:end]
            word = "".join(pieces)
            surprise = surprises.get(word) or surprises.get(_CLITIC.sub("", word))
            if len(pieces) == 1 or (surprise and fits(pieces)):
                choices.append((best[start][0] + (surprise or UNLISTED_SURPRISE), start))
            if not fragments[start].may_join:
                break
        best.append(min(choices))
    words, end = [], len(texts)
    while end:
        start = best[end][1]
        words.append(texts[start:end])
        end = start
    return words[::-1], best[-1][0]


@cache
def _surprises(language: str) -> dict[str, float]:
    """−log of each word's frequency in film subtitles, whose words are much like those of songs."""
    if language not in LISTED_LANGUAGES:
        return {}
    from spellchecker import SpellChecker

    counts = SpellChecker(language).word_frequency
    total = counts.total_words
    return {word: math.log(total / count) for word, count in counts.items() if count > _PLACEHOLDER_COUNT}

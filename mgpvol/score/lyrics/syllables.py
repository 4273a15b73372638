"""The classes of sound, and a run of them as syllables."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

# Saved models hold indices into these two, so their order is fixed.
CONSONANTS = (
    "none",
    "nasal",
    "liquid",
    "glide",
    "voiced stop",
    "voiced fricative",
    "sibilant",
    "weak fricative",
    "voiceless stop",
    "voiceless affricate",
)
VOWELS = ("a", "e", "i", "o", "u", "syllabic nasal")
UNKNOWN = -1

_OPENNESS = {"a": 3, "o": 2, "e": 1}  # The rest are close.
_SONORANTS = ("nasal", "liquid", "glide")


class Syllable(NamedTuple):
    """The classes of a syllable's first consonant, its vowel and its last consonant.

    The vowel is None where there is none, as in っ, whose consonant closes the syllable before it.
    """

    consonant: str
    vowel: str | None
    coda: str


def most_open(vowels: Sequence[str]) -> str:
    """The vowel on which a singer holds a diphthong. Of two close vowels it is the later, as in "iu"."""
    return max(reversed(vowels), key=lambda vowel: _OPENNESS.get(vowel, 0))


def syllabify(phones: Sequence[str]) -> list[Syllable]:
    """One syllable for each vowel among `phones`, which are names from CONSONANTS and VOWELS."""
    nuclei = [k for k, phone in enumerate(phones) if phone in VOWELS]
    if not nuclei:
        return [Syllable("none", None, phones[-1])] if phones else []
    inner_starts = [later - _onset_length(phones[earlier + 1 : later]) for earlier, later in pairwise(nuclei)]
    syllables = []
    for start, nucleus, end in zip([0, *inner_starts], nuclei, [*inner_starts, len(phones)], strict=True):
        consonant = phones[start] if start < nucleus else "none"
        coda = phones[end - 1] if end - 1 > nucleus else "none"
        syllables.append(Syllable(consonant, phones[nucleus], coda))
    return syllables


def on_one_note(syllables: Sequence[Syllable]) -> Syllable:
    """Several syllables that share a note: it is held on the first vowel, or the most open of those that meet it."""
    voiced = [syllable for syllable in syllables if syllable.vowel]
    if not voiced:
        return syllables[-1]
    vowels = [str(voiced[0].vowel)]
    for before, after in pairwise(voiced):
        if before.coda != "none" or after.consonant != "none":
            break
        vowels.append(str(after.vowel))
    return Syllable(voiced[0].consonant, most_open(vowels), syllables[-1].coda)


def _onset_length(between: Sequence[str]) -> int:
    """How many of the consonants between two vowels open the second: one, or a pair such as "tr" or "kw"."""
    is_pair = len(between) > 1 and between[-1] in ("liquid", "glide") and between[-2] not in _SONORANTS
    return 2 if is_pair else min(len(between), 1)

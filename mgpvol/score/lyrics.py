"""Lyrics in any script as a few classes of sound, grouped by what they do to loudness."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mgpvol.score.notes import Score

# Spellings in romaji, pinyin, romanised Korean and the languages of Europe. The longest match wins.
_SPELLINGS = {
    "none": "",
    "nasal": "m n ng gn kn mb",
    "liquid": "l r wr",
    "glide": "w y wh",
    "voiced stop": "b d g",
    "voiced fricative": "v z j zh dz dj dg",
    "sibilant": "s sh sch x",
    "weak fricative": "h f th ph",
    "voiceless stop": "p t k c q ck chr",
    "voiceless affricate": "ch ts tch tz",
}
CONSONANTS = tuple(_SPELLINGS)
VOWELS = ("a", "e", "i", "o", "u", "syllabic nasal")
UNKNOWN = -1

_CLASS = {spelling: k for k, spellings in enumerate(_SPELLINGS.values()) for spelling in spellings.split(" ")}
_DIGRAPHS = {"ee": "i", "ea": "i", "oo": "u", "eu": "u", "ae": "e", "oe": "e", "oa": "o", "eau": "o", "y": "i"}
_RESPELLINGS = [
    (r"^([ln])v(e?)$", r"\1u\2"),  # Pinyin types ü as v.
    (r"^q(?=i|u$|ua?n$)|^c(?=[ei]|(ai|ao|[ao]ng|ou|uo|ui|ua?n)$)", "ts"),
    (r"^you", "yu"),
    (r"(?<=[aeiou])gh|(?<=[aeiou])[hw]$", ""),
    (r"^([^aeiou]*[aeiou]+[^aeiou]*)ce$", r"\1s"),
    (r"^([^aeiou]*[aeiou]+[^aeiou]+)e$", r"\1"),  # A note holds one syllable, so this e is silent.
]
_EXTENDS = re.compile(r"[-_~ー‐–—―−〜]+|\+[~*\d]*")
_UTAU_MARKS = re.compile(r"^[-*aiueonN] +(?=\S)|\[.*|_.*|(?<=[a-z])[A-G]#?\d$")
_KANA = re.compile(r"[ぁ-ゖァ-ヺ][ぁ-ゖァ-ヺー]*")
_UTAU_KANA = re.compile(rf"(?:[-*aiueonN] +)?({_KANA.pattern})(?:_.*|[A-G]#?\d|[↑↓強弱囁裏\d]+)?")
_UTAU_REST = re.compile(r"(?:[aiueonN] +)?(?:R|[息吸].?|br\d?)(?:_.*|[A-G]#?\d)?|[aiueonN] +-")
_SMALL_KANA = {ord(small): "*" + chr(ord(small) + 1) for small in "ぁぃぅぇぉゃゅょゎ"}
_SYLLABLE = re.compile(r"([^aeiouy]*(?:y(?=[aeiou]))?)([aeiou]+|y)(?:.*[aeiouy])?(.*)")


@dataclass(frozen=True, eq=False)
class Sounds:
    """For each note, indices into CONSONANTS and VOWELS; −1 where the lyric does not tell.

    `consonant` opens the note and `coda` closes it; 0 is none. `continues` is 1 where a note extends the syllable
    before it, whose vowel it then keeps and whose coda it takes over.
    """

    consonant: np.ndarray
    vowel: np.ndarray
    coda: np.ndarray
    continues: np.ndarray


class _Syllable(NamedTuple):
    consonant: int = UNKNOWN
    vowel: int = UNKNOWN
    coda: int = UNKNOWN
    continues: int = UNKNOWN


def sound_classes(score: Score) -> Sounds:
    """The sounds of each note's lyric."""
    syllables: list[_Syllable] = []
    for syllable in map(_syllable, score.lyric):
        if syllable.continues == 1 and syllables:
            before = syllables[-1]
            syllable = syllable._replace(vowel=before.vowel, coda=syllable.coda or before.coda)
            syllables[-1] = before._replace(coda=min(before.coda, 0))
        syllables.append(syllable)
    return Sounds(*np.array(syllables).T)


def utau_lyric(alias: str) -> str | None:
    """The syllable in a voicebank's alias (か in `a かD4`), or None for a rest or a breath."""
    if _UTAU_REST.fullmatch(alias := alias.strip()):
        return None
    return match[1] if (match := _UTAU_KANA.fullmatch(alias)) else alias


@lru_cache(maxsize=16384)
def _syllable(lyric: str) -> _Syllable:
    lyric = unicodedata.normalize("NFKC", lyric[:40])
    if _EXTENDS.fullmatch(lyric):
        return _Syllable(0, UNKNOWN, 0, continues=1)
    letters = _romanised(_UTAU_MARKS.sub("", lyric))
    if letters in ("", "br"):  # "br" is a breath.
        return _Syllable()
    if re.fullmatch("h?[mn]+g?", letters):
        return _Syllable(0, VOWELS.index("syllabic nasal"), 0, continues=0)
    for pattern, respelling in _RESPELLINGS:
        letters = re.sub(pattern, respelling, letters)
    if not (match := _SYLLABLE.fullmatch(letters)):  # A consonant alone, such as っ, closes the syllable before it.
        return _Syllable(0, UNKNOWN, _closing(letters), continues=1)
    onset, nucleus, coda = match.groups()
    return _Syllable(_opening(onset), _vowel(nucleus), _closing(coda), continues=0)


def _romanised(text: str) -> str:
    """Lower-case letters alone."""
    if kana := _KANA.match(text):  # Whatever follows the kana picks a voicebank's sample.
        text = _romaji(kana[0])
    if not text.isascii():
        from anyascii import anyascii

        closed_hangul = "가" <= text[-1] <= "힣"
        text = anyascii("".join(filter(str.isalpha, text)))
        if closed_hangul:  # Korean ends a syllable in a vowel, a nasal, l or an unreleased stop.
            text = re.sub(r"(?<=[aeiou])[^aeiounml][^aeiou]*$", "t", text)
    return re.sub("xts?u|^cl$", "t", re.sub("[^a-z]", "", text.lower()))  # These are names for っ.


def _romaji(kana: str) -> str:
    import jaconv

    # A small kana replaces the vowel before it (てぃ is ti, うぉ is wo), where jaconv would keep both.
    romaji = jaconv.kana2alphabet(jaconv.kata2hira(kana).translate(_SMALL_KANA))
    romaji = re.sub(r"^i\*(?=[aueo])", "y", re.sub(r"^u\*(?=[aieo])", "w", romaji))
    return re.sub(r"[aeiou]\*", "", romaji)


def _opening(letters: str) -> int:
    return next(_CLASS[letters[:size]] for size in (3, 2, 1, 0) if letters[:size] in _CLASS)


def _closing(letters: str) -> int:
    return next(_CLASS[letters[start:]] for start in (-3, -2, -1, len(letters)) if letters[start:] in _CLASS)


def _vowel(letters: str) -> int:
    """A diphthong is held on its most open vowel."""
    letters = _DIGRAPHS.get(letters, letters)
    return VOWELS.index(next((vowel for vowel in "aoe" if vowel in letters), letters[-1]))

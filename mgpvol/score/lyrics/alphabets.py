"""Syllables from alphabets that spell sounds: romanisations, ARPAbet and the IPA."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from mgpvol.score.lyrics.syllables import Syllable, most_open, syllabify


def _by_symbol(symbols: Mapping[str, str]) -> dict[str, str]:
    """From the symbols of each class, separated by spaces, to the class of each symbol."""
    return {symbol: name for name, listed in symbols.items() for symbol in listed.split()}


# Romaji, pinyin and romanised Korean, and the digraphs that Europe's spellings agree on.
_LETTERS = _by_symbol(
    {
        "nasal": "m n ng",
        "liquid": "l r",
        "glide": "w y",
        "voiced stop": "b d g",
        "voiced fricative": "v z j zh dz dj",
        "sibilant": "s sh sch x",
        "weak fricative": "h f th ph",
        "voiceless stop": "p t k c q",
        "voiceless affricate": "ch ts tch tz",
    }
)
_ARPABET_CONSONANTS = _by_symbol(
    {
        "nasal": "m n ng",
        "liquid": "l r dx",
        "glide": "w y",
        "voiced stop": "b d g dr",
        "voiced fricative": "v z zh jh dh",
        "sibilant": "s sh",
        "weak fricative": "hh f th",
        "voiceless stop": "p t k q tr",
        "voiceless affricate": "ch",
    }
)
_ARPABET_VOWELS = _by_symbol(
    {"a": "aa ae ah ax aw ay", "e": "eh ey er", "i": "ih iy ix", "o": "ao ow oy", "u": "uh uw"}
)
_ARPABET = _ARPABET_CONSONANTS | _ARPABET_VOWELS
_IPA_CONSONANTS = _by_symbol(
    {
        "nasal": "m n ŋ ɲ ɱ ɳ ɴ",
        "liquid": "l ɫ ʎ ɭ r ɾ ɹ ɻ ʁ ʀ",
        "glide": "w j ɥ ʍ ɰ ʋ",
        "voiced stop": "b d ɡ g ɟ β ɣ",  # Spanish softens b and g to the last two.
        "voiced fricative": "v z ʒ ð ʝ ʑ ʐ ʤ dʒ dz dʑ",
        "sibilant": "s ʃ ɕ ʂ",
        "weak fricative": "h ɦ f θ x χ ç ɸ",
        "voiceless stop": "p t k c q",
        "voiceless affricate": "tʃ ʧ ts tɕ pf",
    }
)
_IPA_VOWELS = _by_symbol(
    {"a": "a ɑ æ ɐ ʌ", "e": "e ɛ ə ɜ ɚ ɝ ɘ ø œ", "i": "i ɪ ɨ", "o": "o ɔ ɒ ɤ ɵ", "u": "u ʊ y ʏ ɯ ʉ"}
)
_IPA = _IPA_CONSONANTS | _IPA_VOWELS


def _longest_first(symbols: Mapping[str, str]) -> str:
    return "|".join(sorted(symbols, key=len, reverse=True))


_HUM = re.compile("h?[mn]+g?")
_SPELT_PHONE = re.compile(rf"[aeiou]+|{_longest_first(_LETTERS)}")
_IPA_PHONE = re.compile(_longest_first(_IPA))
_ANY_IPA_VOWEL = f"[{''.join(_IPA_VOWELS)}]"
# The weak end of a diphthong is marked as non-syllabic (U+032F), or in English is one of three lax vowels.
_OFFGLIDE = re.compile(rf"{_ANY_IPA_VOWEL}\u032f|(?<={_ANY_IPA_VOWEL})[ɪʊ]|(?<=[ɪʊɛ])ə|(?<=[aɑeɔo])[jw](?!\w)")


def letters_of(text: str) -> str:
    """The text in the letters a to z alone, transliterated where it is in another script."""
    if not text.isascii():
        from anyascii import anyascii

        text = anyascii("".join(filter(str.isalpha, text)))
    return re.sub("[^a-z]", "", text.lower())


def is_hum(letters: str) -> bool:
    """Whether the letters are a nasal that is sung by itself, such as "n" or "hmm"."""
    return bool(_HUM.fullmatch(letters))


def from_spelling(letters: str) -> list[Syllable]:
    """The syllables of letters that are said as in romaji. Vowels that meet are one diphthong."""
    if is_hum(letters):
        return [Syllable("none", "syllabic nasal", "none")]
    letters = re.sub("(?<![aeiou])y(?![aeiou])", "i", letters)
    letters = re.sub("(?<=[aeiou])[hwy]$", "", letters)  # They only lengthen or colour the vowel, as in "oh".
    phones = [_LETTERS.get(spelling) or most_open(spelling) for spelling in _SPELT_PHONE.findall(letters)]
    return syllabify(phones)


def closing_consonant(letters: str) -> Syllable:
    """A consonant that ends the syllable before it. In "ky" it is the k."""
    spelling = _SPELT_PHONE.search(letters)
    return Syllable("none", None, _LETTERS.get(spelling[0], "none") if spelling else "none")


def is_arpabet(symbols: Sequence[str]) -> bool:
    """Whether these are all phonemes of ARPAbet, in which English dictionaries and voicebanks are written."""
    return all(letters_of(symbol) in _ARPABET for symbol in symbols)


def from_arpabet(symbols: Sequence[str]) -> list[Syllable]:
    """The syllables of ARPAbet phonemes, in either case and with or without marks of stress."""
    phones = []
    for symbol in map(letters_of, symbols):
        phones += [_ARPABET[symbol], "liquid"] if symbol == "er" else [_ARPABET[symbol]]
    return syllabify(phones)


def from_ipa(text: str) -> list[Syllable]:
    """The syllables of a word in the International Phonetic Alphabet."""
    text = text.replace("əʊ", "oʊ")  # British "go" is sung on o.
    text = re.sub("(.)\u0329", r"ə\1", text)  # A syllabic consonant, as in "little", is sung on a schwa.
    text = unicodedata.normalize("NFD", text).replace("c\u0327", "ç")
    text = _OFFGLIDE.sub("", text).replace("\u0361", "")  # The tie bar would part an affricate's two letters.
    return syllabify([_IPA[symbol] for symbol in _IPA_PHONE.findall(text)])

"""Japanese, Mandarin and Korean: their scripts are romanised by a library each, and classed from that spelling."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from mgpvol.score.lyrics.alphabets import from_spelling, letters_of
from mgpvol.score.lyrics.syllables import Syllable

KANA = re.compile(r"[ぁ-ゖァ-ヺ][ぁ-ゖァ-ヺー]*")
HAN = re.compile(r"[\u3400-\u9fff\uf900-\ufaff々]")
HANGUL = re.compile(r"[가-힣]")

# Hepburn and Kunrei spellings, with those of loan words. "cl", "q" and "xtsu" are names for っ.
_MORA = "(?:(?:[kgnhbpmrtdfvsz]y?|[kg]w|sh|ch|ts|dz|jy?|[lwy])?[aeiou])"
_MORA_END = "(?:n|cl|q|xts?u)"
ROMAJI_SYLLABLE = re.compile(rf"{_MORA}[aeiou]?{_MORA_END}?|{_MORA_END}")
ROMAJI_WORD = re.compile(rf"(?:{_MORA}|{_MORA_END}|([kstp])(?=\1)|t(?=ch))+")
PINYIN_SYLLABLE = re.compile(
    "(?:[bpmfdtnlgkhrzcs]|[zcs]h)?(?:[ao]|ai|ao|ei?|ou|[ae]ng?|ong)|er"
    "|(?:[bpmdtnljqx])(?:i|ia|ie|iao|iu|iang?|ing?|iong)"
    "|(?:[dtnlgkhrzcs]|[zcs]h)(?:ua|uo|uai|ui|uang?|un)|(?:[bpmfdtnlgkhrzcs]|[zcs]h)u|(?:[rzcs]|[zcs]h)i"
    "|[jqxynl][uv](?:e|an|n)?|y(?:[aeio]|ao|ou|[ai]ng?|ong)|w(?:[aou]|[ae]i|[ae]ng?)"
)

# A small kana replaces the vowel before it (てぃ is ti, うぉ is wo), where jaconv would keep both.
_SMALL_KANA = {ord(small): "*" + chr(ord(small) + 1) for small in "ぁぃぅぇぉゃゅょゎ"}
_KOREAN_VOWELS = {"eo": "o", "eu": "u", "ae": "e", "oe": "we"}  # Two letters for one sound.
_REMEMBERED_LYRICS = 16384  # More than a language has syllables.


def romaji(text: str) -> list[Syllable]:
    """The syllables of Japanese in Latin letters."""
    return from_spelling(re.sub("xts?u|cl$", "t", letters_of(text)))


def pinyin(text: str) -> list[Syllable]:
    """The syllables of Mandarin in Latin letters, with or without tones."""
    letters = letters_of(text).replace("v", "u")  # ü is typed as v.
    return from_spelling(re.sub("^(q|c(?!h))", "ts", letters))


@lru_cache(maxsize=_REMEMBERED_LYRICS)
def kana(text: str) -> list[Syllable]:
    """The syllables of the first run of kana in the text. Whatever follows it picks a voicebank's sample."""
    import jaconv

    run = KANA.search(text)
    spelling = jaconv.kana2alphabet(jaconv.kata2hira(run[0] if run else "").translate(_SMALL_KANA))
    spelling = re.sub(r"^u\*(?=[aieo])", "w", spelling)
    spelling = re.sub(r"^i\*(?=[aueo])", "y", spelling)
    return romaji(re.sub(r"[aeiou]\*", "", spelling))


def japanese(lyrics: Sequence[str]) -> list[list[Syllable]]:
    """The syllables of each lyric of a phrase in kana and kanji. How a kanji is read depends on its neighbours."""
    if not any(HAN.search(lyric) for lyric in lyrics):
        return [kana(lyric) for lyric in lyrics]
    readings = _readings_by_character("".join(lyrics))
    return [kana("".join(islice(readings, len(lyric)))) for lyric in lyrics]


def mandarin(lyrics: Sequence[str]) -> list[list[Syllable]]:
    """The syllables of each lyric of a phrase in hanzi. How a character is read depends on its neighbours."""
    from pypinyin import lazy_pinyin

    characters = [HAN.findall(lyric) for lyric in lyrics]
    phrase = "".join(map("".join, characters))
    # What has no reading comes back as it is, and as one item for a whole run of such characters.
    readings = iter(unit for item in lazy_pinyin(phrase) for unit in ([item] if item.isascii() else item))
    return [[syllable for text in islice(readings, len(own)) for syllable in pinyin(text)] for own in characters]


@lru_cache(maxsize=_REMEMBERED_LYRICS)
def korean(text: str) -> list[Syllable]:
    """The syllables of hangul, each block as it is said alone: 닭 ends in k."""
    from ko_pron import romanise

    syllables = []
    for block in HANGUL.findall(text):
        spelling = letters_of(romanise(block, "rr"))
        syllables += from_spelling(re.sub("|".join(_KOREAN_VOWELS), lambda pair: _KOREAN_VOWELS[pair[0]], spelling))
    return syllables


def _readings_by_character(phrase: str) -> Iterator[str]:
    """The kana that each character of a Japanese phrase stands for; none where the dictionary lacks it."""
    readings = list(phrase)
    for word in _japanese_tokenizer().tokenize(phrase):
        written = word.surface()
        kanji = [word.begin() + k for k, character in enumerate(written) if HAN.match(character)]
        if not kanji:
            continue
        # Kana before and after the kanji read as themselves; the kanji share the morae in between.
        leading, trailing = kanji[0] - word.begin(), word.end() - kanji[-1] - 1
        reading = "" if word.is_oov() else word.reading_form()
        morae = re.findall(".[ァィゥェォャュョ]?", reading[leading : len(reading) - trailing])
        for place, share in zip(range(kanji[0], kanji[-1] + 1), _shares(morae, kanji[-1] + 1 - kanji[0]), strict=True):
            readings[place] = share
    return iter(readings)


def _shares(morae: list[str], characters: int) -> list[str]:
    """A word's morae divided among its characters.

    The dictionary does not say where one character's reading ends, but none starts with ン or ッ, and in a compound
    イ and ウ mostly end one: セ|カイ, シン|パイ.
    """
    units: list[str] = []
    for position, mora in enumerate(morae):
        enough_left = len(units) + len(morae) - position > characters
        if units and enough_left and mora in "ンッーイウ":
            units[-1] += mora
        else:
            units.append(mora)
    edges = [-(-k * len(units) // characters) for k in range(characters + 1)]  # Rounded up, to favour the first.
    return ["".join(units[edges[k] : edges[k + 1]]) for k in range(characters)]


@cache
def _japanese_tokenizer() -> Any:
    from sudachipy import Dictionary

    return Dictionary(dict="small").tokenizer()

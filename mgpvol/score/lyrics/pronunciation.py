"""Each lyric of a phrase as syllables, by whichever reader suits its script and the song's language."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from mgpvol.score.lyrics import east_asian
from mgpvol.score.lyrics.alphabets import from_arpabet, from_ipa, from_spelling, is_arpabet, letters_of
from mgpvol.score.lyrics.east_asian import HAN, HANGUL, KANA, PINYIN_SYLLABLE, ROMAJI_SYLLABLE, ROMAJI_WORD
from mgpvol.score.lyrics.european import EUROPEAN_LANGUAGES, european
from mgpvol.score.lyrics.identification import LATIN, language_of, romanised_language
from mgpvol.score.lyrics.syllables import Syllable
from mgpvol.score.lyrics.utau import without_sample_marks

# `read[r eh d]`, or the reading in 空(そら).
_HINT = re.compile(r"\[(.*?)\]|(?<=[\u3400-\u9fff])\(([ぁ-ゖァ-ヺー]+)\)")
_PINYIN_FINALS = {"i0": "i", "ir": "i", "E": "e", "En": "an"}  # DiffSinger's names for those of zi, zhi, ye and yan.
_ARPASING_PAIR = re.compile("[^aeiou ]{1,2} [aeiou][a-z]")  # An English voicebank's alias such as `hh ay`.


class Pronouncer:
    """Pronounces the `lyrics` of one song, in the `language` with that code or else in the one that they show."""

    def __init__(self, lyrics: Sequence[str], language: str | None) -> None:
        self.language = language or _language_of_song(lyrics)
        self._has_kana = any(KANA.search(lyric) for lyric in lyrics)

    def __call__(self, phrase: Sequence[str]) -> list[list[Syllable]]:
        """The syllables of each lyric; none where it does not tell."""
        if self.language not in EUROPEAN_LANGUAGES:  # Elsewhere "a un" is two words, not a sample's name.
            phrase = [lyric if hint_of(lyric) else without_sample_marks(lyric) for lyric in phrase]
        result = []
        for reading, run in groupby(phrase, self._reading_of):
            result += self._read(reading, list(run))
        return result

    def _reading_of(self, lyric: str) -> str:
        """How a lyric is to be read: as a hint, by its spelling, or in a language, which need not be the song's."""
        if hint_of(lyric):
            return "hint"
        if HANGUL.search(lyric):
            return "ko"
        if KANA.search(lyric):
            return "ja"
        if HAN.search(lyric):
            return "ja" if self.language == "ja" else "zh"
        if not LATIN.search(lyric) or self.language == "other":
            return "spelling"
        if self.language in EUROPEAN_LANGUAGES:
            return self.language
        return self._latin_in_east_asia(lyric)

    def _latin_in_east_asia(self, lyric: str) -> str:
        """Latin letters in a Japanese, Chinese or Korean song are its romanisation if they can be, or else English."""
        words = [letters_of(word) for word in re.split("[ ‿]", lyric)]
        if self.language == "zh" and PINYIN_SYLLABLE.fullmatch("".join(words)):
            return "pinyin"
        romaji = ROMAJI_SYLLABLE if self._has_kana else ROMAJI_WORD
        is_romaji = self.language == "ja" and all(romaji.fullmatch(word) for word in words if word)
        return "romaji" if is_romaji or not re.search("[aeiouy]", "".join(words)) else "en"

    def _read(self, reading: str, lyrics: Sequence[str]) -> list[list[Syllable]]:
        """The syllables of neighbouring lyrics that are read in one way, and so may make words together."""
        if reading == "ja":
            return east_asian.japanese(lyrics)
        if reading == "zh":
            return east_asian.mandarin(lyrics)
        if reading in EUROPEAN_LANGUAGES:
            return european(lyrics, reading)
        readers: dict[str, Callable[[str], list[Syllable]]] = {
            "hint": self._hinted,
            "ko": east_asian.korean,
            "romaji": east_asian.romaji,
            "pinyin": east_asian.pinyin,
            "spelling": lambda lyric: from_spelling(letters_of(lyric)),
        }
        return [readers[reading](lyric) for lyric in lyrics]

    def _hinted(self, lyric: str) -> list[Syllable]:
        """A hint holds the phonemes of the voicebank's alphabet, or kana."""
        phonemes = hint_of(lyric)
        joined = "".join(phonemes)
        if KANA.search(joined):
            return east_asian.kana(joined)
        if not joined.isascii():
            return from_ipa(joined)
        if self.language == "zh" and PINYIN_SYLLABLE.fullmatch(letters_of(joined)):  # `[b ao]` is ARPAbet too.
            return east_asian.pinyin(joined)
        if is_arpabet(phonemes) and phonemes != ["N"]:
            return from_arpabet(phonemes)
        joined = joined.translate(str.maketrans("@{3", "eae"))  # X-SAMPA's vowels that are no letters.
        return east_asian.pinyin(joined) if self.language == "zh" else east_asian.romaji(joined)


def hint_of(lyric: str) -> list[str]:
    """The phonemes in a lyric's phonetic hint, without DiffSinger's prefixes such as `en/`; none if it has none."""
    if _is_arpasing(lyric):
        return lyric.split()
    hint = _HINT.search(lyric)
    phonemes = re.split(r"[\s,]+", hint[1] or hint[2] or "") if hint else []
    return [phoneme.rpartition("/")[2] for phoneme in phonemes if phoneme]


def _language_of_song(lyrics: Sequence[str]) -> str:
    written = list(filter(None, map(_written_part, lyrics)))
    if written:
        return language_of(written)
    # Hints need no dictionary, but one in pinyin must be known as such.
    return romanised_language(["".join(hint_of(lyric)) for lyric in lyrics]) or "other"


def _written_part(lyric: str) -> str:
    """The lyric without its hint and without a voicebank's marks."""
    return "" if _is_arpasing(lyric) else without_sample_marks(_HINT.sub("", lyric).strip())


def _is_arpasing(lyric: str) -> bool:
    return bool(_ARPASING_PAIR.fullmatch(lyric)) and is_arpabet(lyric.split())


def lyrics_from_phonemes(notes: Sequence[Sequence[str]]) -> list[str]:
    """A lyric for each note's phonemes: romaji or pinyin where the song's phonemes spell it, and else a hint."""
    joined = ["".join(_PINYIN_FINALS.get(phoneme, phoneme) for phoneme in phonemes) for phonemes in notes]
    if romanised_language(joined) and not all(is_arpabet(phonemes) for phonemes in notes):
        return joined
    return [f"[{' '.join(phonemes)}]" if phonemes else "" for phonemes in notes]

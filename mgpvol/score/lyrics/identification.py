"""Which language a song is in, from all of its lyrics together."""

import re
from collections.abc import Iterable, Sequence

from mgpvol.score.lyrics.alphabets import letters_of
from mgpvol.score.lyrics.east_asian import HAN, HANGUL, KANA, PINYIN_SYLLABLE, ROMAJI_SYLLABLE, ROMAJI_WORD
from mgpvol.score.lyrics.words import LISTED_LANGUAGES, fragments_of, likeliest_words

LATIN = re.compile(r"[A-Za-zÀ-ɏ]")
SCRIPT_SHARE = 0.2  # Of the lyrics. Japanese and Korean pop may be mostly English, which is then read as English.
KANA_SHARE = 0.05  # Of the lyrics in kana or Han characters. Chinese borrows the odd の; Japanese is half kana.
ROMANISED_SHARE = 0.9  # Of the syllables. Up to 0.7 of Italian or Spanish ones could be romaji, and fewer of English.
FEWEST_ROMAJI_WORDS = 10  # Fewer different words could all be romaji by chance: "time", "sure", "tomato".
# Surprise for each syllable, in nats. A song has 4 to 9 in its own language, and 8 to 16 in another.
CLEARLY_ENGLISH = 8.0
PLAUSIBLE = 9.5
CLEAR_LEAD = 2.5  # Over the next language. It makes a few rare words enough, and Latin or Czech is no one's.
SAMPLE_SYLLABLES = 1000  # A few songs' worth; more would not change the answer.


def language_of(lyrics: Sequence[str]) -> str:
    """The code of the language of these lyrics, or "other". Marks of melisma and voicebanks must be off them."""
    kana, han, hangul, latin = (_count(script, lyrics) for script in (KANA, HAN, HANGUL, LATIN))
    if kana + han + hangul > SCRIPT_SHARE * latin:
        if hangul > kana + han:
            return "ko"
        return "ja" if kana > KANA_SHARE * (kana + han) else "zh"
    in_latin = [lyric for lyric in lyrics if LATIN.search(lyric)][:SAMPLE_SYLLABLES]
    if not in_latin:
        return "other"
    return romanised_language(in_latin) or _european_language(in_latin)


def romanised_language(lyrics: Sequence[str]) -> str | None:
    """The code "ja" for romaji or "zh" for pinyin, and otherwise None. This needs no dictionary."""
    words = _with_vowels(word for lyric in lyrics for word in re.split("[ ‿]", lyric))
    if not words:
        return "ja"
    romaji = _share(ROMAJI_SYLLABLE, words)
    pinyin = _share(PINYIN_SYLLABLE, _with_vowels(lyrics))  # Mandarin never has two words on a note.
    if max(romaji, pinyin) >= ROMANISED_SHARE:
        return "ja" if romaji >= pinyin else "zh"
    whole_words = len(set(words)) >= FEWEST_ROMAJI_WORDS and _share(ROMAJI_WORD, words) >= ROMANISED_SHARE
    return "ja" if whole_words else None


def _european_language(lyrics: Sequence[str]) -> str:
    """The language in which the syllables spell the commonest words."""
    fragments = [fragment for own in fragments_of(lyrics) for fragment in own]

    def surprise(language: str) -> float:
        return likeliest_words(fragments, language)[1] / max(len(fragments), 1)

    if surprise("en") < CLEARLY_ENGLISH:  # This spares most songs the loading of six more lists.
        return "en"
    (least, best), (next_least, _), *_ = sorted((surprise(language), language) for language in LISTED_LANGUAGES)
    return best if least < PLAUSIBLE or least + CLEAR_LEAD < next_least else "other"


def _with_vowels(texts: Iterable[str]) -> list[str]:
    """The letters of the texts that have a vowel, since a consonant alone tells nothing. Pinyin's ü is typed v."""
    return [letters for letters in map(letters_of, texts) if re.search("[aeiou]|.y$|^[lnjqxy]v$", letters)]


def _count(script: re.Pattern[str], lyrics: Sequence[str]) -> int:
    return sum(bool(script.search(lyric)) for lyric in lyrics)


def _share(syllable: re.Pattern[str], words: Sequence[str]) -> float:
    return sum(bool(syllable.fullmatch(word)) for word in words) / max(len(words), 1)

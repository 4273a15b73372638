"""Languages whose words must be looked up: English in the CMU dictionary, and the others in g2p2's."""

import lzma
import re
from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

from mgpvol.score.lyrics.alphabets import from_arpabet, from_ipa, from_spelling, is_hum, letters_of
from mgpvol.score.lyrics.syllables import Syllable, on_one_note
from mgpvol.score.lyrics.words import fragments_of, likeliest_words

# The package in which g2p2 ships each language's dictionary.
_G2P2_FAMILIES = {
    **dict.fromkeys(["en", "de", "nl"], "germanic"),
    **dict.fromkeys(["es", "it", "fr", "pt"], "romance"),
}
EUROPEAN_LANGUAGES = (*_G2P2_FAMILIES, "la")


def european(lyrics: Sequence[str], language: str) -> list[list[Syllable]]:
    """The syllables of each lyric of a phrase, as they are said in their words: "by" differs in "ba-by"."""
    if language == "la":  # Church Latin is sung as Italian, in which "ae" and "oe" would be two vowels.
        return european([re.sub("[ao]e|[æœ]", "e", lyric, flags=re.I) for lyric in lyrics], "it")
    by_lyric = fragments_of(lyrics)
    fragments = [fragment for own in by_lyric for fragment in own]
    words, _ = likeliest_words(fragments, language, partial(_has_a_syllable_each, language=language))
    by_fragment: list[list[Syllable]] = []
    for pieces in words:
        syllables = _sung(pieces, language)
        by_fragment += [syllables] if len(pieces) == 1 else [[syllable] for syllable in syllables]
    remaining = iter(by_fragment)
    return [_elided(list(islice(remaining, len(own)))) for own in by_lyric]


def _elided(words: Sequence[list[Syllable]]) -> list[Syllable]:
    """The syllables of words that share a note, where the end of one and the start of the next are sung as one."""
    syllables: list[Syllable] = []
    for word in words:
        if syllables and word:
            word = [on_one_note([syllables.pop(), word[0]]), *word[1:]]
        syllables += word
    return syllables


def _has_a_syllable_each(pieces: Sequence[str], language: str) -> bool:
    return len(_sung(pieces, language)) == len(pieces)


def _sung(pieces: Sequence[str], language: str) -> list[Syllable]:
    """The syllables of one word that is written on several notes, or on one."""
    syllables = _spoken("".join(pieces), language)
    is_one_short = len(pieces) > 1 and len(syllables) == len(pieces) - 1
    if language == "fr" and is_one_short and re.search("e(s|nt)?$", pieces[-1]):  # A mute e with a note is sung.
        *earlier, last = syllables
        return [*earlier, last._replace(coda="none"), Syllable(last.coda, "e", "none")]
    return syllables


def _spoken(word: str, language: str) -> list[Syllable]:
    letters = letters_of(word)
    if is_hum(letters) or not re.search("[aeiouy]", letters):  # A dictionary would give the letters' names.
        return from_spelling(letters)
    elision = re.fullmatch("(qu|[a-z])'(.*[aeiouyéèê].*)", word)
    if language == "fr" and elision:  # The c of "c'est" is soft.
        first, *rest = _spoken(elision[2], language)
        return [first._replace(consonant=_spoken(elision[1] + "e", language)[0].consonant), *rest]
    if language == "en" and (phonemes := _cmu_dictionary().get(word)):
        return from_arpabet(re.sub(" Z$", " S", phonemes).split())  # A final z loses its voice, as in "eyes".
    syllables = from_ipa(_g2p2_model(language).phonemize(word))
    # For a word that it lacks, the model may leave out the vowel.
    return syllables if syllables and syllables[0].vowel else from_spelling(letters)


@cache
def _cmu_dictionary() -> dict[str, str]:
    """The ARPAbet phonemes of each word. It has the full forms that are sung, where g2p2 has weak ones ("do")."""
    from pocketsphinx import get_model_path

    entries = Path(get_model_path("en-us/cmudict-en-us.dict")).read_text("utf-8").splitlines()
    return dict(entry.split(" ", 1) for entry in entries)


@cache
def _g2p2_model(language: str) -> Any:
    """Unpacked in memory, because g2p2's own loader needs a cache folder, and downloads what it does not find."""
    from g2p2 import Model

    packed = files(f"g2p2_group_{_G2P2_FAMILIES[language]}") / f"{language}.g2p.xz"
    return Model.from_bytes(lzma.decompress(packed.read_bytes()))

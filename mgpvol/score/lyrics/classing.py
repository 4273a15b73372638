"""The classes of sound on each note of a score."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mgpvol.score.lyrics.alphabets import closing_consonant
from mgpvol.score.lyrics.east_asian import HAN
from mgpvol.score.lyrics.pronunciation import Pronouncer, hint_of
from mgpvol.score.lyrics.syllables import CONSONANTS, UNKNOWN, VOWELS, Syllable, on_one_note
from mgpvol.score.lyrics.utau import anticipated_consonant
from mgpvol.score.notes import BREATHS, Score

LONGEST_LYRIC = 80  # Characters that are read of one lyric: room for a long word with its hint.
LONGEST_REST_IN_WORD = 0.5  # Seconds. Staccato parts a word's syllables by less; a longer rest ends the phrase.
LONGEST_PHRASE = 100  # Lyrics that are pronounced together, which keeps the text within what the libraries accept.
NEXT_SYLLABLE = "+"
_HOLDS = re.compile(r"[-_~ー‐–—―−〜]+|\+[~*\d]+|\.\.\.")


@dataclass(frozen=True, eq=False)
class Sounds:
    """For each note, indices into CONSONANTS and VOWELS; −1 where the lyric does not tell. Each has shape (notes,).

    `consonant` opens the note and `coda` closes it; 0 is none. `continues` is 1 where a note extends the syllable
    before it, whose vowel it then keeps and whose coda it takes over.
    """

    consonant: np.ndarray
    vowel: np.ndarray
    coda: np.ndarray
    continues: np.ndarray


@dataclass
class _Word:
    """A lyric, and the notes that start its syllables: its own, and those marked `+`."""

    lyric: str
    notes: list[int] = field(default_factory=list)


def sound_classes(score: Score) -> Sounds:
    """The sounds of each note's lyric, in the score's language or else in the one that its lyrics show."""
    syllables = _syllables_by_note(score)
    consonant, vowel, coda, continues = np.full((4, len(score)), UNKNOWN)
    for note, syllable in sorted(syllables.items()):
        consonant[note], coda[note] = CONSONANTS.index(syllable.consonant), CONSONANTS.index(syllable.coda)
        continues[note] = syllable.vowel is None
        if syllable.vowel:
            vowel[note] = VOWELS.index(syllable.vowel)
        elif note > 0:
            vowel[note] = vowel[note - 1]
            coda[note] = coda[note] or coda[note - 1]
            coda[note - 1] = min(coda[note - 1], 0)  # What is unknown stays so.
    return Sounds(consonant, vowel, coda, continues)


def _syllables_by_note(score: Score) -> dict[int, Syllable]:
    """What is sung on each note whose lyric tells. A note that extends the one before has no vowel of its own."""
    lyrics = [unicodedata.normalize("NFKC", lyric[:LONGEST_LYRIC]) for lyric in score.lyric]
    words, syllables = _words_and_extensions(lyrics)
    pronounce = Pronouncer([word.lyric for word in words], score.language)
    for phrase in _phrases(words, score):
        for word, sung in zip(phrase, pronounce([word.lyric for word in phrase]), strict=True):
            # The last note takes all the syllables that remain, and notes left over hold the last vowel.
            for k, note in enumerate(word.notes[: len(sung)]):
                syllables[note] = on_one_note(sung[k:]) if note == word.notes[-1] else sung[k]
    return syllables


def _words_and_extensions(lyrics: Sequence[str]) -> tuple[list[_Word], dict[int, Syllable]]:
    """The lyrics that need pronouncing; and, by note, those that only hold or close the syllable before them."""
    words: list[_Word] = []
    extensions: dict[int, Syllable] = {}
    word = _Word("")
    for note, (lyric, following) in enumerate(zip(lyrics, [*lyrics[1:], ""], strict=True)):
        if lyric == NEXT_SYLLABLE or _HOLDS.fullmatch(lyric):
            extensions[note] = Syllable("none", None, "none")
            # A kanji cannot be split among notes as a word can, so any note after it takes its next syllable.
            if lyric == NEXT_SYLLABLE or HAN.search(word.lyric):
                word.notes.append(note)
        elif not hint_of(lyric) and (consonant := anticipated_consonant(lyric, following)):
            extensions[note] = closing_consonant(consonant)
        else:
            word = _Word(lyric, [note])
            if lyric and not BREATHS.fullmatch(lyric):
                words.append(word)
    return words, extensions


def _phrases(words: Sequence[_Word], score: Score) -> Iterator[list[_Word]]:
    """The words in runs that no long rest divides."""
    rest_before = np.append(0, score.onset[1:] - score.offset[:-1])
    phrase: list[_Word] = []
    for word in words:
        if rest_before[word.notes[0]] > LONGEST_REST_IN_WORD or len(phrase) == LONGEST_PHRASE:
            yield phrase
            phrase = []
        phrase.append(word)
    yield phrase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgpvol.score.lyrics import CONSONANTS, VOWELS, sound_classes, utau_lyric
from mgpvol.score.notes import Score


def classes(lyrics):
    sounds = sound_classes(Score(range(len(lyrics)), [1] * len(lyrics), [60] * len(lyrics), lyrics))
    consonants, vowels = (*CONSONANTS, None), (*VOWELS, None)
    rows = zip(sounds.consonant, sounds.vowel, sounds.coda, sounds.continues, strict=True)
    return [(consonants[onset], vowels[vowel], consonants[coda], continues) for onset, vowel, coda, continues in rows]


@pytest.mark.parametrize(
    ("spellings", "onset", "vowel", "coda"),
    [
        ("ka,か,カ,ｶ,a かD4,- か_B3,a ka,kaD4,卡,kǎ,ka3,카,Ka-,ca,ка", "voiceless stop", "a", "none"),
        ("kyo,きょ,キョー", "voiceless stop", "o", "none"),
        ("shi,し,xi,西,시,see,すぃ", "sibilant", "i", "none"),
        ("tsu,つ,chu,qu,去", "voiceless affricate", "u", "none"),
        ("wo,を,うぉ,我,워", "glide", "o", "none"),
        ("di,でぃ,低", "voiced stop", "i", "none"),
        ("fa,ふぁ,ha,하", "weak fricative", "a", "none"),
        ("lv,lǜ,绿,る", "liquid", "u", "none"),
        ("zhang,张,장,じゃん", "voiced fricative", "a", "nasal"),
        ("mat,まっ,맛,make", "nasal", "a", "voiceless stop"),
        ("n,N,ん,mm", "none", "syllabic nasal", "none"),
        ("o,お,Oh!,어", "none", "o", "none"),
    ],
)
def test_every_script_gives_the_same_classes(spellings, onset, vowel, coda):
    assert set(classes(spellings.split(","))) == {(onset, vowel, coda, 0)}


def test_a_melisma_keeps_its_vowel_and_closes_on_its_last_note():
    assert classes(["sun", "-", "ー", "ki", "っ"]) == [
        ("sibilant", "u", "none", 0),
        ("none", "u", "none", 1),
        ("none", "u", "nasal", 1),
        ("voiceless stop", "i", "none", 0),
        ("none", "i", "voiceless stop", 1),
    ]


def test_what_a_lyric_does_not_tell_is_unknown():
    assert classes(["", "+", "♪"]) == [(None, None, None, -1), ("none", None, None, 1), (None, None, None, -1)]


def test_utau_aliases():
    aliases = ["- ど_B3", "a かD4", "a R", "R", "息1", "a b", "- x_y"]
    assert [utau_lyric(alias) for alias in aliases] == ["ど", "か", None, None, None, "a b", "- x_y"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text() | st.text("aeiouyxchgnqv -_") | st.text(st.characters(min_codepoint=0x3041, max_codepoint=0x30FF)))
def test_any_lyric_has_classes_and_leaves_its_neighbours_vowels_alone(lyric):
    before, _, after = classes(["ma", lyric, "ki"])
    assert (before[:2], after[:2]) == (("nasal", "a"), ("voiceless stop", "i"))

import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgpvol.backbone.errors import InputError
from mgpvol.score.lyrics.identification import language_of
from mgpvol.score.notes import Score

STOP, AFFRICATE = "voiceless stop", "voiceless affricate"


def vowels(rows):
    return "".join(row[1][0] if row[1] else "?" for row in rows)


@pytest.mark.parametrize(
    ("spellings", "onset", "vowel", "coda"),
    [
        ("ka,か,カ,ｶ,a かD4,- か_B3,a ka,kaD4,卡,kǎ,ka3,카,Ka-,ка,[k a],[kʰ ɑ]", STOP, "a", "none"),
        ("kyo,きょ,キョー", STOP, "o", "none"),
        ("shi,し,xi,西,시,すぃ,[s iy]", "sibilant", "i", "none"),
        ("tsu,つ,chu,qu,去,cu", AFFRICATE, "u", "none"),
        ("wo,を,うぉ,我,워", "glide", "o", "none"),
        ("di,でぃ,低", "voiced stop", "i", "none"),
        ("fa,ふぁ,ha,하", "weak fricative", "a", "none"),
        ("lv,lǜ,绿,る", "liquid", "u", "none"),
        ("zhang,张,장,じゃん", "voiced fricative", "a", "nasal"),
        ("mat,まっ,맛,might,macl", "nasal", "a", STOP),
        ("닭,박,값,닫", "voiced stop", "a", STOP),
        ("흙", "weak fricative", "u", STOP),
        ("eyes,ice", "none", "a", "sibilant"),
        ("삶,산", "sibilant", "a", "nasal"),
        ("[k ae t],dog[k ae t],[K AE1 T],[en/k en/ae en/t]", STOP, "a", STOP),
        ("n,N,ん,mm,[N]", "none", "syllabic nasal", "none"),
        ("o,お,Oh!,어", "none", "o", "none"),
    ],
)
def test_every_script_gives_the_same_classes(classes, spellings, onset, vowel, coda):
    for spelling in spellings.split(","):
        assert classes([spelling]) == [(onset, vowel, coda, 0)], spelling


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ja", "ka ze ga fu ku"),
        ("ja", "la ta ma di tu se"),
        ("ja", "君 の 名 は love"),
        ("ja", "sakura yayoi no sora wa miwatasu kagiri kasumi ka kumo nioi zo izuru"),
        ("zh", "xin zhong cu cai"),
        ("zh", "今 天 的 风"),
        ("ko", "사 랑 해 oh my ba by"),
        ("en", "I my night time sky"),
        ("en", "twin kle twin kle lit tle star"),
        ("es", "de la sie rra mo re na cie li to lin do vie nen ba jan do"),
        ("it", "ca ro mio ben cre di mi al men sen za di te lan gui sce il cor"),
        ("de", "stil le nacht hei li ge nacht al les schläft ein sam wacht"),
        ("fr", "frè re jac ques dor mez vous son nez les ma ti nes"),
        ("other", "ko čka le ze dí rou pes ok nem ne bu de li pr šet"),
        ("other", "glo ri a in ex cel sis de o et in ter ra pax ho mi ni bus bo nae vo lun ta tis"),
    ],
)
def test_a_song_s_language_is_told_from_its_syllables(language, text):
    assert language_of(text.split()) == language


@pytest.mark.parametrize(
    ("text", "sung"),
    [
        ("I|my|night|time|sky", "aaaaa"),
        ("do|you|love|me|ba|by", "uuaiei"),
        ("head|shoul|ders|knees|and|toes", "eoeiao"),
        ("hap-|py|ti-|ny|world", "aiaie"),
        ("come|to|me|don’t|cry|lov|in'", "auioaai"),
        ("me a|te a|se‿a|vo a", "aaaa"),
        ("no|che|de|paz|que|duer|me‿en|de|rre|dor|a un", "oeeaeeeeeoa"),
        ("mein|Freund|die|Lie|be|ist|heu|te|hier", "aoiieioei"),
        ("moi|je|vois|beau|coup|d'oi|seaux", "aeaouao"),
        ("さ|よ|な|ら|my|time", "aoaaaa"),
        ("ねえ|too|kee", "eoe"),
        ("oh my|the sky|is|blue", "oaiu"),
        ("que a|de a|le a", "aaa"),
        ("[h ao]|[q i]|[b ao]", "aia"),
        ("my|sky|fly|I", "aaaa"),
    ],
)
def test_words_are_sung_on_the_vowels_of_their_language(classes, text, sung):
    assert vowels(classes(text.split("|"))) == sung


def test_a_stated_language_overrules_the_lyrics_and_stays_with_the_score(classes):
    assert vowels(classes(["me", "no"])) == "eo" and vowels(classes(["me", "no"], "English")) == "io"
    assert classes(["cae", "li"], "la")[0] == (AFFRICATE, "e", "none", 0)
    assert classes(["空"], "ja")[0][0] == "sibilant" and classes(["空"])[0][0] == STOP
    score = Score([0, 1], [1, 1], [60, 62], ["me", "no"], language="en-GB")
    assert score.select(slice(1)).language == replace(score, pitch=[1, 2]).language == "en"
    with pytest.raises(InputError, match="'Klingon' is not known; choose one of en, ja"):
        replace(score, language="Klingon")


def test_a_plus_takes_the_word_s_next_syllable(classes):
    assert classes(["window", "+~", "+", "+", "tomato", "+", "+", "beautiful", "+"]) == [
        ("glide", "i", "none", 0),
        ("none", "i", "nasal", 1),
        ("voiced stop", "o", "none", 0),
        ("none", "o", "none", 1),
        (STOP, "a", "none", 0),
        ("nasal", "e", "none", 0),
        (STOP, "o", "none", 0),
        ("voiced stop", "u", "none", 0),
        (STOP, "a", "liquid", 0),
    ]


def test_kanji_among_kana_are_read_as_japanese(classes):
    assert classes([*"世界の", "空", "-", *"を見た"]) == classes(["せ", "かい", *"のそらをみた"])
    assert classes(["本(ま)", "気[じ]", "で"]) == classes([*"まじで"])


def test_hanzi_are_read_in_their_words(classes):
    assert classes([*"音乐快乐"]) == classes(["yin", "yue", "kuai", "le"])


def test_a_melisma_keeps_its_vowel_and_closes_on_its_last_note(classes):
    assert classes(["sun", "-", "ー", "...", "ki", "っ"]) == [
        ("sibilant", "u", "none", 0),
        ("none", "u", "none", 1),
        ("none", "u", "none", 1),
        ("none", "u", "nasal", 1),
        (STOP, "i", "none", 0),
        ("none", "i", STOP, 1),
    ]


def test_a_cvvc_piece_closes_the_vowel_before_it(classes):
    rows = classes(["く", "u m", "ま", "a ky", "きゃ", "a ny", "にゃ", "a n", "な", "a n", "か"])
    assert rows[1:8:2] == [("none", "u", "nasal", 1), ("none", "a", STOP, 1), *[("none", "a", "nasal", 1)] * 2]
    assert rows[9] == ("none", "syllabic nasal", "none", 0), "before another consonant it is a VCV bank's ん"


def test_the_phoneme_pairs_of_an_english_voicebank_are_read_as_such(classes):
    assert vowels(classes(["hh ay", "s iy", "iy t", "g ow", "n uw"])) == "aiiou"


def test_what_a_lyric_does_not_tell_is_unknown(classes):
    unknown = (None, None, None, -1)
    assert classes(["", "+", "♪", "AP"]) == [unknown, ("none", None, None, 1), unknown, unknown]


def test_kana_and_romaji_need_no_dictionary():
    code = """if True:
        import sys
        from mgpvol.score.lyrics import sound_classes
        from mgpvol.score.notes import Score
        for lyrics in (["さ", "しゃん", "-"], ["la", "di", "se"], ["kyo", "n", "-"], ["", "", ""]):
            sound_classes(Score([0, 1, 2], [1, 1, 1], [60, 60, 60], lyrics))
        print(*sys.modules)
    """
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "jaconv" in loaded and not {"spellchecker", "pocketsphinx", "g2p2", "sudachipy", "pypinyin"} & loaded


@pytest.mark.parametrize("language", [None, "ja", "zh", "en", "other"])
@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    lyric=st.text()
    | st.text("aeiouyxchgnqv -_[]'+")
    | st.text(st.characters(min_codepoint=0x3041, max_codepoint=0x30FF) | st.sampled_from("々空㐀䶵行1a 가"))
)
def test_any_lyric_has_classes_and_leaves_its_neighbours_vowels_alone(classes, language, lyric):
    before, _, after = classes(["ま", lyric, "き"], language)
    assert (before[:2], after[:2]) == (("nasal", "a"), (STOP, "i"))

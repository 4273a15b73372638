"""Scores whose lyrics are phonemes: HTS labels, and the rows of a DiffSinger data set."""

import numpy as np
import pytest

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import holds_notes, read_score
from mgpvol.score.formats.diffsinger import read_transcriptions

HEADER = "name,ph_seq,ph_dur,ph_num,note_seq,note_dur,note_slur"
ROW = "a,SP zh ang h ao AP,.4 .1 .9 .1 .5 .5,2 2 1 1,rest C4 D#4 G4-50 rest,.5 .5 .5 .5 .5,0 0 1 0 0"


def label(start, end, phoneme, note, place=1):
    kind = "v" if phoneme in "aeiouN" else "c"
    return (
        f"{start} {end} {kind}@xx^xx-{phoneme}+xx=xx_xx%xx^00_00~00-{place}!1[xx$xx]xx/B:1_1_1@JPN|0/E:{note}]0^2=2/4"
    )


@pytest.mark.parametrize("second", [1, 10**7])
def test_full_context_labels_are_a_score(files, second):
    phonemes = [(0, 1, "pau", "xx"), (1, 2, "k", "A4"), (1, 2, "a", "A4"), (1, 2, "br", "A4"), (2, 3, "N", "A4")]
    phonemes += [(3, 4, "sil", "xx"), (4, 6, "m", "Gb4"), (4, 6, "o", "Gb4"), (4, 6, "cl", "Gb4")]
    lines = [label(start * second, end * second, *rest) for start, end, *rest in phonemes]
    score = read_score(path := files.new(".lab", "\r\n".join(lines)))
    assert (score.onset.tolist(), score.duration.tolist(), score.pitch.tolist()) == ([1, 2, 4], [1, 1, 2], [69, 69, 66])
    assert score.lyric == ("ka", "N", "mocl") and holds_notes(path)


def test_in_labels_aligned_to_a_recording_a_note_starts_with_its_vowel(files):
    lines = [label(0, 0.9, "a", "C4"), label(0.9, 1, "s", "D4"), label(1, 2, "o", "D4", place=2)]
    score = read_score(files.new(".lab", "\n".join(lines)))
    assert (score.onset.tolist(), score.duration.tolist(), score.lyric) == ([0, 1], [1, 1], ("a", "so"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 11800000 pau\n11800000 12250000 d\n", "phonemes and no pitch"),
        (label(0, 1, "a", "H4"), "'H4' after /E: is not the name of a note"),
        (label(0, 1, "a", "C4") + "\n" + label("", "", "a", "C4"), "line 2 is not a start, an end and a label"),
    ],
)
def test_labels_that_are_no_score_are_refused(files, text, cause):
    with pytest.raises(InputError, match=cause):
        read_score(files.new(".lab", text))


@pytest.mark.parametrize("absent", [[], ["note_slur"], ["ph_dur"], ["ph_num", "note_slur"]])
def test_a_row_of_transcriptions_is_a_score(files, absent):
    kept = [pair for pair in zip(HEADER.split(","), ROW.split(","), strict=True) if pair[0] not in absent]
    text = "\n".join(",".join(cells) for cells in zip(*kept, strict=True))
    score = read_transcriptions(files.new(".csv", text), language="zh")["a"]
    np.testing.assert_allclose([score.onset, score.pitch], [[0.5, 1, 1.5], [60, 63, 66.5]])
    assert (score.lyric, score.language) == (("zhang", "-", "hao"), "zh")


def test_diffsinger_s_own_finals_become_pinyin(files):
    path = files.new(".csv", f"{HEADER}\na,SP sh ir c i0 y En,,2 2 2 1,rest C4 D4 E4,1 1 1 1,")
    assert read_score(path).lyric == ("shi", "ci", "yan")


def test_english_phonemes_become_hints_and_a_row_is_a_part(files, classes):
    english = "007,SP en/s en/t en/aa en/r en/l en/ay en/t,,3 3 2,rest C4 D4,1 1 1,"
    path = files.new(".csv", "\n".join([HEADER, ROW, english, "quiet,SP,1,1,rest,1,0"]))
    assert list(read_transcriptions(path)) == ["a", "007"]
    score = read_score(path, "007")
    assert score.lyric == ("[s t aa r]", "[l ay t]")
    assert classes(score) == [("sibilant", "a", "liquid", 0), ("liquid", "a", "voiceless stop", 0)]
    with pytest.raises(InputError, match="--part: 1 'a', 2 '007'"):
        read_score(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,ph_seq,ph_dur\na,SP,1", "phonemes and no notes"),
        (f"{HEADER}\n{ROW}\n{ROW}", "line 3: 'a' has a row already"),
        (f"{HEADER}\n{ROW.replace('C4', 'X4')}", "line 2: note_seq holds a value that cannot be read"),
        (f"{HEADER}\n{ROW.replace('C4 ', '')}", "line 2: note_dur has 5 values where 4 are needed"),
        (f"{HEADER}\n{ROW.replace('2 2 1', '2 3 1')}", "ph_num counts 7 phonemes and ph_seq has 6"),
    ],
)
def test_faulty_transcriptions_are_refused(files, text, cause):
    with pytest.raises(InputError, match=cause):
        read_transcriptions(files.new(".csv", text))


def test_real_labels_give_their_note_table(data, classes):
    labels, table = read_score(data / "nit/full-context/003.lab"), read_score(data / "nit/train/003.csv")
    np.testing.assert_allclose(
        [labels.onset, labels.offset, labels.pitch], [table.onset, table.offset, table.pitch], atol=1e-3
    )
    assert classes(labels) == classes(table)

from pathlib import Path

import pytest

from mgpvol import InputError
from mgpvol.alignment.grouping import label_takes
from mgpvol.alignment.pairing import Pair, Source

ROOT = Path("/studio")


def labels(names, pattern=None):
    pairs = [Pair(ROOT / f"{name}.wav") for name in names.split()]
    found = label_takes(pairs, ROOT, pattern)
    return " ".join(":".join(found[pair]) for pair in pairs)


@pytest.mark.parametrize(
    ("names", "pattern", "expected"),
    [
        ("a b", None, "studio:a studio:b"),
        ("wav/a wav/b", None, "studio:a studio:b"),
        ("ann/a ann/b bo/a loose", None, "ann:a ann:b bo:a studio:loose"),
        ("ann/wav/a ann/wav/b bo/x/1 bo/x/2 bo/y/1", None, "ann:a ann:b bo:x bo:x bo:y"),
        ("amy_1_01 amy_1_02 amy_10_01 leon_1_01", None, "amy:amy_1 amy:amy_1 amy:amy_10 leon:leon_1"),
        ("amy_1_01 other", None, "studio:amy_1_01 studio:other"),
        ("lark_take_1 wren_take_1", None, "studio:lark_take_1 studio:wren_take_1"),
        ("ave-ann(1) ave-ann(2) x/ave-bo(1)", "{song}-{singer}(*)", "ann:ave ann:ave bo:ave"),
        ("ave/ann ave/bo", "{song}/{singer}", "ann:ave bo:ave"),
        ("ave/1 ave/2 aria/1", "{song}/*", "studio:ave studio:ave studio:aria"),
        ("ann_a ann_b", "{singer}_*", "ann:ann_a ann:ann_b"),
    ],
)
def test_singers_and_songs(names, pattern, expected):
    assert labels(names, pattern) == expected


def test_takes_of_one_score_are_one_song():
    score = Source(ROOT / "ave.mid", "ave")
    found = label_takes([Pair(ROOT / "ave_1.wav", score), Pair(ROOT / "ave_2.wav", score)], ROOT)
    assert set(found.values()) == {("studio", "ave")}


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("{singer}-*", "a_b.wav: 'a_b' does not fit"),
        ("{name}_*", "give"),
        ("{song}_{song}", "once each"),
        ("*", "give"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(pattern, words):
    with pytest.raises(InputError, match=words):
        labels("a_b", pattern)

"""What holds for every format."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import SCORE_SUFFIXES, holds_notes, read_score

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=50)
every_format = pytest.mark.parametrize("suffix", [".csv", ".mid", ".musicxml", ".mxl", ".ust", ".ustx"])
steps = st.tuples(
    st.integers(1, 12),
    st.none() | st.integers(40, 84),
    st.sampled_from(["la", "no", "on", "nan", "null", "007", "ふぁ", "世"]),
    st.none() | st.integers(40, 240),
)


def assert_read_or_refused(path):
    try:
        score = read_score(path)
    except InputError as error:
        assert str(error).startswith(str(path)) and len(str(error).splitlines()) == 1
    else:
        assert score.onset[0] >= 0 and (score.duration > 0).all() and np.isfinite(score.pitch).all()
        assert (score.offset[:-1] <= score.onset[1:] + 1e-8).all()


@every_format
def test_a_tune_with_a_change_of_tempo(files, tune, suffix):
    score = read_score(files.write(suffix, tune))
    np.testing.assert_allclose(score.onset, [0.6, 1.2, 2.8])
    np.testing.assert_allclose(score.duration, [0.6, 1.2, 1.2])
    assert (score.pitch.tolist(), score.lyric, score.extra) == ([60, 62, 67], ("no", "ど", "nan"), {})


@every_format
@seeded
@given(st.lists(steps, min_size=1, max_size=12).filter(lambda tune: any(step[1] for step in tune)))
def test_the_same_song_gives_the_same_notes(files, suffix, tune):
    bpm = [next((step[3] for step in reversed(tune[: k + 1]) if step[3]), 120) for k in range(len(tune))]
    seconds = 15 * np.array([step[0] for step in tune]) / bpm
    sung = [k for k, step in enumerate(tune) if step[1]]
    score = read_score(files.write(suffix, tune))
    np.testing.assert_allclose(score.offset, seconds.cumsum()[sung], atol=1e-4)
    np.testing.assert_allclose(score.duration, seconds[sung], atol=1e-4)
    assert list(zip(score.pitch, score.lyric, strict=True)) == [tune[k][1:3] for k in sung]


@every_format
@seeded
@given(st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(files, tune, suffix, where, removed, inserted):
    data = files.write(suffix, tune).read_bytes()
    at = int(where * len(data))
    assert_read_or_refused(files.new(suffix, data[:at] + inserted + data[at + min(removed, len(inserted) or 30) :]))


@pytest.mark.parametrize("suffix", [".csv", ".musicxml", ".ust", ".ustx"])
@seeded
@given(st.integers(0, 99), st.sampled_from(["", "0", "-1", "nan", "inf", "1e308", "1e-308", "9" * 30, "x", "[]", "{}"]))
def test_an_absurd_number_is_read_or_refused(files, tune, suffix, which, value):
    data = files.write(suffix, tune).read_bytes()
    numbers = list(re.finditer(rb"[\d.]+", data))
    start, end = numbers[which % len(numbers)].span()
    assert_read_or_refused(files.new(suffix, data[:start] + value.encode() + data[end:]))


@every_format
def test_an_oversized_or_empty_file_is_refused(files, suffix):
    with pytest.raises(InputError, match="is empty"):
        read_score(path := files.new(suffix))
    os.truncate(path, 10**8)
    with pytest.raises(InputError, match="limit of"):
        read_score(path)


def test_an_unknown_format_is_refused(files):
    with pytest.raises(InputError, match=r"export one of \.csv"):
        read_score(files.new(".pdf", "x"))


def test_a_note_table_needs_no_other_format_s_library(files, tune):
    code = "import sys; from mgpvol.score.formats import read_score as r; r(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, files.write(".csv", tune)], text=True).split()
    assert "numpy" in loaded and not {"librosa", "yaml", "torch", "scipy", "jaconv"} & set(loaded)


@every_format
def test_a_score_holds_notes_and_takes_a_language(files, tune, suffix):
    path = files.write(suffix, tune)
    assert holds_notes(path) and (read_score(path).language, read_score(path, language="ja").language) == (None, "ja")


@pytest.mark.parametrize(
    ("suffix", "text", "is_score"),
    [
        (".csv", "onset,duration,pitch\n0,one,60\n", True),
        (".csv", "onset,duration,tone\n0,1,60\n", True),
        (".csv", "0.5,220,0.4,0.8,\n1,440,0.45,0.8,\n", True),
        (".xml", "<score-partwise><part", True),
        (".mid", "junk", True),
        (".csv", "time,frequency\n0,220\n", False),
        (".csv", "TIME,VALUE,LABEL\n0.2,220,\n", False),
        (".csv", "0.00,220\n0.01,221\n", False),
        (".csv", "0.00,220,0.9\n0.01,221,0.9\n", False),
        (".csv", "file,singer,duration\na.wav,Aya,3.2\n", False),
        (".tsv", "start\tend\tphoneme\n0\t1\ta\n", False),
        (".csv", "name,ph_seq,ph_dur\na,SP,1\n", False),
        (".xml", '<?xml version="1.0"?><session/>', False),
        (".lab", "0 11800000 pau\n11800000 12250000 d\n", False),
        (".txt", "onset,duration,pitch\n0,1,60\n", False),
    ],
)
def test_a_broken_score_is_told_from_a_file_that_is_no_score(files, suffix, text, is_score):
    assert holds_notes(files.new(suffix, text)) is is_score


@pytest.mark.skipif("MGPVOL_DATA" not in os.environ, reason="needs the public suites")
def test_the_public_suites():
    folder = Path(os.environ["MGPVOL_DATA"], "scores")
    for path in folder.glob("*/*"):
        if path.suffix in SCORE_SUFFIXES:
            assert_read_or_refused(path)
    assert len(read_score(folder / "musicxml-nnsvs/get_over.xml")) == 49
    for name in ["openutau.ustx", "testAssets_openutau.ustx", "standard.mid", "utau.ust", "tsukuyomi_vcv.ust"]:
        score = read_score(folder / "utaformatix" / name)
        assert "".join(score.lyric) == "どれみふぁそらしど"
        np.testing.assert_allclose(score.onset, np.arange(8) / 2)

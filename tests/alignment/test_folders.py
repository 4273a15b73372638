import logging
import os
import shutil
import unicodedata

import numpy as np
import pytest

import mgpvol
import spice
from mgpvol.alignment.folders import pair_files, take_files
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.summary import Summary
from mgpvol.alignment.takes import read_takes

NOTES, PITCHES = "onset,duration,pitch\n0,1,60\n", "time,frequency\n0,220\n0.01,221\n"
SHIFT_JIS = os.fsdecode("さくら".encode("cp932"))


def place(folder, name):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def paired(folder, names):
    for name in names:
        place(folder, name).write_text(NOTES)
    pairs = pair_files(folder, Reading(), Summary(folder))
    return {str(p.recording.relative_to(folder)): p.source and str(p.source.path.relative_to(folder)) for p in pairs}


@pytest.mark.parametrize(
    ("expected", "others"),
    [
        ({"1/a.wav": "1/a.mid", "2/a.wav": "2/a.mid", "2/b/c.flac": "2/b/c.csv"}, []),
        ({"wav/a.wav": "ust/a.ust", "wav/b.wav": "mid/b.mid"}, ["mid/a.mid", "lab/a.txt"]),
        ({"wav/alto/a.wav": "mid/alto/a.mid", "wav/bass/a.wav": "mid/bass/a.mid"}, []),
        ({"a.wav": "a.mid", "a_take2.m4a": "a.mid", "A (3).wav": "a.mid", "2 b.wav": "b.mid"}, []),
        ({"song1-2.wav": "song1.mid", "song_slow 1.wav": "song_slow.mid"}, ["song.mid"]),
        ({"song1.wav": "song1.mid"}, ["song10.wav", "other.wav"]),
        ({"monday.wav": "song.mid", "takes/2.wav": "song.mid"}, []),
        ({"a/1.wav": "scores/a.mid", "b/1.wav": "scores/b.mid"}, []),
        ({"a/take.wav": "a/take.csv", "b/take.wav": "b/score.mid"}, []),
        ({"a.wav": "a.mid", "again/a.wav": "a.mid"}, []),
        ({"SONG.WAV": "Song.mid", unicodedata.normalize("NFD", "ガé.wav"): "ガé.mid"}, []),
        ({"a.wav": "a.mid", "A.wav": "A.mid"}, []),
        ({f"{SHIFT_JIS}.wav": "さくら.mid", "b.wav": "b.mid"}, []),
        ({"a.wav": "a.mid"}, ["a.mp3", "a.txt", "unsung.mid", ".old/a.wav", "._a.wav"]),
        ({"a.wav": None, "b/c.wav": None}, ["lyrics.txt"]),
    ],
)
def test_each_recording_gets_its_own_score(tmp_path, expected, others):
    assert paired(tmp_path, [*expected, *filter(None, expected.values()), *others]) == expected


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["wav/a.wav", "old/a.mid", "new/a.mid"], r"a.wav: its score may be .*new/a.mid or .*old/a.mid"),
        (["1.wav", "x.mid", "y.mid"], "x.mid: no recording has this name"),
        (["a.mid"], "no recordings here"),
    ],
)
def test_a_folder_that_leaves_doubt_is_refused(tmp_path, names, words):
    with pytest.raises(mgpvol.InputError, match=words):
        paired(tmp_path, names)


def test_tables_without_notes_are_not_scores(tmp_path):
    (tmp_path / "a.csv").write_text(PITCHES)
    (tmp_path / "metadata.csv").write_text("file,singer\na.wav,me\n")
    (tmp_path / "transcriptions.csv").write_text("name,ph_seq,ph_dur\na,SP a,0.1 1\n")
    assert paired(tmp_path, ["a.wav"]) == {"a.wav": None}
    assert paired(tmp_path, ["a.mid"]) == {"a.wav": "a.mid"}


def test_a_diffsinger_data_set(takes_folder, tmp_path):
    score = mgpvol.read_score(takes_folder / "tune0.csv")
    names = "C C# D D# E F F# G G# A A# B".split()  # noqa: SIM905
    rests, notes, lengths = score.onset - np.r_[0, score.offset[:-1]], [], []
    for rest, duration, pitch in zip(rests, score.duration, score.pitch.astype(int), strict=True):
        notes += ["rest"] * bool(rest) + [f"{names[pitch % 12]}{pitch // 12 - 1}"]
        lengths += [str(rest)] * bool(rest) + [str(duration)]
    row = f"one,SP,{score.offset[-1]},1,{' '.join(notes)},{' '.join(lengths)}"
    (tmp_path / "transcriptions.csv").write_text(f"name,ph_seq,ph_dur,ph_num,note_seq,note_dur\n{row}\n")
    shutil.copy(takes_folder / "tune0.wav", place(tmp_path, "wavs/one.wav"))
    (take,) = read_takes(tmp_path, spice.estimate)
    np.testing.assert_allclose([take.score.onset, take.score.pitch], [score.onset, score.pitch])
    assert set(take_files(tmp_path)) == {tmp_path / "transcriptions.csv", tmp_path / "wavs/one.wav"}


@pytest.mark.parametrize("align", [True, False])
def test_one_summary_accounts_for_every_file_and_names_are_unique(takes_folder, tmp_path, caplog, align):
    copies = {
        "tune0.wav": ["mon/a.wav", "tue/a.wav", "mon/a.mp3"],
        "tune0.csv": ["a.csv", "unsung.csv"],
        "tune1.wav": [f"{SHIFT_JIS}.wav", "a_other.wav", "loose.wav"],
        "tune1.csv": [f"{SHIFT_JIS}.csv"],
    }
    for source, names in copies.items():
        for name in names:
            shutil.copy(takes_folder / source, place(tmp_path, name))
    (tmp_path / "mon/a.csv").write_text(PITCHES)
    (tmp_path / "a.txt").write_text("la la la")
    with caplog.at_level(logging.INFO, "mgpvol"):
        takes = read_takes(tmp_path, spice.estimate, reading=Reading(align=align))
    assert [take.name for take in takes] == ["mon/a", "tue/a", "さくら"]
    assert caplog.records[-1].levelname == "WARNING"
    assert caplog.messages[-1].splitlines() == [
        f"{tmp_path}: Used 3 takes with scores: mon/a.wav, tue/a.wav and さくら.wav.",
        "  Not used. No notes in it: mon/a.csv.",
        "  Not used. The same take in another format: mon/a.mp3.",
        "  Not used. Neither a recording nor a score: a.txt.",
        "  Not used. No recording has its name: unsung.csv.",
        "  Not used. No score has its name: loose.wav.",
        "  Not used. It does not match its score: a_other.wav.",
    ]
    assert {take.path for take in takes} | {tmp_path / "a.csv"} <= set(take_files(tmp_path))


def test_a_single_recording_takes_only_a_score_that_its_name_mentions(tmp_path):
    paired(tmp_path, ["song 2.wav", "Song.mid", "other.mid", "loose.wav"])
    assert take_files(tmp_path / "song 2.wav") == (tmp_path / "song 2.wav", tmp_path / "Song.mid")
    assert pair_files(tmp_path / "loose.wav", Reading(), Summary(tmp_path))[0].source is None

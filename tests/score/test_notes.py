import numpy as np
import pytest

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.tables import write_table
from mgpvol.score.formats import read_score
from mgpvol.score.notes import Score


def test_lists_become_one_line():
    score = Score(
        [2, 0, 0, 1, 1.5], [1, 1.5, 1.5, 0.5, 0], [65, 60, 64, 62, 70], ["c", "a", "", "b", "x"], {"N": range(5)}
    )
    assert (score.onset.tolist(), score.duration.tolist()) == ([0, 1, 2], [1, 0.5, 1])
    assert (score.pitch.tolist(), score.lyric, score.extra["n"].tolist()) == ([64, 62, 65], ("a", "b", "c"), [2, 3, 0])
    assert Score([0], [1], [60]).lyric == ("",)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (([], [], []), "no notes"),
        (([0, 1], [1], [60, 62]), "one number for each as duration"),
        (([-1], [1], [60]), "before 0 s"),
        (([0], [np.nan], [60]), "not a number"),
        (([0], [1], [440]), "not Hz"),
        (([1e6], [1], [60]), "limit of 4 hours"),
        (([0, 1], [1, 1], [60, 62], ["a"]), "a lyric string for each"),
        ((np.zeros(50_001),) * 3, "limit of 50,000 notes"),
    ],
)
def test_impossible_notes_are_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        Score(*columns)


@pytest.mark.parametrize(
    "text",
    [
        "onset,duration,pitch,lyric\n0.5,1,61,la\n1.5,0.25,58,no\n",
        "Song\n\nLyrics;Pitch;Offset;Onset\nno;Bb3;1,75;1,5\n;;;\nla;C#4;1,5;0,5\n",
        "Start (ms)\tLength (ms)\tpitch\tlyric\tremark\n500\t1000\tc♯4\tla\tloud\n1500\t250\tA#3\tno\t\n",
        "onset,duration,pitch_hz,lyric\n0.5,1.0001,277.1826,la\n1.5,0.25,233.0819,no\n",
    ],
)
def test_note_tables_as_people_save_them(files, text):
    score = read_score(files.new(".csv", text))
    np.testing.assert_allclose([score.onset, score.duration, score.pitch], [[0.5, 1.5], [1, 0.25], [61, 58]], atol=1e-5)
    assert (score.lyric, score.extra) == (("la", "no"), {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("onset,duration,pitch\n500,250,60\n", "milliseconds"),
        ("onset,duration,pitch\n0,1,110\n", "look like Hz"),
        ("onset,duration,pitch\n0,1,60\n1,1,0\n", "line 3: pitch '0' cannot be sung"),
        ("onset,offset,pitch\n2,1,60\n", "line 2: offset '1' ends the note before it starts"),
        ("onset,pitch\n0,60\n", "duration or offset"),
        ("onset,duration,pitch,x\n0,1,60,1\n1,1,60,2\n2,1,60,l\n", "line 4: x 'l' is not a number"),
        ("onset,duration,pitch,dynamic\n0,1,60,loud\n", "dynamic 'loud'"),
    ],
)
def test_ambiguous_note_tables_are_refused(files, text, cause):
    with pytest.raises(InputError, match=cause):
        read_score(files.new(".csv", text))


def test_marks_hold_and_extra_columns_survive_a_round_trip(files):
    text = "onset,duration,pitch,lyric,Dynamic,Stress\n3,1,60,=a,ff,\n0,1,60,-,,1\n1,1,60,1,p,0.5\n2,1,60,,,0\n"
    write_table(copy := files.new(".csv"), read_score(files.new(".csv", text)).columns())
    score = read_score(copy)
    assert score.lyric == ("-", "1", "", "=a")
    np.testing.assert_equal(score.extra, {"dynamic": [np.nan, -2, -2, 2], "stress": [1, 0.5, 0, np.nan]})


@pytest.mark.parametrize(
    "text",
    [
        "0.500000000,220,0.400000000,0.8,\n1.000000000,440,0.450000000,0.7,\n",
        "0.5\t220\t0.4\n1.0\t440\t0.45\n",
        "My notes\nsep=;\n0,5;220;0,4;0,8;\n1;440;0,45;0,7;\n",
        "TIME,VALUE,DURATION,LEVEL,LABEL\n0.5,220,0.4,0.8,New Point\n1,440,0.45,0.7,\n",
        "TIME,VALUE,DURATION,LEVEL,LABEL\n0.5,57,0.4,0.8,\n1,69,0.45,0.7,\n",
    ],
)
def test_note_layers_of_tony_and_sonic_visualiser(files, text):
    score = read_score(files.new(".csv", text))
    np.testing.assert_allclose([score.onset, score.duration, score.pitch], [[0.5, 1], [0.4, 0.45], [57, 69]])
    assert (score.lyric, score.extra) == (("", ""), {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.5,87.3,0.4,0.8,\n1,92.5,0.45,0.8,\n", "MIDI numbers or a low voice's Hz"),
        ("0.5,0.4,60\n1,0.45,62\n", "the header must name onset, pitch"),
        ("0.00,220,0.9\n0.01,221,0.9\n0.02,222,0.8\n", "the header must name onset, pitch"),
    ],
)
def test_bare_rows_that_are_not_clearly_a_note_layer_are_refused(files, text, cause):
    with pytest.raises(InputError, match=cause):
        read_score(files.new(".csv", text))


@pytest.mark.parametrize("heading", ["Lyrics", "text", "Word", "label", "歌詞"])
def test_lyrics_under_another_heading(files, heading, caplog):
    assert read_score(files.new(".csv", f"onset,duration,pitch,{heading}\n0,1,60,la\n1,1,62,ta")).lyric == ("la", "ta")
    assert not caplog.text


def test_a_column_that_is_ignored_is_named(files, caplog):
    score = read_score(files.new(".csv", "onset,duration,pitch,lyric,text,Mood,,empty\n0,1,60,la,verse,sad,x,\n"))
    assert score.lyric == ("la",) and "ignored the columns 'text', 'mood', number 7 (no heading)." in caplog.text

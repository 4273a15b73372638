import numpy as np
import pandas as pd
import pytest
import soundfile
from known_singer import KnownSinger, errors
from typer.testing import CliRunner

import mgpvol
from mgpvol.backbone.tables import write_table
from mgpvol.cli import app

# The median error that each column may have: a small part of the range from which its true values are drawn.
TOLERANCES = {
    "sung_pitch": 0.04,
    "intonation": 4,
    "lead": 0.006,
    "level": 0.6,
    "attack": 0.02,
    "release": 0.012,
    "scoop": 8,
    "glide_time": 0.005,
    "overshoot": 5,
    "vibrato_rate": 0.06,
    "vibrato_extent": 2,
    "vibrato_delay": 0.05,
}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The note table of a singer with a score and one without, and the truth about each."""
    folder, rng = tmp_path_factory.mktemp("known"), np.random.default_rng(3)
    truth = {
        "scored": KnownSinger(52).record(folder / "scored" / "one.wav", rng, 6),
        "unscored": KnownSinger(67).record(folder / "unscored" / "two.wav", rng, 6, score=False),
    }
    return mgpvol.analyse(folder), truth


@pytest.mark.parametrize("column", TOLERANCES)
def test_planted_values_are_found_on_the_notes_that_have_them(measured, column):
    notes, truth = measured
    wrong = errors(notes[notes.singer == "scored"], truth["scored"])[column]
    assert wrong.abs().median() < TOLERANCES[column]
    assert wrong.count() == truth["scored"][column].count()


def test_a_straight_note_has_no_vibrato_and_a_phrase_starts_with_no_glide(measured):
    notes, truth = measured
    for column in ("vibrato_rate", "glide_time"):
        assert notes[notes.singer == "scored"][column].isna().tolist() == truth["scored"][column].isna().tolist()


def test_a_take_without_a_score_is_transcribed_beside_one_with(measured):
    notes, truth = measured
    own = notes[notes.singer == "unscored"]
    assert own.written_pitch.isna().all() and own.lead.isna().all() and set(own.timing) == {"transcribed"}
    wrong = errors(own, truth["unscored"]).abs().median()
    assert all(wrong[column] < TOLERANCES[column] for column in TOLERANCES.keys() - {"lead"})


def test_a_swell_and_a_break_are_measured_in_decibels(tmp_path):
    times = np.arange(48000) / 16000
    level = np.interp(times, [0.49, 0.5, 1.3, 1.4, 1.5, 1.51, 2.5, 2.51], [-90, -20, -20, -38, -38, -25, -15, -90])
    phase = 2 * np.pi * np.cumsum(np.where(times < 1.5, 220, 261.63)) / 16000
    soundfile.write(tmp_path / "a.wav", 10 ** (level / 20) * sum(np.sin(k * phase) / k for k in (1, 2, 3)), 16000)
    write_table(tmp_path / "a.csv", {"onset": [0.5, 1.5], "duration": [1, 1], "pitch": [57, 60]})
    second = mgpvol.analyse(tmp_path).iloc[1]
    assert (second.swell, second.dip) == pytest.approx((4, 18), abs=0.5)  # 10 dB a second, over 0.4 s.


def test_the_table_keeps_names_and_lyrics_from_a_spreadsheet_and_leaves_no_vibrato_empty(tmp_path):
    truth = KnownSinger().record(tmp_path / "=takes" / "@one.wav", np.random.default_rng(0), 1, score=False)
    columns = {"onset": truth.onset, "duration": truth.duration, "pitch": truth.written_pitch, "lyric": ["=1+1"] * 5}
    write_table(tmp_path / "=takes" / "@one.csv", columns)
    words = ["analyse", str(tmp_path / "=takes"), "-o", str(tmp_path / "notes.csv")]
    CliRunner().invoke(app, words, catch_exceptions=False)
    table = pd.read_csv(tmp_path / "notes.csv", dtype=str, keep_default_na=False)
    assert table.loc[0, ["singer", "take", "lyric", "vibrato_rate"]].tolist() == ["'=takes", "'@one", "'=1+1", ""]
    assert float(table.vibrato_rate[4]) == pytest.approx(truth.vibrato_rate[4], abs=0.1)


def test_an_unknown_option_is_refused(tmp_path):
    with pytest.raises(mgpvol.InputError, match="no option 'chanel'"):
        mgpvol.analyse(tmp_path, chanel=0)

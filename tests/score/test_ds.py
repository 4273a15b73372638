import json

import numpy as np
import pytest
from performances import perform, pitch_of, worst_cents
from synthesisers import diffsinger

import mgpvol

FIRST = {
    "offset": "0.3137",
    "text": "SP 好 吗 SP",
    "ph_seq": "SP h ao m a SP",
    "ph_num": "2 2 1 1",
    "note_seq": "rest C4 G4-48 E4 rest",
    "note_dur": "0.2 0.5 0.25 0.5 0.6",
    "note_slur": "0 0 1 0 0",
    "gender": None,
}
# Its opening rest overlaps the last note of the first.
SECOND = FIRST | {"offset": 1.7, "f0_seq": " ".join(["220.0"] * 103), "f0_timestep": "0.02", "energy": "-20 -30"}


@pytest.fixture(scope="module")
def song(files):
    return files.new(".ds", json.dumps([FIRST, SECOND], ensure_ascii=False))


def exported(files, path, **options):
    mgpvol.write_performance(performance := perform(path), out := files.new(".ds"), **options)
    return json.loads(out.read_text("utf-8")), diffsinger(out, performance.times), performance


def test_it_is_read_as_a_score(files, song):
    score = mgpvol.read_score(song)
    np.testing.assert_allclose(score.onset, [0.5137, 1.0137, 1.2637, 1.9, 2.4, 2.65])
    assert (score.pitch.tolist(), score.lyric) == ([60, 66.52, 64] * 2, ("hao", "-", "ma") * 2)
    assert len(mgpvol.read_score(files.new(".ds", json.dumps(FIRST)))) == 3


def test_only_a_segment_without_a_curve_gets_ours(files, song, caplog):
    (first, second), pitch, performance = exported(files, song)
    assert worst_cents(pitch[:180], pitch_of(performance)[:180]) < 3
    assert first.items() > FIRST.items() and second == SECOND and "3 of 6 notes" in caplog.text
    assert len(first["f0_seq"].split()) * float(first["f0_timestep"]) > 2.05


def test_retuning_replaces_a_curve_and_nothing_else(files, song):
    (_, second), pitch, performance = exported(files, song, retune=True)
    assert worst_cents(pitch, pitch_of(performance)) < 3
    assert [key for key in SECOND if second[key] != SECOND[key]] == ["f0_seq", "f0_timestep"]


def test_a_range_keeps_the_rest_of_a_curve(files, song):
    (first, _), pitch, performance = exported(files, song, retune=True, seconds=(2.5, 9))
    np.testing.assert_allclose(pitch[191:250], 57, atol=0.001)
    assert first == FIRST and worst_cents(pitch[254:], pitch_of(performance)[254:]) < 3


def test_adding_keeps_a_curve_s_distance_from_its_note(files, song):
    _, pitch, performance = exported(files, song, add=True)
    assert worst_cents(pitch[195:230], pitch_of(performance)[195:230] - 3) < 3


def test_it_takes_only_pitch_and_only_from_a_ds_score(files, song, tune):
    with pytest.raises(mgpvol.InputError, match="a singer that has learned pitch"):
        mgpvol.write_performance(perform(song, targets=["volume"]), files.new(".ds"))
    with pytest.raises(mgpvol.InputError, match="needs phonemes"):
        mgpvol.write_performance(perform(files.write(".csv", tune)), files.new(".ds"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "cannot be read as JSON"),
        ("[" * 100_000, "cannot be read as JSON"),
        ("[]", "no notes"),
        ("[3]", "segment 1: it is no JSON object"),
        (json.dumps([FIRST, {"ph_seq": "a"}]), "segment 2: it lacks note_seq"),
        (json.dumps(FIRST | {"note_dur": "1 1"}), "note_dur has 2 values where 5"),
        (json.dumps(FIRST | {"note_dur": "1 1 nan 1 1"}), "negative or no number"),
        (json.dumps(FIRST | {"offset": 1e30}), "out of range"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_is_refused(files, text, cause):
    with pytest.raises(mgpvol.InputError, match=cause):
        mgpvol.read_score(files.new(".ds", text))

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import spice
from mgpvol.backbone.voice import sing
from spice.calibration import calibrate_on_tones, fit_line
from spice.paper.networks import PaperEncoder


def write_labels(folder, rows):
    (folder / "b.csv").unlink()
    np.savetxt(folder / "a.csv", rows, "%.3f", ",", header="time,frequency", comments="")


def test_least_squares_follows_wrong_labels_and_huber_does_not():
    rng = np.random.default_rng(0)
    height = rng.random(30)
    pitch = 80 - 48 * height + rng.normal(0, 0.05, 30) + 12 * (np.arange(30) < 6)
    plain, robust = (fit_line(PaperEncoder(2), height, pitch, robust) for robust in (False, True))
    np.testing.assert_allclose([plain.slope, plain.intercept], np.polyfit(height, pitch, 1))
    np.testing.assert_allclose([robust.slope, robust.intercept], [-48, 80], atol=0.15)


def test_tones_leave_the_shipped_model_in_tune():
    model = calibrate_on_tones(spice.load().encoder, np.random.default_rng(0))
    assert (model.slope, model.intercept) == pytest.approx((1, 0), abs=0.01)


def test_calibration_undoes_a_detuning_and_names_the_wrong_labels(takes, song):
    rows = song.labels()
    rows[[3, 11], 1] *= 2
    write_labels(takes, rows)
    result = spice.calibrate(replace(spice.load(), intercept=0.8), takes, labels=len(rows))
    assert result.model.intercept == pytest.approx(0, abs=0.02)
    assert result.residual < 3
    assert [label.time for label in result.outliers] == pytest.approx(rows[[3, 11], 0])
    assert [label.cents for label in result.outliers] == pytest.approx([-1200, -1200], abs=10)


@pytest.mark.parametrize("count", [2, 10])
def test_only_as_many_labels_as_asked_for_are_used(takes, count):
    assert len(spice.calibrate(None, takes, labels=count).labels) == count


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0.25, 130.8], [0.75, 0]], "too few voiced labels"),
        ([[0.2, 130.8], [0.25, 130.9], [0.3, 130.8]], "all on one pitch"),
        ([[0.25, 48], [0.75, 55], [1.25, 52]], "disagree"),
        ([[0.25, 300], [0.75, 140], [1.25, 165], [1.75, 200]], "disagree"),
    ],
)
def test_useless_labels_leave_the_model_file_untouched(takes, command, rows, message):
    write_labels(takes, rows)
    spice.load().save(model := takes / "m.spice")
    before = model.read_bytes()
    status, _, errors = command("calibrate", model, takes, "-o", model)
    assert (status, model.read_bytes()) == (2, before)
    assert message in errors


def test_a_large_shift_is_refused_unless_it_is_asked_for(takes, song, command, tmp_path):
    write_labels(takes, song.labels() * [1, 2 ** (147 / 1200)])
    status, _, errors = command("calibrate", "default", takes, "-o", "m.spice")
    assert (status, (tmp_path / "m.spice").exists()) == (2, False)
    assert "shift of +147 cents" in errors

    status, report, _ = command("calibrate", "default", takes, "-o", "m.spice", "--max-shift", 150)
    assert status == 0
    assert float(re.search(r"shift (\S+) cents", report)[1]) == pytest.approx(147, abs=1)
    assert spice.load("m.spice").intercept == pytest.approx(1.47, abs=0.01)


def test_small_shifts_do_not_add_up(takes, song):
    write_labels(takes, song.labels() * [1, 2 ** (80 / 1200)])
    with pytest.raises(spice.InputError, match=r"shift of \+80"):
        spice.calibrate(replace(spice.load(), intercept=0.4), takes)


def test_midi_numbers_are_not_scored_as_hertz(takes, song, command):
    times, hertz = song.labels().T
    write_labels(takes, np.c_[times, 69 + 12 * np.log2(hertz / 440)])
    status, _, errors = command("evaluate", takes)
    assert status == 2
    assert "--unit midi" in errors
    assert json.loads(command("evaluate", takes, "--unit", "midi", "--json")[1])["rpa"] == 100


def test_a_low_voice_in_hertz_is_not_taken_for_midi_numbers(tmp_path):
    soundfile.write(tmp_path / "a.wav", 0.1 * sing(np.full(16000, 82.0), 16000, np.random.default_rng(0)), 16000)
    (tmp_path / "a.csv").write_text("0.3,82\n0.5,82\n0.7,82\n")
    assert spice.evaluate(tmp_path).rpa == 100


def test_labels_are_found_in_sub_folders_and_matched_within_them(takes, song):
    (takes / "more").mkdir()
    soundfile.write(takes / "more/a.wav", np.c_[np.zeros(64000), song.audio()[::-1]], 16000)
    assert spice.evaluate(takes).recordings == 2
    np.savetxt(takes / "more/a.txt", song.labels() * [-1, 1] + [4, 0])
    assert (spice.evaluate(takes).recordings, spice.evaluate(takes).rpa) == (3, 100)
    assert spice.evaluate(takes / "more", channel=0).voicing_recall == 0


def test_evaluation_counts_each_kind_of_error(takes, song):
    rows = song.labels()[:20]
    rows[:2, 1] *= 2
    rows[2:5, 1] *= 1.1
    rows[5:9, 1] = 0
    write_labels(takes, rows)
    expected = spice.Scores(68.75, 81.25, 55, voicing_recall=100, voicing_false_alarm=100, recordings=1, frames=20)
    assert spice.evaluate(takes) == expected

import csv
import json
import shutil

import numpy as np
import pytest
from matplotlib.image import imread

import spice


def test_one_recording_goes_to_standard_output(takes, command):
    status, table, _ = command("track", takes / "a.wav", "--hop", 0.02)
    header, *rows = table.splitlines()
    assert (status, header) == (0, "time,frequency,confidence,voiced")
    expected = np.transpose(list(spice.estimate(takes / "a.wav", hop=0.02).columns().values()))
    np.testing.assert_allclose(np.loadtxt(rows, delimiter=","), expected, atol=1e-3)


def test_a_folder_on_standard_output_names_its_files(takes, command):
    rows = list(csv.DictReader(command("track", "takes")[1].splitlines()))
    assert [row["file"][-5:] for row in rows] == ["a.wav"] * 400 + ["b.wav"] * 400


def test_a_bad_file_is_reported_and_the_rest_finish_beside_their_labels(takes, command):
    (takes / "a0.wav").write_text("not sound")
    labels = (takes / "a.csv").read_bytes()
    status, _, errors = command("track", takes, "-o", takes)
    assert (status, errors.count("\n")) == (2, 1)
    assert "a0.wav: cannot be read" in errors
    assert sorted(path.name for path in takes.glob("*.f0.csv")) == ["a.f0.csv", "b.f0.csv"]
    assert (takes / "a.csv").read_bytes() == labels


def test_the_plot_shows_the_track(takes, command):
    assert command("track", takes / "a.wav", "-o", "pitch.csv", "--plot")[0] == 0
    red, green = imread("pitch.png")[..., :2].transpose(2, 0, 1)
    assert (red - green > 0.5).any(axis=0).mean() > 0.6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["track", "takes", "-o", "out"], "would both be written"),
        (["track", "takes", "-o", "one.csv"], "name a folder"),
        (["track", "takes/b.wav", "-o", "takes/b.wav"], "cannot write this format"),
        (["track", "takes/b.wav", "-o", "missing/b.csv"], "cannot write here"),
        (["track", "takes/b.wav", "--device", "abacus"], "not available"),
        (["train", "takes", "-o", "missing/m.spice"], "cannot write here"),
        (["train", "takes", "-o", "m.spice", "--preset", "best"], "choose default or paper"),
        (["train", "takes", "-o", "m.spice", "--width", "8"], "paper preset"),
        (["calibrate", "default", "takes", "--labels", "1", "-o", "m.spice"], "2 or more"),
    ],
)
def test_mistakes_end_in_one_line(takes, command, arguments, message):
    shutil.copy(takes / "a.wav", takes / "a.flac")
    status, output, errors = command(*arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_calibrate_then_evaluate(takes, command):
    status, report, _ = command("calibrate", "default", takes, "--labels", 12, "-o", "m.spice")
    assert (status, report[:26]) == (0, "12 labels, median residual")
    scores = json.loads(command("evaluate", takes, "--model", "m.spice", "--json")[1])
    assert [scores[key] for key in ("rpa", "rca", "overall", "voicing_recall")] == [100] * 4

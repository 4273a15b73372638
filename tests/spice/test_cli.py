import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

import spice
from mgpvol.backbone.pitch import to_hertz
from spice.labels import read_labels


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


def test_sub_folders_are_mirrored_and_any_number_of_cores_gives_the_same(takes, tmp_path, command):
    shutil.copytree(takes, tmp_path / "all/first")
    (tmp_path / "all/second").mkdir()
    shutil.copy(takes / "b.wav", tmp_path / "all/second/a.wav")
    assert command("track", "all", "-o", "out", "--jobs", 3)[0] == 0
    for name, source in {"first/a": "a", "first/b": "b", "second/a": "b"}.items():
        alone = command("track", takes / f"{source}.wav", "--jobs", 1)[1]
        assert (tmp_path / f"out/{name}.f0.csv").read_text() == alone


@pytest.fixture
def with_a_rest(takes, song):
    """A recording whose third second is silent."""
    audio = song.audio()
    audio[32000:48000] = 0
    soundfile.write(takes / "rest.wav", audio, 16000)
    return takes / "rest.wav"


@pytest.mark.parametrize("output", [["rest.PitchTier"], ["rest.csv", "--format", "sonic"]])
def test_praat_and_sonic_visualiser_get_the_voiced_frames_and_they_are_read_back(with_a_rest, command, output):
    assert command("track", with_a_rest, "-o", *output)[0] == 0
    track, labels = spice.estimate(with_a_rest), read_labels(Path(output[0]), with_a_rest)
    assert 290 < len(labels.times) < 310
    np.testing.assert_allclose(labels.times, track.times[track.voiced])
    np.testing.assert_allclose(to_hertz(labels.pitch), track.frequency[track.voiced], atol=1e-3)


def test_praat_itself_opens_the_pitchtier_and_its_own_are_read(with_a_rest, command, song):
    praat = pytest.importorskip("parselmouth").praat
    assert command("track", with_a_rest, "-o", "out", "--format", "praat")[0] == 0
    tier = praat.call("Read from file", str(Path("out/rest.f0.PitchTier").resolve()))
    assert praat.call(tier, "Get end time") == 4
    assert praat.call(tier, "Get value at time", 0.75) == pytest.approx(song.hertz(0.75), rel=0.003)
    ours = read_labels(Path("out/rest.f0.PitchTier"), with_a_rest)
    for form in ("text file", "short text file", "PitchTier spreadsheet file"):
        praat.call(tier, f"Save as {form}", str(saved := Path("saved.PitchTier").resolve()))
        np.testing.assert_allclose(read_labels(saved, with_a_rest).pitch, ours.pitch)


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
        (["track", "takes/b.wav", "--format", "midi"], "choose csv, praat, sonic"),
        (["track", "takes", "--format", "praat"], "name a folder"),
        (["track", "takes/b.wav", "--rate", "8000"], "states its own"),
        (["evaluate", "takes", "--unit", "mel"], "choose hz or midi"),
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


def test_training_ends_without_a_report_of_leaks(takes, tmp_path):
    program = [sys.executable, "-c", "from spice.cli import main; main()", "train", takes, "--steps", "1"]
    result = subprocess.run([*program, "-o", tmp_path / "a.spice"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "leaked" not in result.stderr

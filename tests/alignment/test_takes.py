import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import mgpvol
import spice
from mgpvol.alignment.takes import Reading, read_takes
from mgpvol.backbone.tables import write_table


@pytest.fixture
def folder(takes_folder, tmp_path):
    return shutil.copytree(takes_folder, tmp_path / "takes")


def rewrite_audio(path, change):
    samples, rate = soundfile.read(path)
    soundfile.write(path, change(samples), rate, "FLOAT")


def test_a_late_score_is_moved_and_reported(folder, takes_folder, caplog):
    score = mgpvol.read_score(folder / "tune1.csv")
    write_table(folder / "tune1.csv", replace(score, onset=score.onset + 1.5, pitch=score.pitch - 12).columns())
    moved = read_takes(folder, spice.estimate)[1].score
    np.testing.assert_allclose(moved.onset, score.onset, atol=0.03)
    np.testing.assert_array_equal(moved.pitch, score.pitch)
    assert "tune1.wav: Moved the score" in caplog.text


def test_another_song_is_left_out_and_reported(folder, caplog):
    shutil.copy(folder / "tune0.csv", folder / "tune2.csv")
    assert [take.name for take in read_takes(folder, spice.estimate)] == ["tune0", "tune1"]
    assert "tune2.wav: Left out" in caplog.text


def test_recordings_without_scores_are_transcribed(folder, takes_folder):
    for path in folder.glob("*.csv"):
        path.unlink()
    found = read_takes(folder, spice.estimate)[0].score
    assert found.duration.sum() == pytest.approx(mgpvol.read_score(takes_folder / "tune0.csv").duration.sum(), rel=0.15)


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda folder: (folder / "tune1.csv").unlink(), "tune1.wav: no score"),
        (lambda folder: (folder / "tune1.wav").unlink(), "tune1.csv: no recording"),
        (lambda folder: (folder / "tune1.flac").touch(), "tune1.wav: tune1.flac belongs to the same take"),
        (lambda folder: (folder / "tune1.wav").write_text("not audio"), "tune1.wav: cannot be read"),
        (lambda folder: (folder / "tune1.csv").write_text("onset,duration,pitch\n"), "tune1.csv"),
        (lambda folder: rewrite_audio(folder / "tune1.wav", lambda x: 0 * x), "tune1.wav: the recording is silent"),
        (lambda folder: rewrite_audio(folder / "tune1.wav", lambda x: x * np.nan), "tune1.wav: .*NaN"),
        (lambda folder: rewrite_audio(folder / "tune1.wav", lambda x: x[:30_000]), "tune1.wav: .*beyond the audio"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_spoilt_folder_is_refused_by_name(folder, spoil, words, align):
    spoil(folder)
    with pytest.raises(mgpvol.InputError, match=words):
        read_takes(folder, spice.estimate, reading=Reading(align=align))

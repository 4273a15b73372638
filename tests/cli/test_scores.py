import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import mgpvol
from mgpvol.backbone.voice import sing
from mgpvol.cli import app


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def test_notes_prints_a_table_and_writes_only_tables(tmp_path):
    text = "[#SETTING]\nTempo=60\n[#0000]\nLength=240\nLyric=a かD4\nNoteNum=62\n"
    (score := tmp_path / "song.ust").write_bytes(text.encode("cp932"))
    assert run("notes", score).stdout_bytes.decode() == "onset,duration,pitch,lyric\n0.0,0.5,62.0,か\n"
    assert "end the name in .csv" in str(run("notes", score, "-o", score).exception)
    assert score.read_bytes() == text.encode("cp932")


def test_notes_takes_an_encoding(tmp_path):
    (score := tmp_path / "song.csv").write_bytes("onset,duration,pitch,lyric\n0,1,60,да\n".encode("koi8_r"))
    assert run("notes", score, "--encoding", "koi8_r", "--language", "en").stdout_bytes.decode().endswith(",да\n")


@pytest.fixture
def right_channel(tmp_path):
    voice = sing(np.repeat([220.0, 330.0], 16_000), 16_000, np.random.default_rng(0))
    soundfile.write(audio := tmp_path / "take.flac", np.c_[0 * voice, 0.05 * voice], 16_000)
    return audio


@pytest.mark.parametrize("name", ["take.csv", "take.mid"])
def test_transcribe_writes_a_file_that_reads_as_a_score(right_channel, tmp_path, name):
    assert run("transcribe", right_channel, "--channel", 1, "-o", tmp_path / name).exit_code == 0
    score = mgpvol.read_score(tmp_path / name)
    assert score.pitch.round().tolist() == [57, 64]
    np.testing.assert_allclose(score.onset, [0, 1], atol=0.05)


def test_volume_measures_the_channel_that_is_named(right_channel):
    mean, right = (run("volume", right_channel, *more).stdout.splitlines()[50] for more in ([], ["--channel", 1]))
    assert float(right.split(",")[1]) - float(mean.split(",")[1]) == pytest.approx(6.02, abs=0.01)
    assert "no channel 2" in str(run("volume", right_channel, "--channel", 2).exception)


@pytest.mark.parametrize("command", ["notes a.mid", "fit takes -o her", "apply nit a.mid a.wav -o b.wav"])
def test_a_second_part_is_refused_where_one_is_read(command):
    assert "--part is given 2 times" in str(run(*command.split(), "--part", 1, "--part", 2).exception)

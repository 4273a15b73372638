import numpy as np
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


def test_transcribe_writes_a_table_that_reads_as_a_score(tmp_path):
    voice = sing(np.repeat([220.0, 330.0], 16_000), 16_000, np.random.default_rng(0))
    soundfile.write(audio := tmp_path / "take.flac", 0.05 * voice, 16_000)
    assert run("transcribe", audio, "-o", tmp_path / "take.csv").exit_code == 0
    assert mgpvol.read_score(tmp_path / "take.csv").pitch.round().tolist() == [57, 64]

import numpy as np
import pandas as pd
import pytest
import soundfile
from performances import pitch_of, worst_cents
from synthesisers import OpenUtau, midi_instrument
from typer.testing import CliRunner

import mgpvol
from mgpvol.cli import app

NOTE = (
    "<note><pitch><step>{}</step><octave>4</octave></pitch><duration>2</duration><lyric><text>la</text></lyric></note>"
)


@pytest.fixture(scope="module")
def nit():
    return mgpvol.load("nit")


@pytest.fixture
def predict(tmp_path, monkeypatch):
    """Runs the command on a duet of two bars, each of two notes of a second."""
    monkeypatch.chdir(tmp_path)
    bars = [[NOTE.format(a) + NOTE.format(b) for a, b in tune] for tune in (["EG", "AG"], ["CE", "FC"])]
    parts = [
        f'<part id="{k}"><measure>{"</measure><measure>".join(own)}</measure></part>'
        for k, own in zip("AB", bars, strict=True)
    ]
    (tmp_path / "duet.xml").write_text(f"<score-partwise>{''.join(parts)}</score-partwise>")
    return lambda words: CliRunner().invoke(app, ["predict", "nit", "duet.xml", *words.split()], catch_exceptions=False)


@pytest.mark.parametrize("parts", ["--all-parts", "--part 1 --part B"])
def test_every_part_is_performed_with_the_chosen_strengths(predict, nit, tmp_path, parts):
    predict(f"-o sung.ustx {parts} --sample 2 --strength 0.8 --glides 0.5")
    for track in range(2):
        performance = nit.perform("duet.xml", 2, track + 1, strengths=mgpvol.Strengths(0.8, 0.5, 0.8, 0.8))
        times, pitch = OpenUtau(tmp_path / "sung.ustx", track).sung()
        assert worst_cents(pitch, pitch_of(performance, times)) < 3
        assert np.std(mgpvol.read_dynamics("sung.ustx", performance.times, track + 1) - performance.volume) < 0.1


@pytest.mark.parametrize("target", ["volume", "pitch"])
def test_a_target_is_written_alone(predict, target):
    predict(f"-o sung.mid --part A --target {target} --controller 1")
    pitch, level = midi_instrument("sung.mid", np.arange(0.1, 3.9, 0.01), controller=1)
    assert ((pitch % 1).any(), np.ptp(level) > 0) == (target == "pitch", target == "volume")


def test_the_table_keeps_its_columns_and_gains_pitch(predict, nit):
    predict("-o curves.csv --part B --dynamics 0.5 --plot curves.svg")
    table, performance = pd.read_csv("curves.csv"), nit.perform("duet.xml", part="B")
    assert list(table) == ["time", "mean", "q05", "q95", "phrasing", "pitch_hz", "pitch_cents"]
    wanted = 0.5 * nit.predict("duet.xml", "B").mean, performance.hertz, performance.pitch
    np.testing.assert_allclose(table[["mean", "pitch_hz", "pitch_cents"]].T, wanted, atol=1e-4)


@pytest.mark.parametrize(("words", "seconds"), [("--bars 2", 2), ("--bars -1", 2), ("--seconds 0:01.5-2", 0.5)])
def test_a_stretch_is_sung(predict, words, seconds):
    predict(f"-o listen.wav --all-parts {words}")
    assert soundfile.info("listen.wav").duration == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--part A --bars 1.5-2", "give whole bars"),
        ("--part A --bars 7-", "duet.xml: no note is in that range"),
        ("--part A --seconds 3", "give its start and end"),
        ("--part A --all-parts", "choose one"),
        ("--part A --vibrato -1", "strength of -1"),
        ("--part A --target breath", "not of breath"),
    ],
)
def test_mistakes(predict, words, cause):
    with pytest.raises(mgpvol.InputError, match=cause):
        predict(f"-o sung.mid {words}")

import librosa
import numpy as np
import pandas as pd
import pytest
import soundfile
from performances import perform, pitch_of

import mgpvol
from mgpvol import plots
from mgpvol.api.outputs import all_strengths

SCORE = mgpvol.Score([0.3, 0.8, 1.3, 2.5], [0.5, 0.5, 0.7, 1], [57, 64, 60, 69], ["a", "-", "-", "sa"])
HELD = np.r_[40:70, 90:120, 140:190, 260:340]  # Frames, away from the edges of the notes.


def heard(path):
    """The MIDI pitch and the level in dB every 10 ms, by librosa."""
    samples, rate = soundfile.read(path)
    framing = {"frame_length": 600, "hop_length": rate // 100}
    hertz = librosa.yin(samples, fmin=150, fmax=600, sr=rate, **framing)
    return librosa.hz_to_midi(hertz), 20 * np.log10(librosa.feature.rms(y=samples, **framing)[0] + 1e-9)


def test_the_voice_sings_the_pitch_and_the_volume_and_is_silent_in_rests(tmp_path):
    mgpvol.write_performance(performance := perform(SCORE), out := tmp_path / "listen.wav")
    pitch, level = heard(out)
    assert np.abs(pitch[HELD] - pitch_of(performance)[HELD]).max() < 0.15
    assert np.std(level[HELD] - performance.volume[HELD]) < 0.3
    assert level[np.r_[:20, 210:230]].max() < -80


def test_a_singer_without_pitch_sings_the_written_notes(tmp_path):
    mgpvol.write_performance(perform(SCORE, targets=["volume"]), out := tmp_path / "listen.wav")
    np.testing.assert_allclose(heard(out)[0][[55, 105, 165, 300]], SCORE.pitch, atol=0.03)


def test_the_voice_hisses_for_an_s_and_nowhere_clicks():
    samples, rate = mgpvol.sing(perform(SCORE))
    spectrum = np.abs(librosa.stft(samples, n_fft=480, hop_length=rate // 100))
    above_the_voice = 20 * np.log10(spectrum[180:].max(axis=0) / spectrum.max() + 1e-9)
    assert above_the_voice[:230].max() < -50 < above_the_voice[243:248].min()


def test_parts_are_mixed_without_clipping_and_cut_to_the_range(tmp_path):
    loud = perform(SCORE)
    loud = mgpvol.Performance(SCORE, {target: 4 * values for target, values in loud.curves.items()})
    mgpvol.write_performance({"a": loud, "b": loud}, out := tmp_path / "listen.wav", seconds=(0.5, 1.5))
    samples, rate = soundfile.read(out)
    assert len(samples) == rate and 0.9 < np.abs(samples).max() < 0.995 and np.abs(samples[[0, -1]]).max() < 0.01


def test_a_table_has_every_target_and_names_several_parts(tmp_path):
    performance = perform(SCORE)
    mgpvol.write_performance({"=1": performance, "b": performance}, out := tmp_path / "curves.csv", seconds=(1, 2))
    table = pd.read_csv(out)
    assert list(table) == ["time", "volume", "pitch_hz", "pitch_cents", "part"]
    assert table["part"].tolist() == ["'=1"] * 100 + ["b"] * 100
    wanted = [performance.times, performance.volume, performance.hertz, performance.pitch]
    np.testing.assert_allclose(table.iloc[100:, :4].T, np.array(wanted)[:, 100:200], atol=1e-4)


@pytest.fixture
def figures(monkeypatch):
    drawn, save = [], plots.save
    monkeypatch.setattr(plots, "save", lambda ax, path: (drawn.append(ax.figure), save(ax, path)))
    return drawn


def test_the_figure_shows_what_the_file_holds_and_not_what_was_asked_for(tmp_path, figures):
    mgpvol.write_performance(perform(SCORE), tmp_path / "song.mid", bend_range=1, plot=tmp_path / "song.png")
    roll, dynamics = figures[0].axes
    (times, pitch), gain = roll.lines[0].get_data(), dynamics.lines[0].get_ydata()
    assert np.nanmax(pitch[times < 0.795]) == pytest.approx(58, abs=0.01)
    np.testing.assert_array_equal(gain, mgpvol.read_dynamics(tmp_path / "song.mid", times))
    assert [text.get_text() for text in roll.texts] == list(SCORE.lyric)


@pytest.mark.filterwarnings("error")
def test_a_long_song_is_drawn_in_rows_with_lyrics_in_any_script(tmp_path, figures):
    score = mgpvol.Score(np.arange(90) / 2, [0.5] * 90, [60, 62, 67] * 30, ["さ", "$\\x$", "사"] * 30)
    mgpvol.write_performance(perform(score, targets=["pitch"]), tmp_path / "song.csv", plot=tmp_path / "song.png")
    assert len(figures[0].axes) == 3 and sum(len(ax.texts) for ax in figures[0].axes) == 90


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.txt", {}, "cannot write this format"),
        ("a.wav", {"add": True}, "needs a project"),
        ("a.ustx", {"controller": 1}, "are for MIDI"),
        ("a.mid", {"bend_range": 0}, "cannot be set"),
        ("a.mid", {"bars": (1, 2)}, "has no bars"),
        ("a.mid", {"seconds": (2, 1)}, "ends before it starts"),
        ("a.mid", {"seconds": (2.1, 2.4)}, "no note is in that range"),
        ("a.mid", {"seconds": (0, 1), "bars": (1, 2)}, "choose one"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, name, options, cause):
    with pytest.raises(mgpvol.InputError, match=cause):
        mgpvol.write_performance(perform(SCORE), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_one_strength_serves_the_sides_that_have_none():
    assert all_strengths(0.5, None, vibrato=2, glides=None) == mgpvol.Strengths(0.5, 0.5, 2, None)
    assert all_strengths(0.5, 0, dynamics=0) == mgpvol.Strengths(0, 0.5, 0.5, 0.5)

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import spoil

import mgpvol
from mgpvol.backbone.voice import sing

RATE, LATE = 22_050, 1.2
SCORE = mgpvol.Score(0.3 + 0.5 * np.arange(10), [0.5] * 10, [57, 60, 62, 64, 62, 67, 65, 60, 59, 57])


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """The score sung evenly, but late and in stereo."""
    times = np.arange(7 * RATE) / RATE - LATE
    pitch = SCORE.pitch[np.maximum(np.searchsorted(SCORE.onset, times) - 1, 0)]
    voice = sing(440 * 2 ** ((pitch - 69) / 12), RATE, np.random.default_rng(0))
    voice *= np.interp(times, [0.28, 0.3, 5.28, 5.3], [0, 0.05, 0.05, 0])
    soundfile.write(path := tmp_path_factory.mktemp("take") / "take.wav", np.c_[voice, voice / 2], RATE)
    return path


def rising(score):
    """The phrasing of a singer who is 1 dB louder for each semitone."""
    times = np.arange(round(100 * score.offset[-1])) / 100
    return np.where(times < score.onset[0], np.nan, score.pitch[np.searchsorted(score.onset, times, "right") - 1] - 62)


SINGER = SimpleNamespace(phrasing_db=rising)


def test_a_recording_is_transcribed(take):
    score = mgpvol.transcribe(take)
    np.testing.assert_allclose(score.pitch, SCORE.pitch, atol=0.3)
    np.testing.assert_allclose(score.onset, SCORE.onset + LATE, atol=0.05)


@pytest.mark.parametrize("score", [SCORE, None], ids=["aligned", "transcribed"])
def test_apply_gives_each_note_the_singer_s_level(take, tmp_path, score):
    mgpvol.apply(SINGER, score, take, out := tmp_path / "out.wav")
    loudness = mgpvol.volume(out).values
    levels = [np.median(loudness[frame + 15 : frame + 40]) for frame in np.rint(100 * (SCORE.onset + LATE)).astype(int)]
    assert np.std(levels - SCORE.pitch) < 0.5
    assert soundfile.read(out)[0].shape == (7 * RATE, 2)


def test_apply_refuses_another_song_and_a_senseless_strength(take, tmp_path):
    other = mgpvol.Score(0.3 * np.arange(20), [0.3] * 20, [50, 56, 71, 54] * 5)
    for cause, score, strength in [("melody", other, 1), ("strength", SCORE, np.nan)]:
        with pytest.raises(mgpvol.InputError, match=cause):
            mgpvol.apply(SINGER, score, take, tmp_path / "out.wav", strength)
    assert not list(tmp_path.iterdir())


def test_silence_cannot_be_transcribed(tmp_path):
    soundfile.write(path := tmp_path / "silence.wav", np.zeros(8000), 8000)
    with pytest.raises(mgpvol.InputError, match=r"silence\.wav: no singing"):
        mgpvol.transcribe(path)


@pytest.fixture
def karaoke(unseen, tmp_path):
    """Backing on the left, and the voice on the right."""
    voice, rate = soundfile.read(unseen)
    soundfile.write(path := tmp_path / "karaoke.wav", np.c_[spoil.chords(len(voice)) / 50, voice / 4], rate)
    return path


def test_backing_is_refused_unless_the_user_insists(karaoke, unseen, tmp_path, caplog):
    score, out = unseen.with_suffix(".csv"), tmp_path / "out.wav"
    for call in (lambda: mgpvol.transcribe(karaoke), lambda: mgpvol.apply(SINGER, score, karaoke, out)):
        with pytest.raises(mgpvol.InputError, match=r"karaoke\.wav: the recording has backing"):
            call()
    assert not out.exists()
    mgpvol.transcribe(karaoke, keep_damaged=True)
    assert "karaoke.wav: The recording has backing" in caplog.text


def test_the_voice_s_channel_is_heard_and_changed_alone(karaoke, unseen, tmp_path):
    score = mgpvol.read_score(unseen.with_suffix(".csv"))
    assert set(mgpvol.transcribe(karaoke, channel=1).pitch.round()) >= set(score.pitch)
    mgpvol.apply(SINGER, score, karaoke, out := tmp_path / "out.wav", channel=1)
    change = abs(soundfile.read(out)[0] - soundfile.read(karaoke)[0]).max(axis=0)
    assert change[0] == 0 and change[1] > 0.01


def test_apply_names_reverberation_and_singing_that_the_score_lacks(unseen, tmp_path, caplog):
    voice, rate = soundfile.read(unseen)
    soundfile.write(hall := tmp_path / "hall.wav", spoil.reverberant(voice, 1.5, -6) / 2, rate)
    mgpvol.apply(SINGER, mgpvol.read_score(unseen.with_suffix(".csv")).select(slice(0, -5)), hall, tmp_path / "out.wav")
    assert "hall.wav: The recording has reverberation" in caplog.text and "The score lacks the singing" in caplog.text

import numpy as np
import pytest
import soundfile

from mgpvol.audio.rendering import render
from mgpvol.backbone.errors import InputError


@pytest.mark.parametrize(
    ("rate", "channels", "subtype"),
    [(44_100, 2, "PCM_24"), (8000, 1, "PCM_16"), (22_050, 3, "FLOAT"), (8000, 1, "PCM_32")],
)
def test_the_audio_keeps_its_form(tmp_path, rate, channels, subtype):
    samples = np.random.default_rng(0).uniform(-0.9, 0.9, (rate + 7, channels))
    soundfile.write(audio := tmp_path / "in.wav", samples, rate, subtype)
    out = tmp_path / "out.wav"
    assert render(audio, np.zeros(101), out) == 0
    assert (soundfile.info(out).samplerate, soundfile.info(out).subtype) == (rate, subtype)
    np.testing.assert_array_equal(soundfile.read(out)[0], soundfile.read(audio)[0])


def test_the_gain_is_smooth_across_blocks_and_never_clips(tmp_path):
    soundfile.write(audio := tmp_path / "in.wav", np.full(35 * 8000, 0.5), 8000, "PCM_24")
    lowered = render(audio, np.linspace(-12, 12, 3501), out := tmp_path / "out.flac")
    written = soundfile.read(out)[0]
    assert written.max() == pytest.approx(0.99, abs=1e-4)
    expected = np.linspace(-12, 12, len(written)) - lowered
    np.testing.assert_allclose(20 * np.log10(written / 0.5), expected, atol=1e-3)


def test_a_lossy_output_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"end the name in \.wav"):
        render(tmp_path / "in.wav", np.zeros(1), tmp_path / "out.mp3")


def test_one_channel_is_changed_and_the_other_kept(tmp_path):
    soundfile.write(audio := tmp_path / "in.wav", np.full((8000, 2), 0.25), 8000)
    render(audio, np.full(101, -20.0), out := tmp_path / "out.wav", channel=1)
    np.testing.assert_allclose(soundfile.read(out)[0], np.full((8000, 2), [0.25, 0.025]), atol=1e-4)

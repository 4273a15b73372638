import numpy as np
import pytest
import soundfile

from mgpvol.audio.rendering import MAX_GAIN_DB, phrasing_gain, render
from mgpvol.backbone.errors import InputError

TIMES = np.arange(600) / 100
SINGING = (TIMES >= 1) & (TIMES < 5)
SWELL = np.where(SINGING, 4 * np.sin(np.pi * (TIMES - 1)), np.nan)
MIDDLE = (TIMES > 1.2) & (TIMES < 4.8)


def test_the_gain_replaces_the_phrasing_and_keeps_the_consonants():
    consonants = np.arange(600) % 50 < 5
    own = np.where(SINGING, -20 + 2 * np.cos(np.pi * TIMES), -60)
    gain = phrasing_gain(own - 20 * consonants, SINGING & ~consonants, SWELL)
    assert np.std((own + gain - SWELL)[MIDDLE]) < 0.3
    assert abs(np.median(gain[SINGING])) < 0.5


def test_strength_scales_the_gain_within_its_bounds():
    gains = [phrasing_gain(np.full(600, -20.0), SINGING, SWELL, strength) for strength in (0, 0.5, 1, 10)]
    assert not gains[0].any() and abs(gains[3]).max() == pytest.approx(MAX_GAIN_DB)
    np.testing.assert_allclose(2 * gains[1][MIDDLE], gains[2][MIDDLE])


def test_breaths_and_silence_are_never_raised_even_inside_a_note():
    breath = (TIMES >= 1.4) & (TIMES < 1.7)
    gain = phrasing_gain(np.where(SINGING & ~breath, -20.0, -35.0), SINGING & ~breath, 3 * SWELL)
    assert gain.max() > 8 and gain[breath | ~SINGING].max() <= 0
    assert abs(np.diff(gain)).max() < 2


@pytest.mark.parametrize(
    ("rate", "channels", "subtype"), [(44_100, 2, "PCM_24"), (8000, 1, "PCM_16"), (22_050, 3, "FLOAT")]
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

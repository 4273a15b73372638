import numpy as np
import pytest
import soundfile

import mgpvol


def tone(rate, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * 330 * np.arange(int(rate * seconds)) / rate)


def test_equation_2_is_a_mean_absolute_value_and_not_an_rms(tmp_path):
    samples = np.random.default_rng(0).uniform(-1, 1, 4000)
    soundfile.write(tmp_path / "noise.wav", samples, 16000, "FLOAT")
    contour, padded = mgpvol.volume(tmp_path / "noise.wav", "linear"), np.pad(samples, 256)
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(512) / 512)
    np.testing.assert_allclose(
        contour.values, [np.abs(padded[t : t + 512] * window).mean() for t in range(0, 4000, 160)], rtol=1e-5
    )
    np.testing.assert_allclose(contour.times, np.arange(25) / 100)


@pytest.mark.parametrize(("rate", "channels", "name"), [(8000, 1, "a.flac"), (44100, 2, "a.wav"), (96000, 6, "a.aiff")])
def test_any_rate_channels_and_format(tmp_path, rate, channels, name):
    soundfile.write(tmp_path / name, np.tile(tone(rate)[:, None], channels), rate)
    values = mgpvol.volume(tmp_path / name).values
    assert len(values) == 100
    np.testing.assert_allclose(values[5:-5], 20 * np.log10(0.5 / np.pi), atol=0.02)


@pytest.mark.parametrize(("samples", "cause"), [(np.zeros(0), "empty"), (np.full(99, np.nan), "NaN")])
def test_audio_without_usable_samples(tmp_path, samples, cause):
    soundfile.write(tmp_path / "bad.wav", samples, 16000, "FLOAT")
    with pytest.raises(mgpvol.InputError, match=f"bad.wav.*{cause}"):
        mgpvol.volume(tmp_path / "bad.wav")

import numpy as np
import pytest

from mgpvol.backbone.voice import sing


@pytest.mark.parametrize("sr", [16000, 44100])
@pytest.mark.parametrize("hertz", [100, 250, 500])
def test_the_voice_repeats_at_its_period_and_holds_its_level(sr, hertz):
    voice = sing(np.full(2 * sr, float(hertz)), sr, np.random.default_rng(hertz))
    power = np.abs(np.fft.rfft(voice)) ** 2
    distance = np.abs((np.fft.rfftfreq(len(voice), 1 / sr) + hertz / 2) % hertz - hertz / 2)
    assert power[distance < 10].sum() > 0.85 * power.sum()
    assert np.abs(20 * np.log10(voice.reshape(20, -1).std(axis=1))).max() < 1.5


@pytest.mark.parametrize("count", [0, 1, 255, 256, 1000])
def test_any_length_is_kept_and_a_seed_repeats(count):
    first, second = (sing(np.full(count, 220.0), 16000, np.random.default_rng(1)) for _ in range(2))
    assert first.shape == (count,)
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)

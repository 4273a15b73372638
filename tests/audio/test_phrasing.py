import numpy as np
import pytest

from mgpvol.audio.phrasing import MAX_GAIN_DB, phrasing_gain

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

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.vibrato import measure_vibrato, vibrato_wave

TIMES = np.arange(160) / 100
GLIDES = -300 * np.exp(-TIMES / 0.03) + 500 * np.exp((TIMES - TIMES[-1]) / 0.03)


def planted(rate, extent, delay):
    return extent * np.clip((TIMES - delay) / 0.3 + 0.5, 0, 1) * np.sin(2 * np.pi * rate * TIMES)


@pytest.mark.parametrize(("rate", "extent", "delay"), [(4.2, 30, 0.3), (5.5, 100, 0.6), (7.5, 20, 0.2), (6, 150, 0.4)])
def test_planted_vibrato_is_found_among_glides_drift_jitter_and_slips(rate, extent, delay):
    cents = 6000 + planted(rate, extent, delay) + GLIDES + 20 * TIMES + np.random.default_rng(0).normal(0, 3, 160)
    cents[:2], cents[100] = np.nan, 7200
    found = measure_vibrato(cents)
    assert found.rate == pytest.approx(rate, abs=0.1)
    assert found.extent == pytest.approx(extent, rel=0.07)
    assert found.delay == pytest.approx(delay, abs=0.07)


@pytest.mark.parametrize(
    "cents",
    [GLIDES, planted(5.5, 4, 0), planted(2, 60, 0), planted(5.5, 60, 0)[:28], np.full(90, np.nan), np.zeros(0)],
    ids=["straight", "too narrow", "too slow", "too short", "unvoiced", "empty"],
)
def test_a_note_without_vibrato_has_none(cents):
    assert measure_vibrato(cents) is None


def test_chance_wandering_is_seldom_taken_for_vibrato():
    wandering = gaussian_filter1d(np.random.default_rng(0).normal(size=(200, 100)), 4)
    assert np.mean([measure_vibrato(15 * cents / cents.std()) is not None for cents in wandering]) < 0.1


def test_the_wave_is_the_vibrato_without_the_glides():
    wave = vibrato_wave(planted(5.5, 50, 0.4) + GLIDES + 6000)
    np.testing.assert_allclose(wave[15:135], planted(5.5, 50, 0.4)[15:135], atol=10)
    assert not wave[:3].any() and not wave[-3:].any()

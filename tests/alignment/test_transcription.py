from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from mgpvol.alignment.transcription import transcribe
from mgpvol.backbone.errors import InputError

TIMES = np.arange(400) / 100


def heard(pitch, volume_db):
    voiced = ~np.isnan(pitch)
    frequency = 440 * 2 ** ((np.where(voiced, pitch, 40) - 69) / 12)
    track = SimpleNamespace(times=TIMES, frequency=frequency, confidence=voiced * 1.0, voiced=voiced)
    return transcribe(track, volume_db=volume_db)


def test_notes_start_at_entries_steps_and_consonants():
    pitch, loudness = np.full(400, np.nan), np.full(400, -70.0)
    pitch[50:100], pitch[100:200], pitch[250:350] = 60, 61, 55.4
    loudness[50:200] = loudness[250:350] = -20
    loudness[144:150] = -32  # A consonant between two notes of one pitch.
    score = heard(pitch, loudness)
    np.testing.assert_allclose(score.onset, [0.5, 1, 1.5, 2.5], atol=0.035)
    np.testing.assert_allclose(score.offset, [*score.onset[1:3], 2, 3.5], atol=0.015)
    np.testing.assert_allclose(score.pitch, [60, 61, 61, 55.4], atol=1e-6)


@pytest.mark.parametrize(("depth", "rate"), [(0.5, 6), (0.8, 5), (1.3, 4.5), (1.9, 5.5)])
def test_vibrato_and_a_tracker_s_slips_are_one_note(depth, rate):
    pitch = 64 + depth * np.sin(2 * np.pi * rate * TIMES)
    pitch[100:103] += 12
    pitch[200:202] = np.nan
    score = heard(pitch, -20 + np.sin(2 * np.pi * rate * TIMES))
    assert len(score) == 1 and score.pitch[0] == pytest.approx(64, abs=0.1) and score.duration[0] > 3.9


def test_a_late_wide_vibrato_that_sways_the_volume_starts_no_note():
    wave = np.clip((TIMES % 2 - 0.5) / 0.2, 0, 1) * np.sin(2 * np.pi * 5.3 * TIMES)
    score = heard(np.where(TIMES < 2, 64, 66) + 1.5 * wave, -20 + 3 * wave)
    np.testing.assert_allclose(score.onset, [0, 2], atol=0.06)
    np.testing.assert_allclose(score.pitch, [64, 66], atol=0.05)


def test_a_consonant_starts_a_note_though_the_vibrato_goes_on():
    loudness = np.full(400, -20.0)
    loudness[194:200] = -32
    score = heard(64 + np.sin(2 * np.pi * 5.3 * TIMES), loudness)
    np.testing.assert_allclose(score.onset, [0, 2], atol=0.035)


@pytest.mark.parametrize("tune", [[60, 62], [60, 62, 64, 65, 67, 65, 64, 62]])
def test_quick_notes_are_no_vibrato(tune):
    steps = np.repeat(np.resize(tune, 25), 16)  # Sixteenths at 94 beats a minute.
    jitter = 0.02 * np.random.default_rng(0).normal(size=400)
    score = heard(uniform_filter1d(steps + jitter, 5), np.full(400, -20.0))
    assert score.pitch.round().tolist() == steps[::16].tolist()


def test_hum_is_no_note():
    singing = TIMES > 2
    assert heard(np.where(singing, 60.0, 35.0), np.where(singing, -20.0, -65.0)).pitch.round().tolist() == [60]


def test_silence_is_refused():
    with pytest.raises(InputError, match="no singing"):
        heard(np.full(400, np.nan), np.full(400, -90.0))

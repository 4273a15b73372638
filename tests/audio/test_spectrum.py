import numpy as np
import pytest

import mgpvol
from mgpvol.audio import spectrum
from mgpvol.audio.volume import amplitude_of


def tone(hertz, samples=8000):
    return np.sqrt(2) * 0.1 * np.sin(2 * np.pi * hertz * np.arange(samples) / 16000)


@pytest.mark.parametrize(("hertz", "weight"), [(250, -8.6), (500, -3.2), (1000, 0), (4000, 1.0)])  # IEC 61672's table.
def test_a_tone_is_weighted_as_the_standard_says(hertz, weight):
    assert spectrum.a_weighted_level(tone(hertz))[25] == pytest.approx(-20 + weight, abs=0.15)


def test_the_centroid_lies_between_two_tones():
    assert spectrum.spectral_centroid(tone(500) + 3 * tone(2500))[25] == pytest.approx(2000, rel=0.01)


@pytest.mark.parametrize("samples", [1, 160, 161, 3200, 3201])
def test_blocks_join_into_the_frames_of_the_volume(samples, monkeypatch):
    noise = np.random.default_rng(0).normal(size=samples)
    whole = spectrum.a_weighted_level(noise)
    monkeypatch.setattr(spectrum, "BLOCK", 10)
    assert len(whole) == len(amplitude_of(noise))
    np.testing.assert_allclose(spectrum.a_weighted_level(noise), whole, atol=1e-4)


def test_both_are_targets_that_a_file_holds(takes_folder, tmp_path):
    mgpvol.fit(takes_folder, target=["loudness", "brightness"], sweeps=6, chains=1).save(tmp_path / "m")
    singer, score = mgpvol.load(tmp_path / "m"), mgpvol.Score([0, 1], [0.5, 0.5], [57, 72])
    loudness = singer.predict(score).mean
    assert loudness[125] - loudness[25] > 5  # The synthetic singer gains 9 dB over these notes.
    sung = mgpvol.analyse(takes_folder).query("written_pitch > 70").brightness.median()
    assert singer.predict(score, target="brightness").mean[125] == pytest.approx(sung, rel=0.25)
    assert mgpvol.compare({"her": singer}).profiles["her"]["loudness_per_octave"].value > 4

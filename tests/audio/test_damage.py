from pathlib import Path

import numpy as np
import pytest
import spoil

import spice
from mgpvol.audio.damage import Damage, spectral_damage
from mgpvol.audio.offset import without_offset
from mgpvol.audio.recording import Recording
from mgpvol.audio.synthetic import SyntheticSinger, random_tune
from mgpvol.backbone.voice import sing

RATE = spoil.RATE


@pytest.fixture(scope="module")
def song():
    rng = np.random.default_rng(3)
    return SyntheticSinger().perform(score := random_tune(rng, 5), rng), score


def heard(samples):
    return Recording(Path("take.wav"), samples.astype(np.float32), spice.estimate)


def hum(samples):
    return spoil.mixed(samples, np.arange(RATE) * 50 / RATE % 1 - 0.5, -8)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda x: x, None),
        (lambda x: x / 100, None),
        (lambda x: spoil.noisy(x, -30), None),
        (lambda x: spoil.compressed(x, 0, 2), None),
        (lambda x: spoil.reverberant(x, 0.2, -15), None),
        (lambda x: spoil.gated(x, -50), None),
        (lambda x: spoil.dropped(x, np.arange(1, 15, 1.3), 0.1), None),
        (lambda x: spoil.mixed(x, spoil.chords(len(x)), 0), Damage.BACKING),
        (lambda x: spoil.mixed(x, spoil.chords(len(x), lowest=55), -9), Damage.BACKING),
        (lambda x: np.r_[x, spoil.mixed(x, spoil.chords(len(x)), -3)], Damage.BACKING),
        (lambda x: spoil.mixed(x, spoil.chords(len(x), lowest=34) * (spoil.envelope_db(x) > -40), 0), Damage.BACKING),
        (lambda x: spoil.noisy(x, -10), Damage.NOISE),
        (hum, Damage.NOISE),
        (lambda x: spoil.compressed(x, -18, 5), Damage.COMPRESSION),
        (lambda x: spoil.compressed(x, -20, 10, release=0.1), Damage.COMPRESSION),
        (lambda x: spoil.gated(x, -12), Damage.GATING),
        (lambda x: spoil.gated(x, -12, fade=0.01, range_db=-40), Damage.GATING),
        (lambda x: spoil.reverberant(x, 0.8, 0), Damage.REVERBERATION),
        (lambda x: spoil.reverberant(x, 2.5, -6), Damage.REVERBERATION),
    ],
)
def test_each_damage_is_given_its_own_name(song, change, expected):
    assert heard(change(song[0])).damage == {expected} - {None}


def test_a_short_take_or_one_long_note_is_not_judged(song):
    assert heard(spoil.compressed(song[0], -18, 8)[: 2 * RATE]).damage is None
    assert heard(0.1 * sing(np.full(8 * RATE, 220.0), RATE, np.random.default_rng(0))).damage is None


def test_a_bass_line_is_named_even_where_little_singing_is_heard(song):
    mixture = heard(spoil.mixed(song[0], spoil.chords(len(song[0])), 3)[: 5 * RATE])
    little = np.where(np.arange(500) < 250, heard(song[0][: 5 * RATE]).singing, np.nan)
    assert spectral_damage(mixture.samples, little) == {Damage.BACKING}
    assert spectral_damage(song[0][: 5 * RATE], little) is None


@pytest.mark.parametrize("samples", [np.full(1, 0.1), np.zeros(RATE), np.full(RATE, 0.1)])
def test_a_recording_without_a_voice_has_no_damage_or_dropouts(samples):
    recording = heard(without_offset(samples))
    assert recording.damage is None and not len(recording.dropouts)


@pytest.mark.parametrize("seconds", [0.02, 0.15, 0.5])
@pytest.mark.parametrize("noise_db", [-np.inf, -55])
def test_dropouts_are_found_to_the_frame(song, seconds, noise_db):
    samples, score = song
    starts = score.onset[score.duration == 1] + 0.1
    found = heard(spoil.noisy(spoil.dropped(samples, starts, seconds), noise_db)).dropouts
    np.testing.assert_allclose(found, np.c_[starts, starts + seconds], atol=0.005)


@pytest.mark.parametrize("offset", [lambda t: 0.003 + 0 * t, lambda t: -0.3 + 0 * t, lambda t: 0.02 + 0.002 * t])
def test_an_offset_is_removed_even_if_it_drifts(song, offset):
    samples = song[0]
    mended = without_offset(samples + offset(np.arange(len(samples)) / RATE))
    assert abs(mended - samples)[2 * RATE : -2 * RATE].max() < 2e-4


def test_a_recording_without_an_offset_is_untouched_and_digital_silence_stays(song):
    assert without_offset(song[0]) is song[0]
    mended = without_offset(np.r_[np.zeros(5 * RATE), song[0] + 0.05])
    np.testing.assert_allclose(mended, np.r_[np.zeros(5 * RATE), song[0]], atol=2e-4)

"""Performances of a singer whose glides, vibrato and tuning are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from mgpvol import Score, Singer, Strengths
from mgpvol.audio.frames import Frames
from mgpvol.audio.synthetic import random_tune
from mgpvol.singing.interpolation import between_steps
from mgpvol.singing.learning import learn_target
from mgpvol.singing.observations import Observations
from mgpvol.singing.targets.pitch import Pitch
from mgpvol.singing.vibrato_habit import tremolo_in

RATE, EXTENT, DELAY, FLAT = 6.2, 70, 0.35, -25
HELD = Score(0.5 + 1.6 * np.arange(8), np.full(8, 1.6), [60, 64, 62, 67, 65, 72, 64, 60], ["la"] * 8)
FRAMES = Frames.of(HELD)


def sung_take(name, rng):
    tune = random_tune(rng)
    score = replace(tune, onset=1.5 * tune.onset, duration=1.5 * tune.duration)
    frames = Frames.of(score)
    since, written = frames.number / 100 - score.onset[frames.note], 100 * score.pitch[frames.note]
    swell = np.clip(0.5 + (since - DELAY) / 0.2, 0, 1) * (score.duration[frames.note] > 0.7)
    wave = EXTENT * swell * np.sin(2 * np.pi * (RATE * since + rng.random(len(score))[frames.note]))
    tuning = rng.normal(FLAT, 10, len(score))[frames.note]
    cents = gaussian_filter1d(written + tuning, 3) - written + wave + gaussian_filter1d(rng.normal(0, 8, len(since)), 2)
    return Observations(name, score, frames, cents)


@pytest.fixture(scope="module")
def known():
    rng = np.random.default_rng(0)
    return [sung_take(f"take{k}", rng) for k in range(4)]


@pytest.fixture(scope="module")
def her(known):
    return Singer((learn_target(known, Pitch(), sweeps=40, progress=False),), "default", ("a", "b", "c", "d"))


def notes_of(cents):
    return cents[FRAMES.number].reshape(8, 160)


def amplitude(notes, seconds, hertz=RATE):
    """Of a sinusoid, by least squares in each note."""
    frames = np.arange(*(round(100 * edge) for edge in seconds))
    waves = np.c_[np.sin(2 * np.pi * hertz * frames / 100), np.cos(2 * np.pi * hertz * frames / 100), frames**0]
    return np.median(np.hypot(*np.linalg.lstsq(waves, notes[:, frames].T)[0][:2]))


@pytest.mark.parametrize("seed", [None, 1])
def test_vibrato_has_the_singers_rate_extent_and_delay(her, seed):
    notes, rates = notes_of(her.perform(HELD, seed).pitch), np.arange(4, 8, 0.05)
    assert rates[np.argmax([amplitude(notes, (0.7, 1.4), rate) for rate in rates])] == pytest.approx(RATE, abs=0.2)
    assert amplitude(notes, (0.8, 1.3)) == pytest.approx(EXTENT, rel=0.2)
    assert amplitude(notes, (0.08, 0.25)) < 0.3 * EXTENT


@pytest.mark.parametrize("octaves", [0, 1, -2])
def test_at_their_best_a_singer_is_in_tune_in_any_octave(her, octaves):
    notes = notes_of(her.perform(replace(HELD, pitch=HELD.pitch + 12 * octaves)).pitch)
    assert np.abs(notes[:, 60:141].mean(axis=1)).max() < 8
    assert amplitude(notes, (0.8, 1.3)) == pytest.approx(EXTENT, rel=0.2)


def test_each_side_has_its_own_strength(her):
    def performed(seed=None, **strengths):
        return notes_of(her.perform(HELD, seed, strengths=Strengths(**strengths)).pitch)

    assert np.median(performed(vibrato=0, intonation=1)[:, 40:120]) == pytest.approx(FLAT, abs=8)
    assert np.median([performed(seed)[:, 40:120] for seed in range(6)]) == pytest.approx(FLAT, abs=10)
    assert amplitude(performed(vibrato=0), (0.8, 1.3)) < 3
    assert amplitude(performed(vibrato=2), (0.8, 1.3)) == pytest.approx(
        2 * amplitude(performed(), (0.8, 1.3)), rel=0.05
    )
    assert np.abs(performed(vibrato=0)[1:, 0]).min() > 50
    for seed in (None, 0):
        np.testing.assert_allclose(performed(seed, glides=0, vibrato=0, intonation=0), 0, atol=1e-9)


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_pitch_neither_steps_nor_spikes_at_joins(her, seed):
    cents = 1200 * np.log2(her.perform(HELD, seed).hertz[FRAMES.number] / 440) + 6900
    for join, before, after in zip(160 * np.arange(1, 8), 100 * HELD.pitch, 100 * HELD.pitch[1:], strict=False):
        around = cents[join - 6 : join + 6]
        assert np.abs(np.diff(around)).max() < 0.4 * abs(after - before)
        assert min(before, after) - 150 < around.min() < around.max() < max(before, after) + 150


def test_takes_scoop_from_below_and_never_from_above_if_the_singer_does():
    def scooped(take):
        since = take.frames.number / 100 - take.score.onset[take.frames.note]
        depth = rng.exponential(150, len(take.score))[take.frames.note]
        return replace(take, values=take.values - depth * np.exp(-since / 0.05))

    rng, apart = np.random.default_rng(0), Score(0.5 * np.arange(40), np.full(40, 0.4), np.full(40, 64), ["la"] * 40)
    frames = Frames.of(apart)
    takes = [scooped(Observations(name, apart, frames, rng.normal(0, 5, len(frames)))) for name in "abc"]
    onsets = learn_target(takes, Pitch(), sweeps=12, chains=1).predict(apart).sample(20, 0)[:, ::50]
    # The depths are exponential. Without the maps, the model's normal states give too few deep ones.
    np.testing.assert_allclose(np.quantile(onsets, [0.05, 0.5]), 150 * np.log([0.05, 0.5]), rtol=0.25)
    assert np.quantile(onsets, 0.95) < 15


def test_steps_are_joined_as_scipy_would_and_never_across_a_rest():
    frames = Frames.of(Score([0, 1], [0.42, 0.3], [60, 60]))
    known, values = frames.number % 4 == 2, np.random.default_rng(0).normal(size=len(frames))
    joined = between_steps(values, known, frames)
    expected = PchipInterpolator(frames.number[known], values[known])(frames.number)
    np.testing.assert_allclose(joined[6:35], expected[6:35])
    np.testing.assert_allclose(joined[38:45], values[[38] * 4 + [44] * 3])


def test_a_seed_names_one_take(her):
    first, again, other = (her.perform(HELD, seed).pitch for seed in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    assert np.nanstd(first - other) > 20


def test_samples_of_pitch_agree_with_the_quantiles(her, known):
    curve = her.predict(known[0].score)
    samples = curve.sample(100, seed=0)[:, curve.frames.number]
    for level in (0.05, 0.5, 0.95):
        assert np.mean(samples < curve.inside_notes.quantile(level)) == pytest.approx(level, abs=0.035)


def test_volume_moves_with_vibrato_as_the_singers_does(known, her, singer):
    levels = [np.nan_to_num(take.timeline(take.frames.number[-1] + 1)) * -0.02 - 20 for take in known]
    assert tremolo_in(known, levels) == pytest.approx(-0.02, rel=0.05)
    both = replace(singer, models=(singer.model("volume"), her.model()), tremolo=-0.02)
    moving, still = both.perform(HELD), both.perform(HELD, strengths=Strengths(vibrato=0))
    np.testing.assert_allclose(moving.volume - still.volume, -0.02 * (moving.pitch - still.pitch), atol=1e-9)
    np.testing.assert_allclose(still.volume, singer.predict(HELD).phrasing)


def test_a_take_has_no_consonants_in_its_volume(singer):
    stops = replace(HELD, lyric=["ta"] * 8)
    sample, take = singer.predict(stops).sample(1, 0)[0], singer.perform(stops, 0).volume
    assert notes_of(sample)[:-1, -8:].min(axis=1).mean() < -15
    assert notes_of(take)[:-1].min() > -12

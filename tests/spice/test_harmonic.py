from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.signal import lfilter

import spice
from mgpvol.backbone.pitch import to_hertz, to_pitch
from mgpvol.backbone.voice import pulse_train, sing
from spice.harmonic.blending import blended
from spice.harmonic.contour import Contour
from spice.harmonic.decoding import steadied, within
from spice.harmonic.network import CONTEXT_FRAMES, PITCHES
from spice.harmonic.refinement import refine
from spice.harmonic.spectrum import HOP, REACH, WINDOWS, LogSpectrum
from spice.harmonic.tilt import brightened, dulled, has_treble
from spice.harmonic.whitening import whitened
from spice.training.harmonic import pitch_loss
from spice.training.mixing import Mixer
from spice.training.revoicing import revoiced
from spice.training.synthesis import roughened, synthetic_backing, synthetic_clip


def likeness_a_period_later(audio, centre, pitch):
    places = centre + np.arange(-320, 320)
    later = np.interp(places + 16000 / to_hertz(pitch), np.arange(len(audio)), audio)
    return np.corrcoef(audio[places], later)[0, 1]


@pytest.mark.parametrize("bands", [24, 48])
@pytest.mark.parametrize("pitch", [57, 69, 100])
def test_a_sine_peaks_in_its_own_band(pitch, bands):
    sine = torch.sin(2 * np.pi * float(to_hertz(pitch)) * torch.arange(4000) / 16000)
    features, _ = LogSpectrum(bands, 1)(sine[None])
    assert features[0, 0, :, 0].argmax() == (pitch - PITCHES[0]) * bands / 12


def test_a_shared_window_lies_midway_between_its_frames():
    click = torch.zeros(1, 2 * REACH + 9 * HOP)
    click[0, REACH + 9 * HOP // 2] = 1
    features, level = LogSpectrum(24, 2)(click)
    assert features[0, 4, 100, 0] > 0.5
    torch.testing.assert_close(features, features.flip(1), atol=0.01, rtol=0)
    torch.testing.assert_close(level, level.flip(1), atol=0.01, rtol=0)


@torch.no_grad()
def test_the_network_is_equivariant_along_log_frequency():
    encoder = spice.load().encoder
    samples = 2 * REACH + 11 * HOP
    phase = 2 * np.pi * float(to_hertz(PITCHES[130])) * torch.arange(samples) / 16000
    features, level = encoder.spectrum(sum(torch.sin(k * phase) for k in (1, 2, 3))[None])
    here, higher = (encoder.network(x, level).pitch.softmax(-1) for x in (features, features.roll(10, 2)))
    assert (here.argmax(-1) - 130).abs().max() <= 1
    assert (higher.argmax(-1) - here.argmax(-1) == 20).all()


@torch.no_grad()
def test_the_network_answers_alike_in_training_and_in_use():
    encoder, audio = spice.load().encoder, torch.randn(2, 2 * REACH + 5 * HOP)
    torch.testing.assert_close(encoder.eval()(audio), encoder.train()(audio), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", [None, "format-1-harmonic.spice"])
def test_sums_in_place_change_no_answer(name):
    encoder = spice.load(name and Path(__file__).with_name(name)).encoder
    audio = torch.randn(2, 2 * REACH + 5 * HOP)
    with torch.no_grad():
        in_place = encoder(audio)
    torch.testing.assert_close(in_place, encoder(audio), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("training", [False, True])
def test_the_network_assumes_neither_the_cpu_nor_its_memory_layout(training):
    encoder = spice.load().encoder.to("meta").train(training)
    logits = encoder(torch.empty(2, 2 * REACH + 59 * HOP, device="meta"))
    assert (logits.pitch.shape, logits.pitch.device.type) == ((2, 60, len(PITCHES)), "meta")


@pytest.mark.parametrize("frame", [60, 61])
def test_the_network_hears_neighbouring_frames_and_no_further_than_it_says(frame):
    features, level = torch.rand(1, 120, 192, len(WINDOWS), requires_grad=True), torch.rand(1, 120)
    sum(logits[0, frame].sum() for logits in spice.load().encoder.network(features, level)[:3]).backward()
    heard = np.flatnonzero(features.grad[0].abs().sum((1, 2))) - frame
    assert 10 < np.abs(heard).max() <= CONTEXT_FRAMES


@pytest.mark.parametrize("error", [-0.3, 0, 0.3])
@pytest.mark.parametrize("hertz", [36.1, 97.3, 233.1, 611.7, 1500.5, 2600.1])
def test_refinement_finds_the_exact_frequency(hertz, error):
    audio = sum(np.cos(2 * np.pi * k * hertz * np.arange(8000) / 16000 + k) / k for k in (1, 2, 3)).astype(np.float32)
    contour = Contour(np.full(25, to_pitch(hertz) + error), np.ones(25))
    sharp, clarity, _ = refine(audio, np.array([5, 10.3, 15.5]), contour)
    np.testing.assert_allclose(sharp, to_pitch(hertz), atol=0.02)
    assert (clarity > 0.9).all()


def test_speech_is_restless_and_song_is_not():
    frames = np.arange(200)
    speech = Contour(50 + 2 * np.sin(frames / 5), 1.0 * (frames % 15 < 10))
    song = Contour(60 + 2 * (frames // 40) + 0.5 * np.sin(0.7 * frames), 1.0 * (frames % 80 < 75))
    level_speech = Contour(45 + 0.8 * np.sin(frames / 4), 1.0 * (frames % 12 < 7))
    vibrato = Contour(60 + 1.5 * np.sin(0.8 * frames), np.ones(200))
    assert speech.spoken.all()
    assert level_speech.spoken.all()
    assert not song.spoken.any()
    assert not vibrato.spoken.any()


def test_a_whistle_amid_speech_is_not_spoken():
    frames = np.arange(200)
    whistling = (frames >= 90) & (frames < 100)
    contour = Contour(np.where(whistling, 100, 50 + 2 * np.sin(frames / 5)), 1.0 * (frames % 15 < 10))
    np.testing.assert_array_equal(contour.spoken, ~whistling)


def vowel(hertz, formants):
    sound = pulse_train(hertz, 16000)
    for formant in formants:
        sound = lfilter([1], np.poly(0.97 * np.exp(2j * np.pi * np.array([formant, -formant]) / 16000)).real, sound)
    return (sound / sound.std()).astype(np.float32)


def test_whitening_makes_two_vowels_alike():
    loud, soft = vowel(np.full(8000, 110), (700, 1200)), vowel(np.full(8000, 110), (350, 2100)) / 30
    assert abs(np.corrcoef(loud, soft)[0, 1]) < 0.2
    loud, soft = whitened(loud, 1001, 6000), whitened(soft, 1001, 6000)
    assert np.corrcoef(loud, soft)[0, 1] > 0.7
    assert 0.3 < loud.std() / soft.std() < 3


@pytest.mark.parametrize("source", [whitened, brightened, dulled])
def test_filtering_does_not_depend_on_where_it_starts(source):
    audio = np.random.default_rng(0).standard_normal(3000).astype(np.float32)
    np.testing.assert_allclose(source(audio, 777, 1143), source(audio, -100, 3200)[877:2020], atol=1e-5)


@pytest.mark.parametrize("error", [0, 7])
def test_steep_spoken_glides_are_measured_even_if_the_contour_is_a_fifth_high(error):
    frames = np.arange(150)
    pitch = 48 + 8 * np.abs(np.arange(150 * HOP) / HOP / 10 % 2 - 1)  # 40 semitones a second, up and down.
    contour = Contour(pitch[::HOP] + error, 1.0 * (frames % 10 > 0))
    inside = frames[np.isin(frames % 10, (3, 5, 7))]
    sharp, clarity, _ = refine(vowel(to_hertz(pitch), (700, 1200)), 1.0 * inside, contour)
    np.testing.assert_allclose(sharp, pitch[inside * HOP], atol=0.15)
    assert np.median(clarity) > 0.85


def test_a_rumble_does_not_displace_speech():
    frames, time = np.arange(100), np.arange(100 * HOP) / 16000
    contour = Contour(45 + 2 * np.sin(frames / 4), 1.0 * (frames % 10 > 2))
    audio = vowel(to_hertz(45 + 2 * np.sin(time * 16000 / HOP / 4)), (700, 1200))
    clean, rumbling = (refine(audio + size * np.sin(2 * np.pi * 20 * time), frames[5:95], contour) for size in (0, 2))
    assert contour.spoken.all()
    np.testing.assert_allclose(rumbling.pitch, clean.pitch, atol=0.1)


def test_a_vibrato_that_the_network_flattens_is_restored_between_its_frames():
    def vibrato(places):
        return np.sin(2 * np.pi * 7 * places * HOP / 16000)

    audio = vowel(to_hertz(57 + vibrato(np.arange(100 * HOP) / HOP)), ())
    places = np.arange(20, 80, 0.25)
    pitch, _ = blended(audio, places, Contour(57 + 0.7 * vibrato(np.arange(100)), np.ones(100)))
    np.testing.assert_allclose(pitch, 57 + vibrato(places), atol=0.04)


def test_a_gliding_formant_hardly_bends_a_clear_low_note():
    note = Contour(np.full(100, to_pitch(100)), np.ones(100))
    voices = [sing(np.full(100 * HOP, 100.0), 16000, np.random.default_rng(seed)) for seed in range(6)]
    cents = [100 * (refine(voice, np.arange(5.0, 95), note).pitch - to_pitch(100)) for voice in voices]
    assert np.std(cents) < 3


@pytest.mark.parametrize("noise", [0.02, 0.07])
def test_noise_hardly_displaces_a_low_sine(noise):
    audio = np.sin(2 * np.pi * 110 * np.arange(16000) / 16000) + noise * np.random.default_rng(0).standard_normal(16000)
    sharp = refine(audio, np.arange(5.0, 45), Contour(np.full(50, 45.0), np.ones(50))).pitch
    assert np.sqrt(np.mean((sharp - 45) ** 2)) < 0.04


def test_treble_is_judged_where_it_sounds():
    phase = 2 * np.pi * 110 * np.arange(3200) / 16000
    audio = np.r_[np.sin(phase), np.sin(phase) + np.sin(5 * phase), np.sin(phase)].astype(np.float32)
    assert has_treble(audio, np.array([1600, 2900, 3500, 6100, 6700])).tolist() == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("bounds", "ends"), [((-np.inf, np.inf), [25, 108.75]), ((60, 72), [59.75, 72.25]), ((60.1, 60.2), [60, 60.25])]
)
def test_bounds_keep_the_bins_within_a_bin_of_them(bounds, ends):
    kept = PITCHES[within(np.zeros((1, len(PITCHES)), np.float32), bounds)[0] > 0]
    assert kept[[0, -1]].tolist() == ends


def test_only_a_doubtful_frame_in_company_leans_on_its_neighbours():
    pitch, confidence = np.array([60, 61, 60, 72.0]), np.array([1, 0.1, 1, 0.1])
    np.testing.assert_allclose(steadied(pitch, confidence, company=np.zeros(4)), pitch)
    np.testing.assert_allclose(steadied(pitch, confidence, company=np.ones(4)), [60, 60.2, 60, 72], atol=0.1)


def test_examples_repeat_at_the_period_of_their_targets():
    rng, likeness = np.random.default_rng(0), []
    mixer = Mixer([synthetic_backing(rng)], rng)
    for example in (mixer.example(synthetic_clip(rng)) for _ in range(20)):
        for frame in np.flatnonzero((example.alone == 1) & (example.voicing == 1)):
            likeness.append(likeness_a_period_later(example.audio, REACH + frame * HOP, example.pitch[frame]))
    assert np.quantile(likeness, 0.25) > 0.8  # Echoes and growls lower the rest.


def test_rough_pulses_come_unevenly_at_the_same_mean_rate():
    rng, hertz = np.random.default_rng(0), np.full(64000, 100.0)
    cycles = [np.cumsum(roughened(hertz, True, rng)[0]) / 16000 for _ in range(10)]
    periods = np.array([np.diff(np.searchsorted(count, np.arange(1, 399))) for count in cycles])
    np.testing.assert_allclose(periods.mean(1), 160, atol=0.1)
    assert 0.02 < np.mean(np.abs(periods / 160 - 1) > 0.03) < 0.3


def test_a_revoiced_song_has_its_new_pitch_and_its_old_loudness(song):
    audio = song.audio() * np.repeat(np.float32([1, 0.1]), 32000)
    times = np.arange(0, 4, HOP / 16000)
    clip = revoiced(audio, to_pitch(song.hertz(times)), times >= 0, np.random.default_rng(2))
    steady = np.flatnonzero(song.steady(times))
    assert np.median(np.abs(clip.pitch - to_pitch(song.hertz(times)))) > 1
    assert np.median([likeness_a_period_later(clip.audio, frame * HOP, clip.pitch[frame]) for frame in steady]) > 0.9
    assert clip.audio[:31000].std() / clip.audio[33000:].std() == pytest.approx(10, rel=0.4)


def test_the_pitch_loss_is_cross_entropy_and_ignores_unknown_frames():
    logits, target = torch.randn(1, 2, len(PITCHES)), torch.zeros(len(PITCHES))
    target[100], target[101] = 0.75, 0.25
    found = pitch_loss(logits, torch.tensor([[PITCHES[100] + 0.0625, np.nan]], dtype=torch.float32))
    torch.testing.assert_close(found, torch.nn.functional.cross_entropy(logits[0, 0], target) / 2)

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import torch

import spice
from mgpvol.backbone.voice import sing
from spice import InputError
from spice.training.synthesis import synthetic_backing

SR = 16000


def tone(hertz, seconds=0.6, harmonics=(1, 2, 3, 4)):
    time = np.arange(round(seconds * SR)) / SR
    return sum(np.sin(2 * np.pi * k * hertz * time) / k for k in harmonics if k * hertz < SR / 2) / 3


@pytest.mark.parametrize("harmonics", [(1,), (1, 2, 3, 4), (1, 3, 5, 7), (2, 3, 4, 5, 6, 7)])
@pytest.mark.parametrize("hertz", [40, 61, 110, 263, 440, 987, 2000, 2640, 3520, 4186])
def test_tones_across_the_range(hertz, harmonics):
    if hertz >= 2000 and 1 not in harmonics:
        harmonics = (1, *harmonics)  # Too few of the others lie below 8 kHz.
    track = spice.estimate(tone(hertz, harmonics=harmonics), SR)
    assert np.abs(1200 * np.log2(track.frequency[10:-10] / hertz)).max() < (6 if hertz < 70 else 3)
    assert track.voiced[10:-10].all()


@pytest.mark.parametrize("hertz", [4400, 4700, 5300, 6000, 7000, 7700])
def test_a_whistle_above_the_range_is_unvoiced(hertz):
    breath = 0.003 * np.random.default_rng(0).standard_normal(SR)
    assert not spice.estimate(tone(hertz, 1) + breath, SR).voiced.any()
    assert not spice.estimate(tone(hertz, 1), SR, fmax=8000).voiced.any()


@pytest.mark.parametrize("hertz", [12, 20, 25, 30])
def test_a_rumble_below_the_range_is_unvoiced(hertz):
    assert not spice.estimate(tone(hertz, 2, harmonics=(1,)), SR).voiced[5:].any()  # Once a period has passed.


@pytest.mark.parametrize("rate", [4, 6, 8])
@pytest.mark.parametrize("extent", [50, 100, 150])
@pytest.mark.parametrize("hertz", [100, 220, 470, 1000])
def test_vibrato_keeps_its_extent(hertz, extent, rate):
    time = np.arange(2 * SR) / SR
    frequency = hertz * 2 ** (extent / 1200 * np.sin(2 * np.pi * rate * time))
    harmonics = [np.sin(2 * np.pi * k * np.cumsum(frequency) / SR) / k for k in range(1, 7)]
    for audio in harmonics[0], sum(harmonics), sing(frequency, SR, np.random.default_rng(0)):
        track = spice.estimate(audio, SR)
        cents, phase = 1200 * np.log2(track.frequency[50:150] / hertz), 2 * np.pi * rate * track.times[50:150]
        assert 2 * abs(np.mean(cents * np.exp(1j * phase))) == pytest.approx(extent, rel=0.02)


def test_struck_strings_are_voiced_while_they_ring():
    time, numbers = np.arange(SR // 2)[:, None] / SR, np.arange(1, 13)
    partials = numbers * np.sqrt(1 + 2e-4 * numbers**2)  # A piano's stiff strings stretch them.
    notes = [np.sin(2 * np.pi * hertz * partials * time) * np.exp(-(2 + numbers) * time) for hertz in (131, 196, 523)]
    track = spice.estimate(np.vstack(notes) @ (1 / numbers), SR)
    assert track.voiced.mean() > 0.95


@pytest.mark.parametrize(
    ("sr", "subtype"), [(8000, "PCM_16"), (22050, "PCM_U8"), (44100, "PCM_24"), (48000, "FLOAT"), (96000, "PCM_16")]
)
def test_any_rate_and_depth(tmp_path, song, sr, subtype):
    soundfile.write(tmp_path / "a.wav", soxr.resample(song.audio(), SR, sr), sr, subtype)
    track = spice.estimate(tmp_path / "a.wav")
    np.testing.assert_allclose(track.times, np.arange(400) / 100)
    assert song.cents(track).max() < 10
    assert track.voiced[song.steady(track.times)].all()


@pytest.mark.parametrize("count", [1, 2, 159, 160, 161, 320, 1023, 6080, 16000])
def test_clips_of_any_length(count):
    track = spice.estimate(tone(220, 1)[:count], SR)
    assert len(track.times) == -(-count // 160)
    assert (track.frequency > 0).all()
    assert ((track.confidence >= 0) & (track.confidence <= 1)).all()


def test_one_sample_at_a_high_rate_is_one_unvoiced_frame(tmp_path):
    soundfile.write(tmp_path / "a.wav", [0.5], 96000)
    for track in spice.estimate(tmp_path / "a.wav"), spice.estimate([0.5], 96000):
        assert track.voiced.tolist() == [False]


@pytest.mark.parametrize("kind", ["silence", "offset", "white", "pink", "brown"])
def test_silence_and_noise_are_unvoiced(kind):
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(3 * SR))
    slope = {"white": 0, "pink": 0.5, "brown": 1}.get(kind)
    noise = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** (slope or 0))
    track = spice.estimate(noise if slope is not None else np.full(SR, 0.3 * (kind == "offset")), SR)
    assert not track.voiced.any()
    assert (track.frequency > 0).all()


@pytest.mark.parametrize("change", [lambda x: 1e-4 * x, lambda x: 3e4 * x, lambda x: -x, lambda x: x + 0.5])
def test_gain_polarity_and_offset_change_nothing(song, change):
    usual, changed = spice.estimate(song.audio(), SR), spice.estimate(change(song.audio()), SR)
    np.testing.assert_allclose(changed.frequency, usual.frequency, rtol=1e-3)
    np.testing.assert_allclose(changed.confidence, usual.confidence, atol=0.02)


def test_the_same_input_gives_the_same_output_from_file_or_array(tmp_path, song):
    soundfile.write(tmp_path / "a.wav", song.audio(), SR, "FLOAT")
    tracks = spice.estimate(song.audio(), SR), spice.estimate(song.audio(), SR), spice.estimate(tmp_path / "a.wav")
    for other in tracks[1:]:
        np.testing.assert_equal(other.columns(), tracks[0].columns())


def test_a_moment_has_the_same_pitch_at_any_hop(song):
    fine, coarse = (spice.estimate(song.audio(), SR, hop=hop) for hop in (0.005, 0.035))
    np.testing.assert_allclose(fine.frequency[::7], coarse.frequency, rtol=1e-4)


def test_a_fractional_hop_does_not_drift():
    hop, sr = 256 / 44100, 22050
    hertz = 200 * 2 ** (0.25 * np.sin(2 * np.pi * np.arange(40 * sr) / sr))  # A drift of 10 ms would be 19 cents.
    track = spice.estimate(np.sin(2 * np.pi * np.cumsum(hertz) / sr), sr, hop=hop)
    np.testing.assert_array_equal(track.times, np.arange(len(track.times)) * hop)
    assert 40 - hop <= track.times[-1] < 40
    assert np.abs(1200 * np.log2(track.frequency / hertz[(track.times * sr).astype(int)]))[10:-10].max() < 6


def test_a_long_recording_equals_its_parts(song):
    audio = np.concatenate([song.audio(seed=seed) for seed in range(10)])
    whole, part = spice.estimate(audio, SR), spice.estimate(audio[11 * SR : 37 * SR], SR)
    inner, same = slice(250, -250), slice(1350, 3450)  # Holds both of the whole's chunk borders.
    np.testing.assert_allclose(part.times[inner] + 11, whole.times[same])
    np.testing.assert_allclose(part.frequency[inner], whole.frequency[same], rtol=1e-4)
    np.testing.assert_allclose(part.confidence[inner], whole.confidence[same], atol=1e-4)
    np.testing.assert_array_equal(part.voiced[inner], whole.voiced[same])


def test_memory_does_not_grow_with_the_audio(tmp_path, song):
    peaks = []
    for repeats in (10, 25):
        soundfile.write(tmp_path / "a.wav", np.tile(song.audio(), repeats), SR)
        tracemalloc.start()
        spice.estimate(tmp_path / "a.wav", hop=0.1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 1.5e6  # The extra minute of samples is 3.8 MB.


def test_a_voice_is_followed_through_backing(song):
    music = synthetic_backing(np.random.default_rng(3))
    track = spice.estimate(song.audio() + music / music.std() * 0.04, SR)
    assert np.mean(song.cents(track) < 50) > 0.95


def test_confidence_is_the_chance_of_being_right():
    rng, time = np.random.default_rng(0), np.arange(20 * SR) / SR
    hertz = 180 * 2 ** (0.5 * np.sin(time) + 0.03 * np.sin(30 * time))
    noise = rng.standard_normal(len(time)) * 10 ** (0.5 + 0.5 * np.sin(2.3 * time))
    track = spice.estimate(sing(hertz, SR, rng) + noise, SR)
    right = np.abs(np.log2(track.frequency / hertz[::160])) < 50 / 1200
    assert right[track.confidence > 0.8].mean() > 0.9
    assert right[track.confidence < 0.1].mean() < 0.5


def test_channels_in_either_order():
    stereo = np.c_[tone(220), tone(330)]
    for samples in stereo, stereo.T, (stereo * 20000).astype(np.int16):
        found = [np.median(spice.estimate(samples, SR, channel=channel).frequency) for channel in (0, 1)]
        np.testing.assert_allclose(found, [220, 330], rtol=1e-3)


def test_bounds_steer_the_search_and_what_lies_outside_is_unvoiced():
    both = tone(200, harmonics=(1,)) + tone(1400, harmonics=(1, 2))
    assert np.median(spice.estimate(both, SR, fmax=400).frequency) == pytest.approx(200, rel=0.01)
    assert np.median(spice.estimate(both, SR, fmin=800).frequency) == pytest.approx(1400, rel=0.01)
    outside = spice.estimate(tone(110, harmonics=(1,)), SR, fmin=500, fmax=900)
    assert ((outside.frequency >= 500) & (outside.frequency <= 900)).all()
    assert not outside.voiced[5:-5].any()


@pytest.mark.parametrize(
    ("audio", "settings", "message"),
    [
        (np.zeros(9), {}, "pass sr"),
        (np.zeros(0), {"sr": SR}, "no samples"),
        (np.array([0, np.nan]), {"sr": SR}, "NaN"),
        (np.zeros((2, 2, 2)), {"sr": SR}, "not audio"),
        (np.zeros(9), {"sr": SR, "hop": 160}, "give seconds"),
        (np.zeros(9), {"sr": SR, "hop": np.nan}, "give seconds"),
        (np.zeros(9), {"sr": SR, "fmin": 400, "fmax": 100}, "fmin below fmax"),
        (np.zeros(9), {"sr": SR, "channel": 1}, "no channel 1"),
    ],
)
def test_bad_input_is_refused(audio, settings, message):
    with pytest.raises(InputError, match=message):
        spice.estimate(audio, **settings)


def test_global_state_is_neither_changed_nor_relied_on():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    torch.set_default_dtype(torch.float64)
    try:
        track = spice.estimate(tone(220), SR, model=spice.load())
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert np.median(track.frequency) == pytest.approx(220, rel=1e-3)
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


def test_nothing_unused_is_imported(takes):
    script = f"""
import sys, spice.cli
assert not {{"torch", "numpy"}} & set(sys.modules)
spice.estimate({str(takes / "a.wav")!r})
assert not {{"scipy", "librosa", "numba", "sklearn", "matplotlib", "pyro", "torch._dynamo"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif("MGPVOL_DATA" not in os.environ, reason="needs MIR-1K")
def test_accuracy_on_real_singing():
    scores = spice.evaluate(Path(os.environ["MGPVOL_DATA"], "mir1k/test"))
    assert scores.rpa >= 98.3
    assert scores.overall >= 95.5

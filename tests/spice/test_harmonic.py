import numpy as np
import pytest
import torch

import spice
from mgpvol.backbone.pitch import to_hertz, to_pitch
from spice.harmonic.encoder import PITCHES
from spice.harmonic.lesson import pitch_loss
from spice.harmonic.mixing import LENGTH, Mixer
from spice.harmonic.network import CONTEXT_FRAMES
from spice.harmonic.refinement import refine
from spice.harmonic.restlessness import RESTLESS, restlessness
from spice.harmonic.spectrum import HOP, REACH, LogSpectrum
from spice.harmonic.synthesis import synthetic_backing, synthetic_clip


@pytest.mark.parametrize("pitch", [57, 69, 100])
def test_a_sine_peaks_in_its_own_bin(pitch):
    features, _ = LogSpectrum()(torch.sin(2 * np.pi * float(to_hertz(pitch)) * torch.arange(4000) / 16000)[None])
    assert features[0, 0, :, 0].argmax() == (pitch - PITCHES[0]) * 4


@torch.no_grad()
def test_the_network_is_equivariant_along_log_frequency():
    encoder, phase = spice.load().encoder, 2 * np.pi * float(to_hertz(PITCHES[130])) * torch.arange(8200) / 16000
    network, (features, level) = encoder.network, encoder.spectrum(sum(torch.sin(k * phase) for k in (1, 2, 3))[None])
    here, higher = (network(x, level).pitch.softmax(-1) for x in (features, features.roll(20, 2)))
    assert (here.argmax(-1) - 130).abs().max() <= 1
    assert (higher.argmax(-1) - here.argmax(-1) == 20).all()


def test_the_network_hears_neighbouring_frames_and_no_further_than_it_says():
    features, level = torch.rand(1, 60, 384, 3, requires_grad=True), torch.rand(1, 60)
    sum(logits[0, 30].sum() for logits in spice.load().encoder.network(features, level)).backward()
    heard = np.flatnonzero(features.grad[0].abs().sum((1, 2))) - 30
    assert 10 < np.abs(heard).max() <= CONTEXT_FRAMES


@pytest.mark.parametrize(("alone", "restless"), [(True, False), (False, False), (True, True)])
@pytest.mark.parametrize("hertz", [97.3, 233.1, 611.7, 1500.5])
def test_refinement_finds_the_exact_frequency(hertz, alone, restless):
    audio = sum(np.cos(2 * np.pi * k * hertz * np.arange(8000) / 16000 + k) / k for k in (1, 2, 3)).astype(np.float32)
    rough = to_pitch(hertz) + np.array([-0.3, 0, 0.3])
    sharp, _ = refine(audio, np.array([0.1, 0.2, 0.3]), rough, np.full(3, alone), restless)
    np.testing.assert_allclose(sharp, to_pitch(hertz), atol=0.1 if restless else 0.02)


def test_speech_is_restless_and_song_is_not():
    frames = np.arange(200)
    speech = restlessness(50 + 2 * np.sin(frames / 5), 1.0 * (frames % 15 < 10))
    song = restlessness(60 + 2 * (frames // 40) + 0.5 * np.sin(0.7 * frames), 1.0 * (frames % 80 < 75))
    assert song.max() < RESTLESS < speech.min()


def test_examples_repeat_at_the_period_of_their_targets():
    rng, likeness = np.random.default_rng(0), []
    mixer = Mixer([synthetic_backing(rng)], rng)
    for example in (mixer.example(synthetic_clip(rng)) for _ in range(20)):
        for frame in np.flatnonzero((example.alone == 1) & (example.voicing == 1)):
            places = REACH + frame * HOP + np.arange(-320, 320)
            later = np.interp(places + 16000 / to_hertz(example.pitch[frame]), np.arange(LENGTH), example.audio)
            likeness.append(np.corrcoef(example.audio[places], later)[0, 1])
    assert np.quantile(likeness, 0.1) > 0.8


def test_the_pitch_loss_is_cross_entropy_and_ignores_unknown_frames():
    logits, target = torch.randn(1, 2, len(PITCHES)), torch.zeros(len(PITCHES))
    target[100], target[101] = 0.75, 0.25
    found = pitch_loss(logits, torch.tensor([[PITCHES[100] + 0.0625, np.nan]], dtype=torch.float32))
    torch.testing.assert_close(found, torch.nn.functional.cross_entropy(logits[0, 0], target) / 2)

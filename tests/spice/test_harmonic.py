import numpy as np
import pytest
import torch

import spice
from spice.harmonic.encoder import PITCHES
from spice.harmonic.lesson import pitch_loss
from spice.harmonic.mixing import LENGTH, Mixer
from spice.harmonic.network import CONTEXT_FRAMES
from spice.harmonic.refinement import refine
from spice.harmonic.spectrum import HOP, REACH, LogSpectrum
from spice.harmonic.synthesis import synthetic_backing, synthetic_clip
from spice.units import to_hertz, to_pitch


@pytest.mark.parametrize("pitch", [57, 69, 100])
def test_a_sine_peaks_in_its_own_bin(pitch):
    features, _ = LogSpectrum()(torch.sin(2 * np.pi * float(to_hertz(pitch)) * torch.arange(4000) / 16000)[None])
    assert features[0, 0, :, 0].argmax() == (pitch - PITCHES[0]) * 4


@torch.no_grad()
def test_the_network_is_equivariant_along_log_frequency():
    network, features, level = spice.load().encoder.network, torch.zeros(1, 20, 384, 3), torch.zeros(1, 20)
    for harmonic in (1, 2, 3, 4, 5):
        features[:, :, 130 + round(48 * np.log2(harmonic))] = 2
    here, higher = (network(x, level).pitch.softmax(-1) for x in (features, features.roll(20, 2)))
    assert here.amax(-1).min() > 0.2
    assert (higher.argmax(-1) - here.argmax(-1) == 20).all()


def test_the_network_hears_neighbouring_frames_and_no_further_than_it_says():
    features, level = torch.rand(1, 60, 384, 3, requires_grad=True), torch.rand(1, 60)
    sum(logits[0, 30].sum() for logits in spice.load().encoder.network(features, level)).backward()
    heard = np.flatnonzero(features.grad[0].abs().sum((1, 2))) - 30
    assert 10 < np.abs(heard).max() <= CONTEXT_FRAMES


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("hertz", [97.3, 233.1, 611.7, 1500.5])
def test_refinement_finds_the_exact_frequency(hertz, alone):
    audio = sum(np.cos(2 * np.pi * k * hertz * np.arange(8000) / 16000 + k) / k for k in (1, 2, 3)).astype(np.float32)
    rough = to_pitch(hertz) + np.array([-0.3, 0, 0.3])
    sharp, _ = refine(audio, np.array([0.1, 0.2, 0.3]), rough, np.full(3, alone))
    np.testing.assert_allclose(sharp, to_pitch(hertz), atol=0.02)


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

import librosa
import numpy as np
import pytest
import torch
from scipy.special import huber

from spice.paper.cqt import cqt
from spice.paper.networks import Decoder, PaperEncoder, slices
from spice.training.paper import SIGMA, confidence_loss, pitch_loss, reconstruction_loss, shift_error
from spice.units import transpose


def test_the_cqt_matches_librosa(song):
    audio = song.audio() + 0.02 * np.random.default_rng(0).standard_normal(64000).astype(np.float32)
    settings = {"sr": 16000, "fmin": 32.70, "bins_per_octave": 24, "filter_scale": 0.5, "sparsity": 0}
    # librosa refuses the last bin, which no slice reaches. With all the others at once, its
    # resampler cuts into the top of each lower octave.
    lower, whole = (np.abs(librosa.cqt(audio, n_bins=count, **settings)).T for count in (168, 189))
    expected = np.c_[lower, whole[:, 168:]]
    found = cqt(audio, np.arange(len(expected)) * 512 / 16000).numpy()[:, :189]
    assert np.linalg.norm(found - expected) < 0.015 * np.linalg.norm(expected)
    by_bin = np.linalg.norm(found - expected, axis=0) / np.linalg.norm(expected, axis=0)
    assert by_bin[48:].max() < 0.06  # Below that, this song has only faint noise.


def test_moving_a_slice_stands_in_for_transposing():
    tone = np.sin(2 * np.pi * 220 * np.arange(32000) / 16000).astype(np.float32)
    low, high = (cqt(audio, np.array([0.8])) for audio in (tone, transpose(tone, 3)))
    torch.testing.assert_close(slices(high, torch.tensor([7])), slices(low, torch.tensor([1])), atol=0.05, rtol=0)


def test_the_published_width():
    encoder, decoder = PaperEncoder(64), Decoder(32)
    channels = [layer.out_channels for layer in encoder.modules() if isinstance(layer, torch.nn.Conv2d)]
    assert channels == [64, 128, 256, 512, 512, 512]
    assert encoder.confidence.in_features == 1024
    height, _ = encoder(torch.rand(3, 128))
    assert decoder(height).shape == (3, 128)


def test_the_losses_follow_their_formulas():
    rng = np.random.default_rng(0)
    y, k, c = rng.normal(0, SIGMA, (2, 50)), rng.integers(2, size=(2, 50)), rng.random((2, 50))
    x, decoded = rng.random((2, 2, 50, 128))
    e = np.abs((y[0] - y[1]) - SIGMA * (k[0] - k[1]))
    error = shift_error(torch.tensor(y), torch.tensor(k))
    assert pitch_loss(error).item() == pytest.approx(huber(SIGMA / 4, e).mean())
    expected = np.mean((1 - c[0] - e / SIGMA) ** 2 + (1 - c[1] - e / SIGMA) ** 2)
    assert confidence_loss(torch.tensor(c), error).item() == pytest.approx(expected)
    expected = np.mean(sum(np.linalg.norm(decoded[i] - x[i], axis=1) ** 2 for i in (0, 1)))
    assert reconstruction_loss(torch.tensor(decoded), torch.tensor(x)).item() == pytest.approx(expected)


def test_the_confidence_loss_trains_only_its_head():
    encoder = PaperEncoder(2)
    height, confidence = encoder(torch.rand(8, 128))
    confidence_loss(confidence.view(2, 4), shift_error(height.view(2, 4), torch.zeros(2, 4))).backward()
    trained = {name for name, parameter in encoder.named_parameters() if parameter.grad is not None}
    assert trained == {"confidence.weight", "confidence.bias"}

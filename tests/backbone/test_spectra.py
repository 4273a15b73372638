import subprocess
import sys

import librosa
import numpy as np

from mgpvol.backbone.spectra import magnitudes


def test_magnitudes_are_librosas():
    noise = np.random.default_rng(0).normal(size=3000).astype(np.float32)
    expected = np.abs(librosa.stft(noise, n_fft=512, hop_length=160, center=False))
    np.testing.assert_allclose(magnitudes(noise, 512, 160), expected, atol=1e-4)


def test_loudness_waits_for_no_part_of_librosa_that_compiles():
    script = """
import sys, numpy
from mgpvol.audio.spectrum import a_weighted_level
a_weighted_level(numpy.ones(1000))
assert "librosa.core.convert" in sys.modules and "librosa.util.utils" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)

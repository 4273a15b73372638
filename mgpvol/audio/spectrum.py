"""What a recording's spectrum shows, on the frames of its volume."""

from collections.abc import Callable

import numpy as np

from mgpvol.audio.volume import HOP_SAMPLES, NO_POWER, RATE, WINDOW, level_of
from mgpvol.backbone.spectra import magnitudes

BLOCK = 6000  # Frames analysed at once: a minute, so that hours of audio need no more memory.
HERTZ = np.fft.rfftfreq(WINDOW, 1 / RATE)


def a_weighted_level(samples: np.ndarray) -> np.ndarray:
    """The RMS of 16 kHz samples in dB re full scale, with each frequency weighted as the ear does: IEC 61672's A."""
    import librosa

    # By Parseval's theorem, in which each bin stands for two, under a Hann window whose mean square is 3/8.
    weights = 10 ** (librosa.A_weighting(np.maximum(HERTZ, 1)) / 10) * 2 / (3 / 8 * WINDOW**2)
    return level_of(np.sqrt(_on_frames(samples, lambda spectra: weights @ spectra**2)))


def spectral_centroid(samples: np.ndarray) -> np.ndarray:
    """The mean frequency of 16 kHz samples in Hz, weighted by magnitude. It is 0 in digital silence."""
    return _on_frames(samples, lambda spectra: HERTZ @ spectra / (spectra.sum(axis=0) + NO_POWER))


def _on_frames(samples: np.ndarray, feature: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A feature of the magnitude spectra of (bins, frames), for each frame that the volume has."""
    padded, values = np.pad(samples, (WINDOW // 2, WINDOW // 2 - 1)), []
    for first in range(0, len(samples), BLOCK * HOP_SAMPLES):
        block = padded[first : first + (BLOCK - 1) * HOP_SAMPLES + WINDOW]
        values.append(feature(magnitudes(block, WINDOW, HOP_SAMPLES)))
    return np.concatenate(values).astype(float)

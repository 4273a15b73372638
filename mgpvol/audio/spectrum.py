"""What a recording's spectrum shows, on the frames of its volume."""

from collections.abc import Callable

import numpy as np

from mgpvol.audio.volume import HOP_SAMPLES, RATE, WINDOW, level_of

BLOCK = 6000  # Frames analysed at once: a minute, so that hours of audio need no more memory.


def a_weighted_level(samples: np.ndarray) -> np.ndarray:
    """The RMS of 16 kHz samples in dB re full scale, with each frequency weighted as the ear does: IEC 61672's A."""
    import librosa

    hertz = librosa.fft_frequencies(sr=RATE, n_fft=WINDOW)
    gains = librosa.db_to_amplitude(librosa.A_weighting(np.maximum(hertz, 1)))[:, None]
    window_rms = np.sqrt(3 / 8)  # A Hann window's.
    rms = _on_frames(samples, lambda spectra: librosa.feature.rms(S=gains * spectra, frame_length=WINDOW))
    return level_of(rms / window_rms)


def spectral_centroid(samples: np.ndarray) -> np.ndarray:
    """The mean frequency of 16 kHz samples in Hz, weighted by magnitude."""
    import librosa

    return _on_frames(samples, lambda spectra: librosa.feature.spectral_centroid(S=spectra, sr=RATE))


def _on_frames(samples: np.ndarray, feature: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A librosa feature of the magnitude spectra, for each frame that the volume has."""
    import librosa

    padded, values = np.pad(samples, (WINDOW // 2, WINDOW // 2 - 1)), []
    for first in range(0, len(samples), BLOCK * HOP_SAMPLES):
        block = padded[first : first + (BLOCK - 1) * HOP_SAMPLES + WINDOW]
        values.append(feature(abs(librosa.stft(block, n_fft=WINDOW, hop_length=HOP_SAMPLES, center=False)))[0])
    return np.concatenate(values).astype(float)

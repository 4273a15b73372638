"""Undoing a speaker's formants and changes of loudness, which leaves the pulses of the vocal cords.

A moving formant shifts the phase of the harmonics near it, and a loud vowel outvotes the faint periods beside it.
Both displace the waveform's period from that of the cords.
"""

import numpy as np
import torch

from spice.harmonic.algebra import product
from spice.harmonic.spectrum import HOP
from spice.units import RATE, excerpt, stretches

SIZE = 2 * HOP  # Of the frames that are filtered and added up again.
BAND_HERTZ = 250  # The resolution of the formants: coarser than a speaker's harmonics.
FAINTEST_BAND = 1e-4  # Of the strongest one's power. Fainter bands hold mostly noise, and are not raised in full.
UNDONE = 0.8  # The share of the formants' height in dB. What is left favours the harmonics that are least noisy.
TILT, TILT_HERTZ = 1.2, 200  # Amplitude is left falling as f^−1.2, since a harmonic's say in a period rises with f.
LOWEST_HERTZ = 60  # Below this lie a room's rumble and the thump of a consonant.
HIGHEST_HERTZ = 2000  # Above this speech is mostly breath. Without it, every second sample is enough.
_HERTZ = np.fft.rfftfreq(SIZE, 1 / RATE)
_KEPT = int(np.searchsorted(_HERTZ, HIGHEST_HERTZ))  # Bins.
_WINDOW = np.sin(np.pi * (np.arange(SIZE) + 0.5) / SIZE).astype(np.float32)  # Its squares add up to 1.
_TILT = (np.hypot(1, _HERTZ / TILT_HERTZ) ** -TILT * (_HERTZ > LOWEST_HERTZ))[:_KEPT].astype(np.float32)
_CENTRES = np.arange(0, HIGHEST_HERTZ + 1, BAND_HERTZ)
_BANDS = np.maximum(1 - np.abs(_HERTZ - _CENTRES[:, None]) / BAND_HERTZ, 0).astype(np.float32)  # (bands, bins)
_BANDS[-1, _KEPT:] = 1  # The last band's gain holds beyond it.


def _minimum_phase(log_gains: np.ndarray) -> np.ndarray:
    """The phases that go with these (filters, bins) gains in a tube such as the vocal tract, by the cepstrum."""
    cepstra = np.fft.irfft(log_gains)
    return np.fft.rfft(2 * cepstra[:, :HOP], SIZE).imag


_GAINS = _BANDS[:, :_KEPT].copy()
# Phase is linear in log gain, so each band adds its own.
_GAINS_AND_PHASES = np.hstack([_GAINS, _minimum_phase(_BANDS)[:, :_KEPT]], dtype=np.float32)


def whitened(audio: np.ndarray, start: int, length: int) -> np.ndarray:
    """As `excerpt`, through the inverse of each frame's formants and level."""
    first, last = start // HOP, (start + length) // HOP + 1
    plain = excerpt(audio, (first - 1) * HOP, (last - first + 2) * HOP)
    spectra = torch.fft.rfft(torch.from_numpy(stretches(plain, SIZE)[::HOP] * _WINDOW)).numpy()
    spectra[:, :_KEPT] *= _inverse_filters(spectra[:, :_KEPT])
    spectra[:, _KEPT:] = 0
    frames = torch.fft.irfft(torch.from_numpy(spectra)).numpy() * _WINDOW
    return (frames[:-1, HOP:] + frames[1:, :HOP]).ravel()[start % HOP :][:length]


def _inverse_filters(spectra: np.ndarray) -> np.ndarray:
    """The (frames, bins) responses that leave of each spectrum's envelope little but the tilt."""
    power = product(np.square(np.abs(spectra)), _GAINS.T)
    strongest = power.max(1, keepdims=True) + 1e-30
    log_gains = -0.5 * (UNDONE * np.log(power / strongest + FAINTEST_BAND) + np.log(strongest))
    log_filters = product(log_gains, _GAINS_AND_PHASES)
    gains, phases = np.exp(log_filters[:, :_KEPT]) * _TILT, log_filters[:, _KEPT:]
    filters = np.empty(gains.shape, np.complex64)
    filters.real, filters.imag = gains * np.cos(phases), gains * np.sin(phases)
    return filters

"""Sharpening a rough contour to the instantaneous pitch, by the waveform's autocorrelation.

The window is short, but for sung notes at their rough edges or in company. Whatever its length, it averages the pitch
p over a time of variance σ², which adds σ²·p″/2 and so flattens vibrato. That term is taken off again.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from mgpvol.backbone.pitch import to_hertz, to_pitch
from spice.harmonic.algebra import product
from spice.harmonic.contour import Contour
from spice.harmonic.spectrum import HOP
from spice.units import RATE, excerpt

HOPELESS = 0.001  # Frames of less confidence are not worth the work.
RESTLESSNESS = (1.1, 1.35)  # Nine tenths of singing lie below the first, and most speech above the second.
STEADINESS = (0.8, 0.93)  # The network is surer than this inside a clear note, vibrato or not.
WINDOW = (960, 480)  # Samples at the ends of either range: 60 ms steadies an edge, and 30 ms follows a syllable.
FEWEST_PERIODS = 3.6  # In a window. With fewer, harmonics leak into each other and displace the peak.
WINDOW_STEP = 16  # Lengths are multiples of this, so that the windows can be tabulated.
TAPER = 0.7  # The share of a window that its two cosine flanks take.
EFFECTIVE_LENGTH = 1 - 5 / 8 * TAPER  # Of the squared window, as a share of its whole length.
SIZES = (1024, 2048)  # Of the transform. Only pitches below about 70 Hz need the second.

BAND_HERTZ = 250  # The resolution of the formants: coarser than a speaker's harmonics.
FAINTEST_BAND = 1e-4  # Of the strongest one's power. Fainter bands hold mostly noise, and are not raised in full.
WHITENING = 0.8  # The share of the formants' decibels that is taken out, so that the clearest harmonics still lead.
TILT_HERTZ = 300  # Power is left falling as 1/f² above this, since a harmonic's say in the peak rises as f².
_BAND_CENTRES = np.arange(0, RATE / 2 + 1, BAND_HERTZ)
_TILT = (1 + np.square(_BAND_CENTRES / TILT_HERTZ)).astype(np.float32)

SHORTEST_SPAN = 80  # Samples. As many periods as fit in this are timed together, since one short period is coarse.
SEARCH = 0.3  # Periods either side of the expected lag: four to six semitones.
STRAYING_COST = 2.0  # Clarity that a peak forfeits, per squared period from the expected lag.
MOST_UNFLATTENING = 0.25  # Semitones. Enough for a vibrato of ±150 cents at 8 Hz.


class Measurement(NamedTuple):
    """(moments,) MIDI pitch, and how nearly the waveform repeats at it: about 1 if exactly, 0 if no peak was found."""

    pitch: np.ndarray
    clarity: np.ndarray


def refine(audio: np.ndarray, places: np.ndarray, contour: Contour) -> Measurement:
    """Measure the audio's pitch near the `contour`, at sorted `places`: fractional frame numbers."""
    rough = contour.pitch_at(places)
    period = RATE / to_hertz(rough)
    periods = np.maximum(SHORTEST_SPAN // period, 1)
    spoken = np.interp(contour.restlessness_at(places), RESTLESSNESS, (0, 1))
    steady = np.interp(contour.steadiness_at(places), STEADINESS, (0, 1))
    # Long only where song is not clear, and a short window would follow a consonant or the backing.
    length = np.maximum(np.interp(np.maximum(spoken, steady), (0, 1), WINDOW), FEWEST_PERIODS * period)
    steps = np.rint(length / WINDOW_STEP).astype(int)
    # The transform is circular, so it must hold one period more. Only the faint tails of long windows wrap round.
    sizes = np.where((FEWEST_PERIODS + 1) * period <= SIZES[0], *SIZES)
    hopeful = contour.between(contour.confidence, places) > HOPELESS

    lag, clarity = periods * period, np.zeros(len(places))
    for size in SIZES:
        if len(rows := np.flatnonzero(hopeful & (sizes == size))):
            reach = SEARCH * period[rows]
            longest = int(np.max(lag[rows] + reach)) + 1
            likeness = _autocorrelation(_frames(audio, places[rows], size), steps[rows], spoken[rows], longest)
            lag[rows], clarity[rows] = _best_peak(likeness, lag[rows], period[rows])

    # Pairs of samples a lag apart fill the window less about half a lag, and each pair spans a lag itself.
    variance = ((EFFECTIVE_LENGTH * length - lag / 2) ** 2 + lag**2) / 12
    flattening = np.clip(variance * contour.curvature_at(places) / 2, -MOST_UNFLATTENING, MOST_UNFLATTENING)
    return Measurement(to_pitch(RATE * periods / lag) - flattening * (clarity > 0), clarity)


def _frames(audio: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    """(len(places), size) samples around each of the sorted places."""
    centres = np.rint(places * HOP).astype(int)
    around = excerpt(audio, centres[0] - size // 2, centres[-1] - centres[0] + size)
    return sliding_window_view(around, size)[centres - centres[0]]


def _autocorrelation(frames: np.ndarray, steps: np.ndarray, spoken: np.ndarray, longest: int) -> np.ndarray:
    """(frames, lags 0 to `longest`), under windows of `steps` × `WINDOW_STEP` samples.

    It is divided by the window's own, as in Boersma (1993), so that a periodic sound gives 1 at its period.
    """
    windows, expected = _windows(frames.shape[1])
    frames *= windows[steps]
    power = _power(frames)
    if len(rows := np.flatnonzero(spoken)):
        speech = power.real[rows]
        power.real[rows] = speech / _formants(speech, spoken[rows])
    products = _circular_products(power)[:, : longest + 1]
    return products / (products[:, :1] * expected[steps, : longest + 1] + np.float32(1e-30))


def _power(frames: np.ndarray) -> np.ndarray:
    """(frames, bins) power spectra, left complex for the inverse. torch's transform is the fastest at hand."""
    spectra = torch.fft.rfft(torch.from_numpy(frames)).numpy()
    spectra *= spectra.conj()
    return spectra


def _circular_products(power: np.ndarray) -> np.ndarray:
    """Σₜ xₜ·xₜ₊τ for each lag τ, from each row's power spectrum."""
    return torch.fft.irfft(torch.from_numpy(power)).numpy()


def _formants(power: np.ndarray, spoken: np.ndarray) -> np.ndarray:
    """(frames, bins) envelopes to divide the power by: flat where `spoken` is 0, and the formants where it is 1.

    A moving formant bends the harmonics near it, so in speech the strongest must not outvote the others.
    """
    bands = _bands(power.shape[1])
    envelope = product(power, bands)
    relative = envelope / (envelope.max(1, keepdims=True) + np.float32(1e-30)) + np.float32(FAINTEST_BAND)
    levels = (relative**WHITENING * _TILT) ** spoken[:, None].astype(np.float32)
    return product(levels, bands.T)


@cache
def _bands(bins: int) -> np.ndarray:
    """(bins, bands) overlapping triangles that sum to 1 in each bin."""
    distances = np.abs(np.linspace(0, RATE / 2, bins)[:, None] - _BAND_CENTRES)
    return np.maximum(1 - distances / BAND_HERTZ, 0).astype(np.float32)


@cache
def _windows(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Tukey windows of 0, 1, 2 … times `WINDOW_STEP` samples amid `size`, and their autocorrelations, from 1 down."""
    halves = np.maximum(np.arange(0, size + 1, WINDOW_STEP), WINDOW_STEP)[:, None] / 2
    from_edge = 1 - np.abs(np.arange(size) - size // 2) / halves
    windows = (np.sin(np.pi / 2 * np.clip(from_edge / TAPER, 0, 1)) ** 2).astype(np.float32)
    products = _circular_products(_power(windows))
    return windows, np.maximum(products / products[:, :1], np.float32(1e-3))


def _best_peak(likeness: np.ndarray, expected: np.ndarray, period: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fractional lag and the height of each row's best peak near the `expected` lag; or that lag and 0."""
    before, here, after = likeness[:, :-2], likeness[:, 1:-1], likeness[:, 2:]
    lags = np.arange(1, likeness.shape[1] - 1, dtype=np.float32)
    straying = np.square((lags - expected[:, None].astype(np.float32)) / period[:, None].astype(np.float32))
    is_candidate = (here > before) & (here >= after) & (straying < SEARCH**2)
    merit = (here - STRAYING_COST * straying) * is_candidate
    best = np.arange(len(expected)), merit.argmax(1)
    found = merit[best] > 0

    # The vertex of a parabola through the peak and its neighbours.
    sharpness = 2 * here[best] - before[best] - after[best]
    shift = (after[best] - before[best]) / np.maximum(2 * sharpness, 1e-9)
    return np.where(found, lags[best[1]] + shift.astype(float), expected), here[best] * found

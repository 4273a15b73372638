"""Ways to sharpen the network's pitch, which is good to a few tens of cents.

The waveform's period over 40 ms is the steadiest measure of a voice alone. Other sounds displace it, so in company
the frequencies of single partials are used, as they are for very low and high pitches. Speech moves too fast for
either, and gets its partials from a window of a few periods.
"""

from dataclasses import dataclass

import numpy as np
import torch

from mgpvol.backbone.pitch import to_hertz, to_pitch
from spice.units import RATE

SIZE = 1024

PERIOD_FRAME = 640
PERIOD_RANGE = (38.0, 76.0)  # From three periods a frame to 24 samples a period.
PERIOD_SEARCH = 3.0  # Semitones either way.
_LAGS = np.arange(16, 264)

BRIEF_PERIODS = 3.5
_LENGTHS = np.arange(384, SIZE + 1, 16)
_ANGLES = np.clip(2 * np.pi * (np.arange(SIZE) - SIZE // 2) / _LENGTHS[:, None], -np.pi, np.pi)
_HANN_AND_SLOPE = np.stack([1 + np.cos(_ANGLES), -np.sin(_ANGLES) * SIZE / _LENGTHS[:, None]], 1).astype(np.float32)


@dataclass(frozen=True)
class Vote:
    """How partials settle on a pitch."""

    harmonics: int
    exponent: float  # Of a partial's power, in its weight.
    tolerance: float  # Semitones from the estimate at which a partial counts for half.
    rounds: int


WARY = Vote(harmonics=8, exponent=0.5, tolerance=0.6, rounds=1)
# A moving formant bends the partials near it, so in speech many must count almost equally.
BROAD = Vote(harmonics=12, exponent=0.25, tolerance=1.5, rounds=3)


def refine(
    audio: np.ndarray, times: np.ndarray, pitch: np.ndarray, alone: np.ndarray, restless: np.ndarray | bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The sharpened pitch, and how nearly the waveform repeats at it: up to 1, or NaN where partials were used."""
    padded = np.pad(audio, (SIZE // 2, SIZE // 2 + 1))
    frames, centres = np.lib.stride_tricks.sliding_window_view(padded, SIZE), np.rint(times * RATE).astype(int)
    brief = alone & restless
    periodic = alone & ~brief & (pitch > PERIOD_RANGE[0]) & (pitch < PERIOD_RANGE[1])
    sharp, clarity = pitch.copy(), np.full(len(pitch), np.nan)
    if periodic.any():
        middle = frames[centres[periodic], (SIZE - PERIOD_FRAME) // 2 : (SIZE + PERIOD_FRAME) // 2]
        sharp[periodic], clarity[periodic] = _by_period(middle, pitch[periodic])
    if brief.any():
        windows = _HANN_AND_SLOPE[np.searchsorted(_LENGTHS[:-1], BRIEF_PERIODS * RATE / to_hertz(pitch[brief]))]
        sharp[brief] = _by_partials(frames[centres[brief], None] * windows, pitch[brief], BROAD)
    if (rest := ~(periodic | brief)).any():
        sharp[rest] = _by_partials(frames[centres[rest], None] * _HANN_AND_SLOPE[-1], pitch[rest], WARY)
    return sharp, clarity


def _by_period(frames: np.ndarray, pitch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The highest nearby peak of the normalised autocorrelation, 2·Σ xₜ·xₜ₊τ / Σ (xₜ² + xₜ₊τ²)."""
    x = torch.from_numpy(frames)
    spectrum = torch.fft.rfft(x, SIZE).numpy()
    products = torch.fft.irfft(torch.from_numpy(spectrum * spectrum.conj())).numpy()[:, _LAGS[0] : _LAGS[-1] + 1]
    squares = x.square()
    unpaired = (squares[:, : _LAGS[-1]] + squares[:, -_LAGS[-1] :].flip(1)).cumsum(1)[:, _LAGS[0] - 1 :]
    energy = squares.sum(1, keepdim=True)
    likeness = products / (energy * (1 + 1e-4) - unpaired / 2 + 1e-30).numpy()

    before, here, after = likeness[:, :-2], likeness[:, 1:-1], likeness[:, 2:]
    near = np.abs(to_pitch(RATE / _LAGS[1:-1]).astype(np.float32) - pitch[:, None].astype(np.float32)) < PERIOD_SEARCH
    peaks = here * (near & (here > before) & (here >= after))
    best = np.arange(len(pitch)), peaks.argmax(1)
    clarity = peaks[best]
    # The vertex of a parabola through the peak and its neighbours.
    shift = (after[best] - before[best]) / np.maximum(4 * here[best] - 2 * before[best] - 2 * after[best], 1e-9)
    return np.where(clarity > 0, to_pitch(RATE / (_LAGS[best[1] + 1] + shift.clip(-0.5, 0.5))), pitch), clarity


def _by_partials(windowed: np.ndarray, pitch: np.ndarray, vote: Vote) -> np.ndarray:
    """Step to the weighted mean of the partials that agree with the pitch.

    A partial in bin k has the frequency k − Im(X′ₖ / Xₖ), where X′ is the transform under the window's slope.
    """
    spectra = torch.fft.rfft(torch.from_numpy(windowed)).numpy()
    numbers = np.arange(1, vote.harmonics + 1)
    for _ in range(vote.rounds):
        expected = to_hertz(pitch)[:, None] * numbers * SIZE / RATE
        bins = np.minimum(np.rint(expected).astype(int), SIZE // 2)
        plain, sloped = np.take_along_axis(spectra, bins[:, None], 2).astype(complex).transpose(1, 0, 2)
        power = np.abs(plain) ** 2 + 1e-30
        offset = 12 * np.log2(np.maximum(bins - (sloped * plain.conj()).imag / power, 0.1) / expected)
        weight = (power * numbers) ** vote.exponent / (1 + np.square(offset / vote.tolerance) ** 2)
        pitch = pitch + np.clip((weight * offset).sum(1) / weight.sum(1), -2 * vote.tolerance, 2 * vote.tolerance)
    return pitch

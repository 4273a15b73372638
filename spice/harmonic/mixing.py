"""Making clean clips hard: rooms, microphones, noise and backing music."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from mgpvol.backbone.voice import wander
from spice.harmonic.clip import Clip
from spice.harmonic.spectrum import HOP, REACH
from spice.harmonic.synthesis import play
from spice.units import RATE, excerpt

FRAMES = 60
LENGTH = 2 * REACH + (FRAMES - 1) * HOP
SPAN = 32768  # An example, and before it the sound whose echoes reach it.
VARIETY = 96
ALONE_DECIBELS = (9, 17)  # Of the lead over all else: from in company to alone.
_OCTAVES = np.log2(np.maximum(np.fft.rfftfreq(SPAN, 1 / RATE), 8) / 8)


class Example(NamedTuple):
    """`LENGTH` samples and the targets for their `FRAMES` frames, NaN where unknown."""

    audio: np.ndarray
    pitch: np.ndarray
    voicing: np.ndarray
    alone: np.ndarray


class Mixer:
    """Cuts examples from clips, each with its own mix of a stock of rooms, microphones, noises and `backings`."""

    def __init__(self, backings: Sequence[np.ndarray], rng: np.random.Generator) -> None:
        self.rng = rng
        self.backing = np.concatenate([audio / (audio.std() + 1e-9) for audio in backings])
        self.rooms = [_room(rng) for _ in range(VARIETY)]
        self.microphones = [_microphone(rng) for _ in range(VARIETY)]
        self.noise = np.concatenate([_noise(rng) for _ in range(VARIETY)])

    def example(self, clip: Clip) -> Example:
        rng = self.rng
        if rng.random() < 0.03:
            unknown = np.full(FRAMES, np.nan)
            return Example(self._piece(self.noise), unknown, np.zeros(FRAMES), unknown)
        first = int(rng.integers(-4, max(len(clip.pitch) - FRAMES, 0) + 5))
        response = self.microphones[rng.integers(VARIETY)]
        if rng.random() < 0.3:
            response = response * self.rooms[rng.integers(VARIETY)]
        lead = fft.irfft(fft.rfft(excerpt(clip.audio, first * HOP - REACH + LENGTH - SPAN, SPAN)) * response)[-LENGTH:]
        # Partly the level of the whole clip, so that a pause in it is filled as loudly as its notes.
        level = max(float(lead.std()), 0.5 * float(clip.audio.std()), 1e-6)

        rest = np.zeros(LENGTH, np.float32)
        if rng.random() < (0.7 if clip.lowest_snr < 0 else 0.25):
            rest += self._piece(self.backing) * 10 ** (-(clip.lowest_snr + 22 * rng.random() ** 1.6) / 20)
        if rng.random() < 0.8:
            rest += self._piece(self.noise) * 10 ** (-rng.triangular(0, 35, 60) / 20)
        audio = lead + level * rest
        if rng.random() < 0.05:
            audio = np.clip(audio, -2 * level, 2 * level)
        alone = np.interp(-20 * np.log10(rest.std() + 1e-9), ALONE_DECIBELS, (0, 1))
        pitch, voicing = excerpt(clip.pitch, first, FRAMES, np.nan), excerpt(clip.voicing, first, FRAMES)
        return Example(audio, pitch, voicing, np.where(np.isnan(pitch), np.nan, alone))

    def _piece(self, stock: np.ndarray) -> np.ndarray:
        return excerpt(stock, int(self.rng.integers(max(len(stock) - LENGTH, 1))), LENGTH)


def _colour(decibels: float, rng: np.random.Generator) -> np.ndarray:
    """A gain for each frequency that wanders by about this much from octave to octave."""
    return 10 ** (np.interp(_OCTAVES, np.linspace(0, 10, 14), rng.normal(0, decibels, 14)) / 20)


def _microphone(rng: np.random.Generator) -> np.ndarray:
    """An uneven response, at times without bass or treble, as over a telephone."""
    hertz = 8 * 2**_OCTAVES
    gain = _colour(rng.uniform(0, 5), rng)
    if rng.random() < 0.25:
        gain /= np.sqrt(1 + (rng.uniform(50, 350) / hertz) ** 4)
    if rng.random() < 0.2:
        gain /= np.sqrt(1 + (hertz / rng.uniform(3000, 7000)) ** 30)
    return gain.astype(np.float32)


def _room(rng: np.random.Generator) -> np.ndarray:
    """The response of a direct sound and a tail of decaying noise."""
    time = np.arange(SPAN - LENGTH) / RATE
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / rng.uniform(0.15, 1.3)) * (time > rng.uniform(0, 0.03))
    tail *= 10 ** (-rng.uniform(2, 20) / 20) / np.linalg.norm(tail)
    return (1 + fft.rfft(tail, SPAN)).astype(np.complex64)


def _noise(rng: np.random.Generator) -> np.ndarray:
    """Noise of unit RMS from white to a rumble: steady, gusty or crackling, at times with mains hum."""
    source = rng.standard_normal(SPAN)
    if rng.random() < 0.3:
        source *= np.exp(rng.uniform(0, 2) * wander(SPAN, 10 ** rng.uniform(1.5, 3.7), rng))
    gain = _colour(rng.choice([0, 4, 9]), rng) * 2 ** (-_OCTAVES * rng.uniform(-0.1, 1.2))
    noise = fft.irfft(fft.rfft(source) * gain * (_OCTAVES > 0))
    if rng.random() < 0.12:
        noise += noise.std() * rng.uniform(0.3, 1.5) * play(np.full(SPAN, rng.choice([50.0, 60.0, 100.0, 120.0])), rng)
    return (noise / noise.std()).astype(np.float32)

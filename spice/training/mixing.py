"""Making clean clips hard: rooms, microphones, noise, backing music, and a future that has not arrived."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from mgpvol.backbone.decibels import amplitude
from mgpvol.backbone.voice import wander
from spice.harmonic.spectrum import HOP, REACH
from spice.training.clip import Clip
from spice.training.synthesis import play
from spice.units import RATE, excerpt

FRAMES = 60  # In an example: 1.2 s, so that most frames have all the context that the network hears.
LENGTH = 2 * REACH + (FRAMES - 1) * HOP
SPAN = 32768  # Samples of an example, and before it of the sound whose echoes reach it.
OVERHANG = 4  # Frames by which an example may pass the ends of its clip.
VARIETY = 96  # Rooms, microphones and noises in stock.

# The share of examples that get each treatment.
NOISE_ONLY, ECHOING, NOISY, CLIPPED, LIVE = 0.03, 0.3, 0.8, 0.05, 0.4
VOICE_BACKED, INSTRUMENT_BACKED = 0.7, 0.25

BACKING_RANGE = 22  # dB above a clip's `lowest_snr`,
BACKING_SKEW = 1.6  # drawn mostly from the hard end.
NOISE_SNR = (0, 35, 60)  # dB: the least, the commonest and the most.
ALONE_DECIBELS = (9, 17)  # Of the lead over all else: from in company to alone.
LIVE_FRAMES = 8  # A live example is cut off within this many frames of its end.
LEAST_FUTURE = HOP // 2  # Samples that a frame of it must hear beyond its centre to be taught.

COLOUR_KNOTS = 14  # Over the ten octaves from 8 Hz to 8 kHz.
MICROPHONE_DECIBELS = 5
NO_BASS, BASS_CORNER = 0.25, (50, 350)  # The share of microphones, and Hz.
NO_TREBLE, TREBLE_CORNER = 0.2, (3000, 7000)
REVERBERATION_SECONDS = (0.15, 1.3)  # To fall by 60 dB.
FIRST_ECHO_SECONDS = (0, 0.03)
DIRECT_DECIBELS = (2, 20)  # Of the direct sound over its echoes.
GUSTY, GUST_SAMPLES = 0.3, (30, 5000)  # The share of noises, and from a crackle to a gust.
NOISE_SLOPES = (-0.1, 1.2)  # Amplitude goes as frequency^−slope: from white to a rumble.
HUMMING, HUM_HERTZ = 0.12, (50.0, 60.0, 100.0, 120.0)

_HERTZ = np.maximum(np.fft.rfftfreq(SPAN, 1 / RATE), 8)
_OCTAVES = np.log2(_HERTZ / 8)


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
        """A random stretch of the clip, made hard; or now and then noise alone."""
        rng = self.rng
        if rng.random() < NOISE_ONLY:
            unknown = np.full(FRAMES, np.nan)
            return Example(self._piece(self.noise), unknown, np.zeros(FRAMES), unknown)
        first = int(rng.integers(-OVERHANG, max(len(clip.pitch) - FRAMES, 0) + OVERHANG + 1))
        lead, rest = self._recorded(clip, first), self._company(clip.lowest_snr)
        # Partly the level of the whole clip, so that a pause in it is filled as loudly as its notes.
        level = max(float(lead.std()), float(clip.audio.std()) / 2, 1e-6)
        audio = lead + level * rest
        if rng.random() < CLIPPED:
            audio = np.clip(audio, -2 * level, 2 * level)

        pitch, voicing = excerpt(clip.pitch, first, FRAMES, np.nan), excerpt(clip.voicing, first, FRAMES)
        if rng.random() < LIVE:
            end = LENGTH - REACH - int(rng.integers(LIVE_FRAMES * HOP))
            unheard = REACH + HOP * np.arange(FRAMES) + LEAST_FUTURE > end
            audio[end:], pitch[unheard], voicing[unheard] = 0, np.nan, np.nan
        alone = np.interp(-20 * np.log10(rest.std() + 1e-9), ALONE_DECIBELS, (0, 1))
        return Example(audio, pitch, voicing, np.where(np.isnan(pitch), np.nan, alone))

    def _recorded(self, clip: Clip, first: int) -> np.ndarray:
        """The clip from its `first` frame, through a microphone and perhaps a room."""
        response = self.microphones[self.rng.integers(VARIETY)]
        if self.rng.random() < ECHOING:
            response = response * self.rooms[self.rng.integers(VARIETY)]
        end = first * HOP - REACH + LENGTH
        return fft.irfft(fft.rfft(excerpt(clip.audio, end - SPAN, SPAN)) * response)[-LENGTH:]

    def _company(self, lowest_snr: float) -> np.ndarray:
        """Backing, noise, both or silence, for a lead of unit RMS."""
        rng, rest = self.rng, np.zeros(LENGTH, np.float32)
        if rng.random() < (VOICE_BACKED if lowest_snr < 0 else INSTRUMENT_BACKED):
            snr = lowest_snr + BACKING_RANGE * rng.random() ** BACKING_SKEW
            rest += self._piece(self.backing) * amplitude(-snr)
        if rng.random() < NOISY:
            rest += self._piece(self.noise) * amplitude(-rng.triangular(*NOISE_SNR))
        return rest

    def _piece(self, stock: np.ndarray) -> np.ndarray:
        return excerpt(stock, int(self.rng.integers(max(len(stock) - LENGTH, 1))), LENGTH)


def _colour(decibels: float, rng: np.random.Generator) -> np.ndarray:
    """A gain for each frequency that wanders by about this much from octave to octave."""
    knots = np.linspace(0, _OCTAVES[-1], COLOUR_KNOTS)
    return amplitude(np.interp(_OCTAVES, knots, rng.normal(0, decibels, COLOUR_KNOTS)))


def _microphone(rng: np.random.Generator) -> np.ndarray:
    """An uneven response, at times without bass or treble, as over a telephone."""
    response = _colour(rng.uniform(0, MICROPHONE_DECIBELS), rng)
    if rng.random() < NO_BASS:
        response *= _butterworth(rng.uniform(*BASS_CORNER) / _HERTZ, order=2)
    if rng.random() < NO_TREBLE:
        response *= _butterworth(_HERTZ / rng.uniform(*TREBLE_CORNER), order=15)
    return response.astype(np.float32)


def _butterworth(ratio: np.ndarray, order: int) -> np.ndarray:
    """The gain at frequencies that lie this many times beyond a filter's corner."""
    return 1 / np.sqrt(1 + ratio ** (2 * order))


def _room(rng: np.random.Generator) -> np.ndarray:
    """The response of a direct sound and a tail of decaying noise."""
    time = np.arange(SPAN - LENGTH) / RATE
    tail = rng.standard_normal(len(time)) * amplitude(-60 * time / rng.uniform(*REVERBERATION_SECONDS))
    tail[time <= rng.uniform(*FIRST_ECHO_SECONDS)] = 0
    tail *= amplitude(-rng.uniform(*DIRECT_DECIBELS)) / np.linalg.norm(tail)
    return (1 + fft.rfft(tail, SPAN)).astype(np.complex64)


def _noise(rng: np.random.Generator) -> np.ndarray:
    """Noise of unit RMS from white to a rumble: steady, gusty or crackling, at times with mains hum."""
    source = rng.standard_normal(SPAN)
    if rng.random() < GUSTY:
        spacing = np.exp(rng.uniform(*np.log(GUST_SAMPLES)))
        source *= np.exp(rng.uniform(0, 2) * wander(SPAN, spacing, rng))
    response = _colour(float(rng.choice([0, 4, 9])), rng) * 2 ** (-_OCTAVES * rng.uniform(*NOISE_SLOPES))
    noise = fft.irfft(fft.rfft(source) * response * (_OCTAVES > 0))
    if rng.random() < HUMMING:
        hum = play(np.full(SPAN, rng.choice(HUM_HERTZ)), rng)
        noise += noise.std() * rng.uniform(0.3, 1.5) * hum
    return (noise / noise.std()).astype(np.float32)

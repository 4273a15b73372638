"""Synthetic singers, speakers and instruments, whose pitch is known exactly."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.voice import sing, wander
from spice.harmonic.clip import INSTRUMENT_SNR, Clip, measured_clip
from spice.harmonic.spectrum import HOP
from spice.units import RATE

CONTROL_RATE = 500  # Pitch and envelope values a second.
CLIP_SECONDS = 4
STEPS = (0, 0, 1, 2, 2, 2, 3, 3, 4, 5, 7, 9, 12)  # Melodic intervals, the common ones more than once.


@dataclass(frozen=True)
class Style:
    """Ranges from which each clip draws its manner. Times are seconds and pitches semitones."""

    register: tuple[float, float]
    note: tuple[float, float]
    glide: tuple[float, float]
    gaps: float  # The share of notes that a silence or a consonant follows.
    drift: tuple[float, float]
    scoop: float
    vibrato: float
    jitter: float


SINGING = Style((43, 77), (0.12, 1.0), (0.012, 0.045), 0.55, (0.08, 0.35), 1.5, 0.8, 0.12)
SPEECH = Style((37, 62), (0.06, 0.25), (0.04, 0.1), 0.6, (0.3, 1.3), 1.5, 0.0, 0.25)
WIDE = Style((27, 95), (0.15, 3.0), (0.002, 0.15), 0.4, (0.0, 0.1), 0.2, 0.6, 0.04)


def synthetic_clip(rng: np.random.Generator) -> Clip:
    """A few seconds of a random singer, speaker or instrument."""
    style = (SINGING, SPEECH, WIDE)[rng.choice(3, p=[0.45, 0.15, 0.4])]
    pitch, envelope, voiced = _perform(style, rng)
    places = np.arange(CLIP_SECONDS * RATE) * CONTROL_RATE / RATE
    hertz, gain = (np.interp(places, np.arange(len(pitch)), line) for line in (to_hertz(pitch), envelope))
    is_voice = style is not WIDE or rng.random() < 0.2
    audio = gain * (sing(hertz, RATE, rng) if is_voice else play(hertz, rng))
    if is_voice:
        audio *= _roughness(hertz, rng)
        _add_consonants(audio, voiced, rng)
    frames = slice(None, None, HOP * CONTROL_RATE // RATE)
    clip = measured_clip(audio.astype(np.float32), pitch[frames], voiced[frames])
    return replace(clip, lowest_snr=INSTRUMENT_SNR) if style is WIDE else clip


def synthetic_backing(rng: np.random.Generator) -> np.ndarray:
    """A few seconds of struck and held chords over a bass."""
    bars = []
    for length in np.diff(np.sort([0, *rng.integers(1, CLIP_SECONDS * 100, 4) * RATE // 100, CLIP_SECONDS * RATE])):
        chord = rng.integers(33, 45) + rng.choice([0, 12, 19, 24, 27 + int(rng.integers(2)), 31, 36], 4, replace=False)
        decay = np.exp(-np.arange(length) / RATE * rng.uniform(0, 5))
        bars.append(decay * sum(play(np.full(length, hertz), rng) for hertz in to_hertz(chord)) if length else decay)
    return np.concatenate(bars).astype(np.float32)


def play(hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A tone of unit RMS and random timbre: pure, hollow, bright, or with its lowest harmonics missing."""
    numbers = np.arange(1, max(2, min(int(0.49 * RATE / hertz.max()) + 1, rng.choice([2, 4, 7, 12, 80, 80, 80]))))
    amplitudes = numbers ** -rng.uniform(0, 2.2) * 10 ** (rng.normal(size=len(numbers)) * rng.uniform(0, 0.4))
    if rng.random() < 0.2:
        amplitudes[1::2] *= rng.uniform(0, 0.3)
    if len(numbers) > 5 and rng.random() < 0.3:
        amplitudes[: rng.integers(1, 3)] *= rng.uniform(0, 0.2)
    cycle = np.fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(len(numbers)))], 16384)
    return (cycle / cycle.std())[(np.cumsum(hertz) * len(cycle) / RATE).astype(int) % len(cycle)]


def _perform(style: Style, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pitch, envelope and voicing at `CONTROL_RATE`."""
    count = CLIP_SECONDS * CONTROL_RATE
    notes, bends, envelope = np.zeros((3, count + 4 * CONTROL_RATE))
    centre = note = np.round(rng.uniform(*style.register))
    depth, rate = style.vibrato * rng.random() ** 2, rng.uniform(4.5, 7)
    start, detached = 0, True
    while start < count:
        time = np.arange(int(np.exp(rng.uniform(*np.log(style.note))) * CONTROL_RATE)) / CONTROL_RATE
        span, left = slice(start, start + len(time)), time[::-1]
        note += rng.choice(STEPS) * np.sign(rng.normal(centre - note, 4))
        notes[start:] = note
        bends[span] = depth * np.sin(2 * np.pi * rate * time) * np.minimum(1, time / 0.3)
        envelope[span] = 10 ** (rng.normal(0, 0.2) - rng.uniform(-0.1, 0.6) * time / max(time[-1], 0.3))
        if detached:
            bends[span] += rng.normal(-0.5, 1) * style.scoop * np.exp(-time / rng.uniform(0.02, 0.08))
            envelope[span] *= np.minimum(1, time / rng.uniform(0.004, 0.06))
        start += len(time)
        if detached := rng.random() < style.gaps:
            bends[span] += rng.normal(-0.5, 1) * style.scoop * np.exp(-left / rng.uniform(0.02, 0.06))
            envelope[span] *= np.minimum(1, left / rng.uniform(0.004, 0.12)) ** rng.uniform(1, 1.5)
            gap = int(CONTROL_RATE * (rng.uniform(0.03, 0.16) if rng.random() < 0.8 else rng.uniform(0.2, 1)))
            bends[start : start + gap // 2] = bends[start - 1]
            notes[start : start + gap // 2] = note
            start += gap
    # Notes glide into each other; across a gap the next one is ready before it sounds.
    pitch = gaussian_filter1d(notes[:count], rng.uniform(*style.glide) * CONTROL_RATE) + rng.normal(0, 0.25)
    pitch += gaussian_filter1d(bends[:count], 2) + rng.uniform(0, style.jitter) * wander(count, 5, rng)
    pitch += rng.uniform(*style.drift) * gaussian_filter1d(wander(count, rng.uniform(30, 80), rng), 6)
    envelope = gaussian_filter1d(envelope[:count], 2)
    voiced = envelope > np.minimum(0.06, 0.3 * gaussian_filter1d(envelope, 30)) + 1e-3
    envelope *= 10 ** (rng.uniform(0, 0.15) * wander(count, 40, rng))
    return np.clip(pitch, 25.5, 96.5), envelope, voiced


def _roughness(hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A gain that, now and then in some voices, makes every second or third period differ, as in a growl."""
    depth = np.clip(wander(len(hertz), RATE / 4, rng) - 0.3, 0, 0.7) * (rng.random() < 0.25)
    return 1 + depth * np.sin(2 * np.pi * np.cumsum(hertz) / RATE / rng.choice([2, 2, 3]))


def _add_consonants(audio: np.ndarray, voiced: np.ndarray, rng: np.random.Generator) -> None:
    """Put a hiss, a burst or a breath before most onsets."""
    for onset in np.flatnonzero(np.diff(voiced.astype(int)) > 0) * RATE // CONTROL_RATE:
        length = min(int(onset), int(RATE * rng.choice([0.02, 0.06, 0.12, 0.3])))
        if length > 100 and rng.random() < 0.75:
            octaves = np.log2(np.fft.rfftfreq(length, 1 / RATE) + 1)
            shape = sum(1 / (1 + ((octaves - peak) / rng.uniform(0.1, 0.6)) ** 2) for peak in rng.uniform(9, 13, 2))
            hiss = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * shape, length)
            audio[onset - length : onset] += hiss / hiss.std() * np.hanning(length) * 10 ** rng.uniform(-1.8, -0.3)

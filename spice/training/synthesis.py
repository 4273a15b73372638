"""Synthetic singers, speakers, instruments and chords, whose pitch is known exactly."""

import numpy as np

from mgpvol.backbone.decibels import amplitude
from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.voice import sing, wander
from spice.harmonic.network import PITCHES
from spice.harmonic.spectrum import HOP
from spice.training.clip import INSTRUMENT_SNR, Clip, exact_clip, measured_clip
from spice.training.performance import CONTROL_RATE, Performance, Style, perform
from spice.units import RATE

CLIP_SECONDS = 4
SINGING = Style((43, 77), (0.12, 1.0), (0.012, 0.045), 0.55, (0.08, 0.35), scoop=1.5, vibrato=1.3, jitter=0.12)
SPEECH = Style((37, 62), (0.06, 0.25), (0.04, 0.1), 0.6, (0.3, 1.3), scoop=1.5, vibrato=0.0, jitter=0.25)
PLAYING = Style((27, 100), (0.15, 3.0), (0.002, 0.15), 0.4, (0.0, 0.1), scoop=0.2, vibrato=1.7, jitter=0.04)
WHISTLING = Style((92, 117), (0.15, 1.5), (0.002, 0.1), 0.4, (0.0, 0.2), scoop=0.5, vibrato=0.6, jitter=0.04)
STYLE_SHARES = {SINGING: 0.42, SPEECH: 0.14, PLAYING: 0.36, WHISTLING: 0.08}
PITCH_LIMITS = (25.5, 118.5)  # From the network's lowest pitch to just under half the sample rate.
SUNG_SHARE = 0.2  # Of the playing style, so that voices are also heard far outside their usual range.
HIGHEST_SUNG = 96
EVERY_FRAME = slice(None, None, HOP * CONTROL_RATE // RATE)

HARMONIC_COUNTS = (1, 3, 6, 11, 79, 79, 79)  # From a sine to a full spectrum.
STEEPEST_SLOPE = 2.2  # Harmonic n has the amplitude n^−slope,
RAGGED_DECIBELS = 8  # give or take at most about this much.
HOLLOW_SHARE = 0.2  # Tones with weak even harmonics, like a clarinet's.
THIN_SHARE = 0.3  # Tones with a weak first harmonic or two, like a small loudspeaker's.
CYCLE = 16384  # Samples in the table of one period: enough to be read without interpolation.

CHORDS = 5  # In a clip of backing.
BASS_NOTES = (33, 45)
FASTEST_DECAY = 5  # Nepers a second.

ROUGH_SINGERS = 0.15, 0.0  # Their share, and the most periods by which a pulse comes early or late.
ROUGH_SPEAKERS = 0.7, 0.12
ROUGH_SECONDS = (0.08, 0.3)  # Between changes of a voice's roughness.
DEEPEST_ROUGHNESS = 0.7
CONSONANT_SHARE = 0.75  # Of onsets.
CONSONANT_SECONDS = (0.02, 0.06, 0.12, 0.3)  # A burst, two hisses and a breath.
CONSONANT_DECIBELS = (-36, -6)
CONSONANT_PEAKS = (9, 13)  # log₂ Hz.


def synthetic_clip(rng: np.random.Generator) -> Clip:
    """`CLIP_SECONDS` of a random singer, speaker, instrument or whistle."""
    style = list(STYLE_SHARES)[rng.choice(len(STYLE_SHARES), p=list(STYLE_SHARES.values()))]
    pitch, envelope, voiced = perform(style, CLIP_SECONDS, rng)
    pitch = np.clip(pitch, *PITCH_LIMITS)
    is_voice = style in (SINGING, SPEECH) or (pitch.max() < HIGHEST_SUNG and rng.random() < SUNG_SHARE)
    audio = _sound(Performance(pitch, envelope, voiced), is_voice, style is SPEECH, rng)
    pitch, voiced = pitch[EVERY_FRAME], voiced[EVERY_FRAME]
    if style is SINGING:
        return measured_clip(audio, pitch, voiced)
    if style is SPEECH:
        return exact_clip(audio, pitch, voiced)
    # A pitch above the network's range is taught as unvoiced, or it would be heard as a harmonic of a lower one.
    return exact_clip(audio, pitch, voiced & (pitch < PITCHES[-1]), INSTRUMENT_SNR)


def synthetic_backing(rng: np.random.Generator) -> np.ndarray:
    """`CLIP_SECONDS` of struck and held chords over a bass."""
    changes = rng.choice(np.arange(HOP, CLIP_SECONDS * RATE, HOP), CHORDS - 1, replace=False)
    bars = []
    for length in np.diff(np.sort([0, *changes, CLIP_SECONDS * RATE])):
        third = rng.choice([27, 28])
        chord = rng.integers(*BASS_NOTES) + rng.choice([0, 12, 19, 24, third, 31, 36], 4, replace=False)
        decay = np.exp(-np.arange(length) / RATE * rng.uniform(0, FASTEST_DECAY))
        bars.append(decay * sum(play(np.full(length, hertz), rng) for hertz in to_hertz(chord)))
    return np.concatenate(bars).astype(np.float32)


def play(hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A tone of unit RMS and random timbre that follows `hertz`, given for every sample."""
    below_nyquist = max(int(0.49 * RATE / hertz.max()), 1)
    numbers = np.arange(min(below_nyquist, int(rng.choice(HARMONIC_COUNTS)))) + 1
    raggedness = amplitude(rng.uniform(0, RAGGED_DECIBELS) * rng.normal(size=len(numbers)))
    amplitudes = raggedness * numbers ** -rng.uniform(0, STEEPEST_SLOPE)
    if rng.random() < HOLLOW_SHARE:
        amplitudes[1::2] *= rng.uniform(0, 0.3)
    if len(numbers) > 5 and rng.random() < THIN_SHARE:
        amplitudes[: rng.integers(1, 3)] *= rng.uniform(0, 0.2)
    phases = np.exp(2j * np.pi * rng.random(len(numbers)))
    cycle = np.fft.irfft(np.r_[0, amplitudes * phases], CYCLE)
    places = (np.cumsum(hertz) * CYCLE / RATE).astype(int) % CYCLE
    return (cycle / cycle.std())[places]


def roughened(hertz: np.ndarray, is_speech: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The frequency and the gain, for each sample, of pulses whose mean rate is `hertz`.

    Now and then in some voices the pulses differ in strength and timing: every second or third one, and at random.
    """
    share, most_displacement = ROUGH_SPEAKERS if is_speech else ROUGH_SINGERS
    if rng.random() > share:
        return hertz, np.ones(len(hertz))
    depth = np.clip(wander(len(hertz), RATE * rng.uniform(*ROUGH_SECONDS), rng) - 0.3, 0, DEEPEST_ROUGHNESS)
    cycles = np.cumsum(hertz) / RATE
    pattern = np.sin(2 * np.pi * (cycles / rng.choice([2, 2, 3]) + rng.random()))
    pulses = np.arange(int(cycles[-1]) + 2)
    scatter = np.interp(cycles, pulses, rng.standard_normal(len(pulses)))
    regular, random = rng.uniform(0, most_displacement, 2)
    displaced = cycles + depth * (regular * pattern + random * scatter / 2)
    return np.gradient(displaced) * RATE, 1 + depth * pattern


def _sound(performance: Performance, is_voice: bool, is_speech: bool, rng: np.random.Generator) -> np.ndarray:
    places, known = np.arange(CLIP_SECONDS * RATE) * CONTROL_RATE / RATE, np.arange(len(performance.pitch))
    hertz = np.interp(places, known, to_hertz(performance.pitch))
    audio = np.interp(places, known, performance.envelope)
    if is_voice:
        hertz, gain = roughened(hertz, is_speech, rng)
        audio *= gain * sing(hertz, RATE, rng)
        _add_consonants(audio, performance.voiced, rng)
    else:
        audio *= play(hertz, rng)
    return audio.astype(np.float32)


def _add_consonants(audio: np.ndarray, voiced: np.ndarray, rng: np.random.Generator) -> None:
    """Put noise with two resonances before most onsets."""
    onsets = np.flatnonzero(np.diff(voiced.astype(int)) > 0) * RATE // CONTROL_RATE
    for onset in onsets:
        length = int(RATE * rng.choice(CONSONANT_SECONDS))
        if length <= onset and rng.random() < CONSONANT_SHARE:
            octaves = np.log2(np.fft.rfftfreq(length, 1 / RATE) + 1)[:, None]
            peaks, widths = rng.uniform(*CONSONANT_PEAKS, 2), rng.uniform(0.1, 0.6, 2)
            shape = np.sum(1 / (1 + ((octaves - peaks) / widths) ** 2), axis=1)
            hiss = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * shape, length)
            hiss *= np.hanning(length) * amplitude(rng.uniform(*CONSONANT_DECIBELS)) / hiss.std()
            audio[onset - length : onset] += hiss

"""A synthetic singer: glottal pulses and breath, through a vocal tract that glides between vowels."""

import numpy as np

from mgpvol.backbone.spectra import hann

# The first five formants of a, e, i, o, u and a hum, in Hz, for a tract of middling length.
VOWELS = np.array(
    [
        [780, 1250, 2700, 3600, 4600],
        [500, 1950, 2650, 3600, 4600],
        [300, 2300, 3000, 3700, 4600],
        [480, 850, 2650, 3500, 4500],
        [330, 900, 2400, 3400, 4400],
        [250, 1400, 2400, 3400, 4500],
    ]
)
BANDWIDTHS = np.array([90, 110, 170, 250, 320])
FRAME_SECONDS = 0.016  # Between changes of the formants: too short to be heard as steps.
HIGHEST_HARMONIC = 0.48  # As a share of the sample rate.

# Ranges from which each singer is drawn.
MOST_SHIMMER, SHIMMER_HERTZ = 0.08, 120  # The size and the rate of changes in amplitude.
BREATH = (-2.2, -0.7)  # log₁₀ of its amplitude.
TRACT_SCALE, FORMANT_SCALE, BANDWIDTH_SCALE = (0.85, 1.2), (0.9, 1.1), (0.8, 2)
GLOTTAL_HERTZ, TILT = (80, 400), (2.8, 4)  # The source's peak, and log₁₀ of the Hz above which it falls faster.
VOWEL_SECONDS = (0.15, 0.7)
HELD_FRAMES = 5  # Of each vowel, before it glides to the next.
LEVEL_SECONDS = 0.03  # Over which loudness is evened out: longer than any period.


def sing(frequency: np.ndarray, sr: int, rng: np.random.Generator) -> np.ndarray:
    """A voice of steady unit RMS that follows `frequency`, given in positive Hz for every sample.

    Each call draws a new singer from `rng`: tract length, brightness, breathiness and vowels.
    """
    count = len(frequency)
    if count == 0:
        return np.zeros(0, np.float32)
    pulses = pulse_train(frequency, sr)
    shimmer = 1 + rng.uniform(0, MOST_SHIMMER) * wander(count, sr / SHIMMER_HERTZ, rng)
    puffs = 1 + 0.6 * np.cos(_phase(frequency, sr))  # More air passes while the glottis is open.
    breath = rng.standard_normal(count) * puffs * 10 ** rng.uniform(*BREATH)
    # A first difference keeps the breath out of the lowest harmonics, as in a real voice.
    source = pulses * shimmer + np.diff(breath, prepend=0) + 0.3 * breath
    return _level(_vocal_tract(source, sr, rng), round(LEVEL_SECONDS * sr)).astype(np.float32)


def wander(count: int, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """A random line of about unit size that turns every `spacing` samples."""
    knots = rng.standard_normal(int(count / spacing) + 2)
    return np.interp(np.arange(count) / spacing, np.arange(len(knots)), knots)


def pulse_train(frequency: np.ndarray, sr: int) -> np.ndarray:
    """Pulses of steady power with a flat spectrum, that follow `frequency`, given in Hz for every sample.

    It is Σ cos(k·phase) in closed form. The highest harmonic fades in, so that glides do not click.
    """
    phase, harmonics = _phase(frequency, sr), HIGHEST_HARMONIC * sr / frequency
    whole = np.floor(harmonics)
    half = np.clip(phase / 2, 1e-7, np.pi - 1e-7)  # The quotient is 0/0 at each pulse.
    full = np.sin((2 * whole + 1) * half) / (2 * np.sin(half)) - 0.5
    fading = (harmonics - whole) * np.cos((whole + 1) * phase)
    return (full + fading) * np.sqrt(frequency / sr)


def _phase(frequency: np.ndarray, sr: int) -> np.ndarray:
    return 2 * np.pi * (np.cumsum(np.asarray(frequency, float) / sr) % 1)


def _vocal_tract(source: np.ndarray, sr: int, rng: np.random.Generator) -> np.ndarray:
    """Filter by overlap-add, each frame with its own formants."""
    hop = round(FRAME_SECONDS * sr)
    count = len(source) // hop + 2
    padded = np.pad(source, (hop, count * hop - len(source)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * hop)[::hop] * hann(2 * hop)
    response = _response(count, np.fft.rfftfreq(4 * hop, 1 / sr).astype(np.float32), rng)
    filtered = np.fft.irfft(np.fft.rfft(frames.astype(np.float32), 4 * hop) * response).reshape(count, 4, hop)
    voice = np.zeros((count + 3, hop))
    for quarter in range(4):
        voice[quarter : quarter + count] += filtered[:, quarter]
    return voice.ravel()[hop : hop + len(source)]


def _response(count: int, hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The (frames, frequencies) response of glottis, tract and lips."""
    most_vowels = count // int(VOWEL_SECONDS[0] / FRAME_SECONDS) + 2
    changes = np.cumsum(rng.uniform(*VOWEL_SECONDS, most_vowels)) / FRAME_SECONDS
    vowels = VOWELS[rng.integers(len(VOWELS), size=len(changes))] * rng.uniform(*TRACT_SCALE)
    vowels *= rng.uniform(*FORMANT_SCALE, vowels.shape)
    corners = np.c_[changes, changes + HELD_FRAMES].ravel()  # The frames at which each vowel is reached and left.
    glottis = 1j * hertz / rng.uniform(*GLOTTAL_HERTZ)
    response = glottis / (1 + glottis) ** 2 / (1 + 1j * hertz / 10 ** rng.uniform(*TILT))
    for targets, bandwidth in zip(vowels.T, BANDWIDTHS * rng.uniform(*BANDWIDTH_SCALE), strict=True):
        formant = np.interp(np.arange(count), corners[1:-1], np.repeat(targets, 2)[1:-1]).astype(np.float32)[:, None]
        resonance = formant**2 / (formant**2 - hertz**2 + 1j * float(bandwidth) * hertz)
        response = response * resonance
    return response


def _level(voice: np.ndarray, hop: int) -> np.ndarray:
    """Divide by the local RMS, so that a harmonic passing through a formant does not swell."""
    starts = np.arange(0, len(voice), hop)
    energy, length = np.add.reduceat(voice**2, starts), np.diff(starts, append=len(voice))
    energy, length = (np.convolve(values, [1, 2, 1])[1:-1] for values in (energy, length))
    return voice / np.interp(np.arange(len(voice)), starts + hop / 2, np.sqrt(energy / length) + 1e-12)

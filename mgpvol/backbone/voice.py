"""A synthetic singer: glottal pulses and breath, through a vocal tract that glides between vowels."""

import numpy as np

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
FRAME_SECONDS = 0.016


def sing(frequency: np.ndarray, sr: int, rng: np.random.Generator) -> np.ndarray:
    """A voice of steady unit RMS that follows `frequency`, given in positive Hz for every sample.

    Each call draws a new singer from `rng`: tract length, brightness, breathiness and vowels.
    """
    count = len(frequency)
    if count == 0:
        return np.zeros(0, np.float32)
    phase = 2 * np.pi * (np.cumsum(np.asarray(frequency, float) / sr) % 1)
    pulses = _pulse_train(phase, 0.48 * sr / frequency) * np.sqrt(frequency / sr)
    shimmer = 1 + rng.uniform(0, 0.08) * wander(count, sr / 120, rng)
    breath = rng.standard_normal(count) * (1 + 0.6 * np.cos(phase)) * 10 ** rng.uniform(-2.2, -0.7)
    # A first difference keeps the breath out of the lowest harmonics, as in a real voice.
    source = pulses * shimmer + np.diff(breath, prepend=0) + 0.3 * breath
    return _level(_vocal_tract(source, sr, rng), round(0.03 * sr)).astype(np.float32)


def wander(count: int, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """A random line of about unit size that turns every `spacing` samples."""
    knots = rng.standard_normal(int(count / spacing) + 2)
    return np.interp(np.arange(count) / spacing, np.arange(len(knots)), knots)


def _pulse_train(phase: np.ndarray, harmonics: np.ndarray) -> np.ndarray:
    """Σ cos(k·phase) for k up to `harmonics`, in closed form. The last one fades in, so that glides do not click."""
    whole = np.floor(harmonics)
    half = np.clip(phase / 2, 1e-7, np.pi - 1e-7)
    return np.sin((2 * whole + 1) * half) / (2 * np.sin(half)) - 0.5 + (harmonics - whole) * np.cos((whole + 1) * phase)


def _vocal_tract(source: np.ndarray, sr: int, rng: np.random.Generator) -> np.ndarray:
    """Filter by overlap-add, each frame with its own formants."""
    hop = round(FRAME_SECONDS * sr)
    count = len(source) // hop + 2
    padded = np.pad(source, (hop, count * hop - len(source)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * hop)[::hop] * np.hanning(2 * hop + 1)[:-1]
    response = _response(count, np.fft.rfftfreq(4 * hop, 1 / sr).astype(np.float32), rng)
    filtered = np.fft.irfft(np.fft.rfft(frames.astype(np.float32), 4 * hop) * response).reshape(count, 4, hop)
    voice = np.zeros((count + 3, hop))
    for quarter in range(4):
        voice[quarter : quarter + count] += filtered[:, quarter]
    return voice.ravel()[hop : hop + len(source)]


def _response(count: int, hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The (frames, frequencies) response of glottis, tract and lips."""
    changes = np.cumsum(rng.uniform(0.15, 0.7, count // 9 + 2)) / FRAME_SECONDS
    vowels = VOWELS[rng.integers(len(VOWELS), size=len(changes))] * rng.uniform(0.85, 1.2)
    vowels *= rng.uniform(0.9, 1.1, vowels.shape)
    held = np.c_[changes, changes + 5].ravel()
    glottis = rng.uniform(80, 400)
    response = 1j * hertz / glottis / (1 + 1j * hertz / glottis) ** 2 / (1 + 1j * hertz / 10 ** rng.uniform(2.8, 4))
    for targets, bandwidth in zip(vowels.T, BANDWIDTHS * rng.uniform(0.8, 2), strict=True):
        formant = np.interp(np.arange(count), held[1:-1], np.repeat(targets, 2)[1:-1]).astype(np.float32)[:, None]
        response = response * (formant**2 / (formant**2 - hertz**2 + 1j * float(bandwidth) * hertz))
    return response


def _level(voice: np.ndarray, hop: int) -> np.ndarray:
    """Divide by the local RMS, so that a harmonic passing through a formant does not swell."""
    starts = np.arange(0, len(voice), hop)
    energy, length = np.add.reduceat(voice**2, starts), np.diff(starts, append=len(voice))
    energy, length = (np.convolve(values, [1, 2, 1])[1:-1] for values in (energy, length))
    return voice / np.interp(np.arange(len(voice)), starts + hop / 2, np.sqrt(energy / length) + 1e-12)

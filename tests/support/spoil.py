"""What happens to recordings, done on purpose to mono samples at 16 kHz. Levels are in dB from the samples' RMS."""

import numpy as np
from scipy.signal import butter, fftconvolve, lfilter

RATE = 16_000


def gain(db):
    return 10 ** (db / 20)


def smoothed(values, seconds):
    window = np.hanning(round(seconds * RATE) + 2)
    return fftconvolve(values, window / window.sum(), "same")


def envelope_db(samples, seconds=0.025):
    return 10 * np.log10(np.maximum(smoothed(samples**2, seconds) / samples.var(), 1e-12))


def mixed(samples, other, db):
    return samples + np.resize(other, len(samples)) * gain(db) * samples.std() / other.std()


def chords(length, lowest=40):
    """Plucked triads over a bass note, which change every half second."""
    times, beat = np.arange(length) / RATE, RATE // 2
    roots = np.random.default_rng(0).integers(lowest, lowest + 10, length // beat + 1).repeat(beat)[:length]
    hertz = 440 * 2 ** ((roots[:, None] + [0, 12, 16, 19, 24] - 69) / 12)
    partials = [np.sin(2 * np.pi * k * hertz * times[:, None]).sum(axis=1) / k for k in (1, 2, 3)]
    return sum(partials) * np.exp(-2 * (times % 0.5))


def noisy(samples, db):
    """Hiss and rumble, as a phone hears a room."""
    white = np.random.default_rng(0).normal(size=len(samples))
    return mixed(samples, lfilter([1], [1, -0.9], white), db)


def compressed(samples, threshold_db, ratio, release=0.0):
    """The gain falls at once, and recovers by 10 dB in `release` seconds."""
    over = np.maximum(envelope_db(samples) - threshold_db, 0)
    if release:
        recovered = 10 * np.arange(len(over)) / RATE / release
        over = np.maximum.accumulate(over + recovered) - recovered
    return samples * gain(-over * (1 - 1 / ratio))


def gated(samples, threshold_db, fade=0.0, range_db=-np.inf):
    is_open = 1.0 * (envelope_db(samples) > threshold_db)
    return samples * np.maximum(smoothed(is_open, fade).round(9) if fade else is_open, gain(range_db))


def reverberant(samples, seconds, wet_db):
    """A room whose echo takes `seconds` to fall by 60 dB, and loses its treble."""
    length = round(seconds * RATE)
    room = np.random.default_rng(0).normal(size=length) * gain(np.linspace(0, -60, length))
    room = lfilter(*butter(1, 4000, fs=RATE), room)
    return mixed(samples, fftconvolve(samples, room)[: len(samples)], wet_db)


def dropped(samples, starts, seconds):
    samples = samples.copy()
    for start in starts:
        samples[round(start * RATE) : round((start + seconds) * RATE)] = 0
    return samples

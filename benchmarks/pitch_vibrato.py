"""The error in a vibrato's extent, beside Praat's, from 100 to 1,000 Hz, 4 to 8 Hz and 50 to 150 cents.

A voice's gliding formants shift the phase of its harmonics, so the sound's own vibrato is not quite the one asked for.
The last columns show by how much, from the phase of its fundamental.
"""

import argparse
from itertools import product

import numpy as np
import parselmouth
from scipy.signal import fftconvolve

import spice
from mgpvol.backbone.voice import sing
from spice.units import RATE

CENTRES, RATES, EXTENTS = (100, 150, 220, 330, 470, 700, 1000), (4, 6, 8), (50, 100, 150)
SECONDS, MIDDLE = 3, (0.5, 2.5)
VOICES = 8  # Drawn for each vibrato.


def harmonics(frequency: np.ndarray, count: int) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(frequency) / RATE
    return sum(np.sin(k * phase) / k for k in range(1, count + 1) if k * frequency.max() < RATE / 2)


SOUNDS = {
    "Sine": lambda frequency, rng: harmonics(frequency, 1),
    "Six harmonics": lambda frequency, rng: harmonics(frequency, 6),
    "Sawtooth": lambda frequency, rng: harmonics(frequency, 80),
    "Synthetic voices": lambda frequency, rng: sing(frequency, RATE, rng),
}


def ours(audio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    track = spice.estimate(audio, RATE)
    return track.times, track.frequency


def praat(audio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pitch = parselmouth.Sound(audio.astype(float), RATE).to_pitch(0.01, pitch_floor=75, pitch_ceiling=1200)
    return pitch.xs(), pitch.selected_array["frequency"]


def fundamental(audio: np.ndarray, frequency: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first harmonic's own frequency, by demodulation at the one that was asked for."""
    baseband = audio * np.exp(-2j * np.pi * np.cumsum(frequency) / RATE)
    drift = np.unwrap(np.angle(fftconvolve(baseband, np.blackman(RATE // 25), "same")))
    return np.arange(len(audio)) / RATE, frequency + np.gradient(drift) * RATE / (2 * np.pi)


def extent_of(times: np.ndarray, hertz: np.ndarray, centre: float, rate: float) -> float:
    """Cents, by least squares on the frames that are not grossly wrong; NaN if most are."""
    cents = 1200 * np.log2(np.maximum(hertz, 1) / centre)
    used = (times > MIDDLE[0]) & (times < MIDDLE[1]) & (np.abs(cents) < 300)
    if used.sum() < len(times) / 3:
        return np.nan
    phase = 2 * np.pi * rate * times[used]
    terms = np.c_[np.sin(phase), np.cos(phase), np.ones(len(phase))]
    return float(np.hypot(*np.linalg.lstsq(terms, cents[used])[0][:2]))


def summary(errors: np.ndarray) -> str:
    found = errors[~np.isnan(errors)]
    return f"{found.mean():+.1f} | {max(found, key=abs):+.1f} | {np.sum(np.abs(found) <= 2)}"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rng, time = np.random.default_rng(0), np.arange(SECONDS * RATE) / RATE
    columns = [f"{name}, mean | Worst | Within 2%" for name in ("spice", "Praat", "Fundamental")]
    print(f"| Sound | Vibratos | {' | '.join(columns)} |\n" + "|---" * 11 + "|")
    for name, sound in SOUNDS.items():
        errors = []
        for _, centre, rate, extent in product(range(VOICES if "voice" in name else 1), CENTRES, RATES, EXTENTS):
            frequency = centre * 2 ** (extent / 1200 * np.sin(2 * np.pi * rate * time))
            audio = sound(frequency, rng)
            tracks = ours(audio), praat(audio), fundamental(audio, frequency)
            errors.append([100 * extent_of(*track, centre, rate) / extent - 100 for track in tracks])
        print(f"| {name} | {len(errors)} | {' | '.join(map(summary, np.transpose(errors)))} |")


if __name__ == "__main__":
    main()

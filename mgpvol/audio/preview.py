"""A synthetic voice that sings a score's vowels and rough consonants along given curves, for listening to them.

Each frame has one period of the wave as a table, so the pitch and the level are exactly those that were asked for.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import HOP, Frames, frame_bounds
from mgpvol.backbone.decibels import amplitude
from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.voice import BANDWIDTHS, VOWELS
from mgpvol.score.expression import Expression, bridged, faded, nearest_note
from mgpvol.score.lyrics import CONSONANTS, sound_classes
from mgpvol.score.notes import Score

RATE = 24_000
SAMPLES_IN_FRAME = round(RATE * HOP)
LEVEL_DB = -20.0  # The RMS at the song's median volume, re full scale, which leaves room for its peaks.
BREATH_DB = -42.0  # Below the voice.
SILENT_DB = -120.0
TABLE_SIZE, MOST_HARMONICS = 512, 96  # Enough for the formants of a bass, and few enough to interpolate cleanly.
HIGHEST_HERTZ, TILT_HERTZ = 7000, 2500  # Where the harmonics end, and above which they fall faster, as in a soft voice.
HISS_HERTZ = 4000  # The corner below which noise is cut.
HUM = len(VOWELS) - 1
# A tract is shorter in those who sing higher: its formants are scaled by this much at these median pitches.
TRACT_SCALES = ((48, 69), (0.92, 1.14))
FORMANT_OVER_PITCH = 1.15  # Singers open the jaw on high notes, which keeps the first formant above the pitch.

# Frames.
TAIL = 20  # Of silence after the last note.
BLOCK = 200  # Sung at once, which stays in the processor's cache.
LEVEL_SMOOTHING, FORMANT_SMOOTHING, PLAIN_GLIDE = 1.0, 2.0, 1.5  # Standard deviations.
MOST_OF_A_NOTE = 0.35  # The share of the time since the last onset that a consonant may take.


class _Consonant(NamedTuple):
    """It takes so many `frames` before its note, in which voice and hiss are this many dB from the vowel."""

    frames: int
    voice_db: float
    hiss_db: float = SILENT_DB
    hums: bool = False


_SOUNDS = {
    "none": _Consonant(0, 0),
    "nasal": _Consonant(7, -4, hums=True),
    "liquid": _Consonant(4, -5, hums=True),
    "glide": _Consonant(4, -2, hums=True),
    "voiced stop": _Consonant(5, -14, hums=True),
    "voiced fricative": _Consonant(6, -10, -24, hums=True),
    "sibilant": _Consonant(9, SILENT_DB, -16),
    "weak fricative": _Consonant(6, -20, -28),
    "voiceless stop": _Consonant(6, SILENT_DB, -36),
    "voiceless affricate": _Consonant(7, SILENT_DB, -19),
}
_REPEATED_NOTE = _Consonant(3, -8)  # Without a consonant, nothing else would part two notes of one pitch.
_THROUGH_FRAME = np.arange(SAMPLES_IN_FRAME, dtype=np.float32) / SAMPLES_IN_FRAME


def sing_expression(score: Score, expression: Expression) -> Iterator[np.ndarray]:
    """Mono samples at `RATE` from time 0, in blocks of (BLOCK frames, SAMPLES_IN_FRAME), of which the last is shorter.

    Without a pitch it sings the written notes, and without a gain evenly.
    """
    frames = Frames.of(score)
    times = np.arange(frames.number[-1] + 1 + TAIL) * HOP
    if expression.pitch is None:
        pitch = gaussian_filter1d(score.pitch[nearest_note(score, times)], PLAIN_GLIDE)
    else:
        pitch = bridged(times, expression.times, expression.pitch)
    level = amplitude(LEVEL_DB + (0 if expression.gain_db is None else expression.gain_at(times)))
    vowel, voice_db, hiss_db = _articulation(score, frames, times)
    voice, hiss = (level * gaussian_filter1d(amplitude(db), LEVEL_SMOOTHING) for db in (voice_db, hiss_db))
    formants = gaussian_filter1d(VOWELS[vowel].astype(float), FORMANT_SMOOTHING, axis=0)
    formants *= np.interp(np.median(score.pitch), *TRACT_SCALES)
    return _sound(to_hertz(pitch), formants, voice, hiss + voice * amplitude(BREATH_DB))


def sing_together(
    voices: Sequence[tuple[Score, Expression]], is_wanted: Callable[[np.ndarray], np.ndarray]
) -> Iterator[np.ndarray]:
    """The sum of the voices' blocks, with only the frames whose times are wanted. Each stretch fades in and out."""
    times = np.arange(max(frame_bounds(score)[1][-1] for score, _ in voices) + TAIL + BLOCK) * HOP
    wanted = is_wanted(times)
    fade = faded(times, wanted & np.append(wanted.all(), wanted[:-1]))
    blocks = zip_longest(*(sing_expression(*voice) for voice in voices), fillvalue=np.zeros((0, SAMPLES_IN_FRAME)))
    for first, parts in zip(range(0, np.flatnonzero(wanted).max(initial=0) + 1, BLOCK), blocks, strict=False):
        mix = np.zeros((max(map(len, parts)), SAMPLES_IN_FRAME), np.float32)
        for part in parts:
            mix[: len(part)] += part
        yield (mix * _between_frames(fade[first : first + len(mix) + 1]))[wanted[first : first + len(mix)]]


def _articulation(score: Score, frames: Frames, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each frame: the vowel's row in `VOWELS`, and the levels of voice and hiss in dB."""
    sounds, (first, stop) = sound_classes(score), frame_bounds(score)
    vowel = np.maximum(sounds.vowel, 0)[nearest_note(score, times)]  # What is unknown is sung on a.
    voice_db, hiss_db = np.full((2, len(times)), SILENT_DB)
    voice_db[frames.number] = 0
    for note, since_last in enumerate(np.diff(first, prepend=0)):
        consonant = _SOUNDS[CONSONANTS[max(sounds.consonant[note], 0)]]
        repeats = note > 0 and stop[note - 1] == first[note] and score.pitch[note - 1] == score.pitch[note]
        if repeats and not consonant.frames and sounds.continues[note] != 1:
            consonant = _REPEATED_NOTE
        before = slice(first[note] - min(consonant.frames, int(MOST_OF_A_NOTE * since_last)), first[note])
        voice_db[before], hiss_db[before] = consonant.voice_db, consonant.hiss_db
        if consonant.hums:
            vowel[before] = HUM
    voice_db[0] = SILENT_DB  # A song that starts at once still fades in.
    return vowel, voice_db, hiss_db


def _sound(hertz: np.ndarray, formants: np.ndarray, voice: np.ndarray, hiss: np.ndarray) -> Iterator[np.ndarray]:
    """The samples between the frames, on each of which the RMS of the `voice` and of the `hiss` is given."""
    noise, cycles = _noise(BLOCK * SAMPLES_IN_FRAME).reshape(BLOCK, -1), 0.0
    for start in range(0, len(hertz) - 1, BLOCK):
        block = slice(start, start + BLOCK + 1)  # With the frame that the last one fades into.
        periods = _periods(hertz[block], formants[block]) * voice[block, None].astype(np.float32)
        phase = cycles + np.cumsum(_between_frames(hertz[block] / RATE), dtype=float)
        wave, cycles = _played(periods, (phase - np.floor(phase)).reshape(-1, SAMPLES_IN_FRAME)), phase[-1] % 1
        yield wave + noise[: len(wave)] * _between_frames(hiss[block])


def _periods(hertz: np.ndarray, formants: np.ndarray) -> np.ndarray:
    """(frames, TABLE_SIZE): one period of unit RMS, of glottal pulses through a cascade of formants."""
    number = np.arange(1, min(MOST_HARMONICS, int(HIGHEST_HERTZ / hertz.min()) + 1) + 1)
    harmonics = hertz[:, None] * number
    power = ((harmonics < HIGHEST_HERTZ) | (number == 1)) / number**2 / (1 + (harmonics / TILT_HERTZ) ** 2)
    centres = [np.maximum(formants[:, 0], FORMANT_OVER_PITCH * hertz), *formants.T[1:]]
    for centre, bandwidth in zip(centres, BANDWIDTHS, strict=True):
        squared = centre[:, None] ** 2
        power = power * squared**2 / ((squared - harmonics**2) ** 2 + (bandwidth * harmonics) ** 2)
    spectrum = np.zeros((len(hertz), TABLE_SIZE // 2 + 1), np.complex64)
    # Harmonics that all peak together would buzz. These phases spread the pulse, and are the same in every frame.
    phases = np.exp(-1j * np.pi * number**2 / (MOST_HARMONICS / 2))
    spectrum[:, number] = np.sqrt(power / power.sum(axis=1, keepdims=True) / 2) * phases
    return np.fft.irfft(spectrum, norm="forward")


def _played(periods: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Each frame's period, fading into the next one's, at a (frames − 1, samples) `phase` from 0 to 1."""
    place = phase * TABLE_SIZE
    whole = place.astype(np.int64)
    part = (place - whole).astype(np.float32)
    whole += TABLE_SIZE * np.arange(len(phase))[:, None]
    values, slopes = periods.ravel(), (np.roll(periods, -1, axis=1) - periods).ravel()
    own, following = (values[first:].take(whole) + part * slopes[first:].take(whole) for first in (0, TABLE_SIZE))
    return own + (following - own) * _THROUGH_FRAME


def _between_frames(values: np.ndarray) -> np.ndarray:
    """(frames − 1, samples): a straight line from each value to the next."""
    values = values.astype(np.float32)[:, None]
    return values[:-1] + np.diff(values, axis=0) * _THROUGH_FRAME


def _noise(count: int) -> np.ndarray:
    """High noise of unit RMS, whose end leads into its start."""
    ratio = np.fft.rfftfreq(count, 1 / RATE) / HISS_HERTZ
    white = np.fft.rfft(np.random.default_rng(0).standard_normal(count))
    noise = np.fft.irfft(white * ratio**3 / (1 + ratio**4), count)
    return (noise / noise.std()).astype(np.float32)

"""Sharpening a rough contour to the instantaneous pitch, by the waveform's autocorrelation.

The window is short, but for sung notes at their rough edges or in company. Speech is first whitened, and each of its
windows is warped in time until its glide is level.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mgpvol.backbone.pitch import to_hertz, to_pitch
from spice.harmonic.autocorrelation import autocorrelation, averaging_variance, best_peak
from spice.harmonic.contour import Contour
from spice.harmonic.spectrum import HOP
from spice.harmonic.whitening import whitened
from spice.units import RATE, excerpt

HOPELESS = 0.001  # Frames of less confidence are not worth the work.
STEADINESS = (0.8, 0.93)  # The network is surer than this inside a clear note, vibrato or not.
WINDOW = (960, 512)  # Samples at the ends of that range: 60 ms steadies an edge, and 32 ms follows a syllable.
FEWEST_PERIODS = 3.6  # In a window. With fewer, harmonics leak into each other and displace the peak.
SIZES = (1024, 2048)  # Of the transform. Only pitches below about 70 Hz need the second.

SHORTEST_SPAN = 80  # Samples. As many periods as fit in this are timed together, since one short period is coarse.
SEARCH = 0.3  # Periods either side of the expected lag: four to six semitones.
DEEPEST_DROP = 2.3  # Periods to which speech is searched, as a creak falls an octave faster than the network follows.


class Measurement(NamedTuple):
    """(moments,) MIDI pitch, and how nearly the waveform repeats at it: about 1 if exactly, 0 if no peak was found."""

    pitch: np.ndarray
    clarity: np.ndarray


def refine(audio: np.ndarray, places: np.ndarray, contour: Contour) -> Measurement:
    """Measure the audio's pitch near the `contour`, at sorted `places`: fractional frame numbers."""
    period = RATE / to_hertz(contour.pitch_at(places))
    spoken = contour.between(contour.spoken, places) > 0.5
    steady = np.interp(contour.steadiness_at(places), STEADINESS, (0, 1))
    # Long only where song is not clear, and a short window would follow a consonant or the backing.
    length = np.maximum(np.interp(np.maximum(spoken, steady), (0, 1), WINDOW), FEWEST_PERIODS * period)
    # The transform is circular, so it must hold one period more. Only the faint tails of long windows wrap round.
    sizes = np.where((FEWEST_PERIODS + 1) * period <= SIZES[0], *SIZES)
    hopeful = contour.between(contour.confidence, places) > HOPELESS

    periods = np.maximum(SHORTEST_SPAN // period, 1)
    lag, clarity = periods * period, np.zeros(len(places))
    shortest = lag - SEARCH * period
    longest = np.maximum(lag + SEARCH * period, spoken * np.minimum(DEEPEST_DROP * period, length / 2))
    centres = np.rint(places * HOP).astype(int)
    for is_speech in (False, True):
        if len(kind := np.flatnonzero(hopeful & (spoken == is_speech))) == 0:
            continue
        start, stop = centres[kind[0]] - SIZES[-1], centres[kind[-1]] + SIZES[-1]
        sound = (whitened if is_speech else excerpt)(audio, start, stop - start)
        slopes = contour.slope_at(places) if is_speech else None
        for size in SIZES:
            if len(rows := kind[sizes[kind] == size]):
                frames = _frames(sound, centres[rows] - start, size, None if slopes is None else slopes[rows])
                likeness = autocorrelation(frames, length[rows], int(longest[rows].max()) + 1)
                lag[rows], clarity[rows] = best_peak(likeness, lag[rows], period[rows], shortest[rows], longest[rows])

    flattening = contour.flattening_at(places, averaging_variance(length, lag))
    return Measurement(to_pitch(RATE * periods / lag) - flattening * (clarity > 0), clarity)


def _frames(audio: np.ndarray, centres: np.ndarray, size: int, slopes: np.ndarray | None) -> np.ndarray:
    """(len(centres), size) samples, read at a pace that undoes any glides of `slopes` semitones a sample."""
    if slopes is None:
        return sliding_window_view(audio, size)[centres - size // 2]
    offsets = np.arange(size, dtype=np.float32) - size // 2
    chirps = (slopes * np.log(2) / 12).astype(np.float32)[:, None]
    warped = np.rint(offsets - chirps * (offsets**2 / 2)).astype(int)
    return audio.take(centres[:, None] + warped)

"""Measuring the pitch near a rough contour, by the waveform's autocorrelation.

The window is short, but for sung notes at their rough edges or in company. A clear note is first brightened, and a
doubtful one dulled. Speech is whitened, and each of its windows is warped in time until its glide is level.
"""

from typing import NamedTuple

import numpy as np

from mgpvol.backbone.pitch import to_hertz, to_pitch
from spice.harmonic.autocorrelation import Search, averaging_variance, best_lag
from spice.harmonic.contour import Contour
from spice.harmonic.spectrum import HOP
from spice.harmonic.tilt import brightened, dulled, has_treble
from spice.harmonic.whitening import whitened
from spice.units import RATE, stretches

HOPELESS = (0.001, 0.02)  # Less confident frames of speech and of song are not worth the work.
STEADINESS = (0.8, 0.93)  # The network is surer than this inside a clear note, vibrato or not.
WINDOW = (896, 512)  # Samples at the ends of that range: 56 ms steadies an edge, and 32 ms follows a syllable.
FEWEST_PERIODS = 3.6  # In a window. With fewer, harmonics leak into each other and displace the peak.
SIZES = (1024, 2048)  # Samples that a transform spans. Only pitches below about 70 Hz need the second.

SHORTEST_SPAN = 80  # Samples. As many periods as fit in this are timed together, since one short period is coarse.
SEARCH = 0.3  # Periods either side of the expected lag: four to six semitones.
SETTLED = 0.75  # With less clarity a brightened note's treble is mostly noise, and it is measured again, dulled.

# Periods to which speech is searched, as it can fall faster than the network follows. At two, uneven pulses would win.
DEEPEST_DROP = 1.7
SPOKEN_STEP = 2  # Samples between those that are read of whitened speech, which has no treble.


class Measurement(NamedTuple):
    """What the waveform says. Each is (moments,)."""

    pitch: np.ndarray  # MIDI.
    clarity: np.ndarray  # How nearly it repeats at that pitch: about 1 if exactly, and 0 if no peak was found.
    variance: np.ndarray  # Samples², of the time over which the pitch was averaged.


def refine(audio: np.ndarray, places: np.ndarray, contour: Contour) -> Measurement:
    """Measure the audio's pitch near the `contour`, at sorted `places`: fractional frame numbers."""
    period = RATE / to_hertz(contour.pitch_at(places))
    spoken = contour.spoken_at(places)
    steady = np.interp(contour.steadiness_at(places), STEADINESS, (0, 1))
    # Long only where song is not clear, and a short window would follow a consonant or the backing.
    length = np.maximum(np.interp(np.maximum(spoken, steady), (0, 1), WINDOW), FEWEST_PERIODS * period)
    hopeful = contour.between(contour.confidence, places) > np.where(spoken, *HOPELESS)

    periods = np.maximum(SHORTEST_SPAN // period, 1)
    lag, clarity = periods * period, np.zeros(len(places))
    longest = np.maximum(lag + SEARCH * period, spoken * np.minimum(DEEPEST_DROP * period, length / 2))
    search = Search(length, lag, period, lag - SEARCH * period, longest)
    centres = np.rint(places * HOP).astype(int)
    clear = ~spoken & (steady > 0.5)
    if clear.any():
        clear[clear] = has_treble(audio, centres[clear])
    for chosen, source in (clear, brightened), (~spoken, dulled), (spoken, whitened):
        if len(rows := np.flatnonzero(hopeful & chosen & (clarity < SETTLED))):
            start, stop = centres[rows[0]] - SIZES[-1], centres[rows[-1]] + SIZES[-1]
            sound = source(audio, start, stop - start)
            slopes = contour.slope_at(places[rows]) if source is whitened else None
            lag[rows], clarity[rows] = _measure(sound, centres[rows] - start, search.of(rows), slopes)

    return Measurement(to_pitch(RATE * periods / lag), clarity, averaging_variance(length, lag))


def _measure(
    audio: np.ndarray, centres: np.ndarray, search: Search, slopes: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The best lag and its clarity around each centre. `slopes` are given for speech."""
    # The transform is circular, so it must hold one period more. Only the faint tails of long windows wrap round.
    sizes = np.where((FEWEST_PERIODS + 1) * search.period <= SIZES[0], *SIZES)
    step = 1 if slopes is None else SPOKEN_STEP
    lag, clarity = np.empty((2, len(centres)))
    for size in SIZES:
        if len(rows := np.flatnonzero(sizes == size)):
            if slopes is None:
                frames = stretches(audio, size)[centres[rows] - size // 2]
            else:
                frames = audio.take(centres[rows, None] + _levelling_offsets(slopes[rows], size))
            lag[rows], clarity[rows] = best_lag(frames, search.of(rows, step))
    return step * lag, clarity


def _levelling_offsets(slopes: np.ndarray, size: int) -> np.ndarray:
    """(frames, size / `SPOKEN_STEP`) samples from the centre, at a pace that undoes glides in semitones a sample."""
    offsets = np.arange(-size // 2, size // 2, SPOKEN_STEP, dtype=np.float32)
    chirps = (slopes * np.log(2) / 12).astype(np.float32)[:, None]
    return np.rint(offsets - chirps * (offsets**2 / 2)).astype(int)

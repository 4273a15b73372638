"""Sharpening a rough contour to the instantaneous pitch, by the waveform's autocorrelation.

The window is short, but for sung notes at their rough edges or in company. A clear note is first brightened, and a
doubtful one dulled. Speech is whitened, and each of its windows is warped in time until its glide is level.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mgpvol.backbone.pitch import to_hertz, to_pitch
from spice.harmonic.autocorrelation import Search, averaging_variance, best_lag
from spice.harmonic.contour import Contour
from spice.harmonic.spectrum import HOP
from spice.harmonic.tilt import brightened, dulled, has_treble
from spice.harmonic.whitening import whitened
from spice.units import RATE, nearby

HOPELESS = (0.001, 0.02)  # Less confident frames of speech and of song are not worth the work.
STEADINESS = (0.8, 0.93)  # The network is surer than this inside a clear note, vibrato or not.
WINDOW = (1024, 512)  # Samples at the ends of that range: 64 ms steadies an edge, and 32 ms follows a syllable.
FEWEST_PERIODS = 3.6  # In a window. With fewer, harmonics leak into each other and displace the peak.
SIZES = (1024, 2048)  # Samples that a transform spans. Only pitches below about 70 Hz need the second.

SHORTEST_SPAN = 80  # Samples. As many periods as fit in this are timed together, since one short period is coarse.
SEARCH = 0.3  # Periods either side of the expected lag: four to six semitones.
SETTLED = 0.75  # With less clarity a brightened note's treble is mostly noise, and it is measured again, dulled.

HIGHEST_SPOKEN = 800  # Hz. A restless pitch above this is a whistle's or a bird's.
DEEPEST_DROP = 2.3  # Periods to which speech is searched, as a creak falls an octave faster than the network follows.
SPOKEN_STEP = 2  # Samples between those that are read of whitened speech, which has no treble.

PURE_CLARITY = (0.93, 0.97)  # A waveform that repeats so exactly leaves no doubt of its pitch.
# A lone note is blurred where, within so many frames, it is surely voiced but its pitch is less precise than this.
BLUR_REACH, SURELY_VOICED, BLURRED = 6, 0.9, 0.97


class Measurement(NamedTuple):
    """(moments,) MIDI pitch, and how nearly the waveform repeats at it: about 1 if exactly, 0 if no peak was found."""

    pitch: np.ndarray
    clarity: np.ndarray


def refine(audio: np.ndarray, places: np.ndarray, contour: Contour) -> Measurement:
    """Measure the audio's pitch near the `contour`, at sorted `places`: fractional frame numbers."""
    period = RATE / to_hertz(contour.pitch_at(places))
    spoken = (contour.between(contour.spoken, places) > 0.5) & (period > RATE / HIGHEST_SPOKEN)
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

    flattening = contour.flattening_at(places, averaging_variance(length, lag))
    return Measurement(to_pitch(RATE * periods / lag) - flattening * (clarity > 0), clarity)


def deblurred(audio: np.ndarray, contour: Contour, places: np.ndarray) -> Contour:
    """Measure the frames near `places` that the network hears too vaguely to show their curvature, as in a low sine."""
    if contour.spoken.all():
        return contour
    frames = contour.first + np.arange(len(contour.pitch))
    inside = nearby(contour.voicing * contour.alone, BLUR_REACH).min(1) > SURELY_VOICED
    vague = nearby(contour.confidence, BLUR_REACH).mean(1) < BLURRED
    needed = (frames > places[0] - BLUR_REACH) & (frames < places[-1] + BLUR_REACH)
    # All the frames that were judged together, since a seam between measured and rough ones would pass for a bend.
    blurred = nearby(inside & vague, BLUR_REACH).any(1)
    rows = np.flatnonzero(blurred & needed & ~contour.spoken)
    if len(rows) == 0:
        return contour
    pitch, precision = contour.pitch.copy(), np.full(len(frames), contour.precision)
    pitch[rows], clarity = refine(audio, frames[rows], contour)
    precision[rows] = np.maximum(precision[rows], np.interp(clarity, PURE_CLARITY, (0, 1)))
    return replace(contour, pitch=pitch, precision=precision)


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
                frames = sliding_window_view(audio, size)[centres[rows] - size // 2]
            else:
                frames = audio.take(centres[rows, None] + _levelling_offsets(slopes[rows], size))
            lag[rows], clarity[rows] = best_lag(frames, search.of(rows, step))
    return step * lag, clarity


def _levelling_offsets(slopes: np.ndarray, size: int) -> np.ndarray:
    """(frames, size / `SPOKEN_STEP`) samples from the centre, at a pace that undoes glides in semitones a sample."""
    offsets = np.arange(-size // 2, size // 2, SPOKEN_STEP, dtype=np.float32)
    chirps = (slopes * np.log(2) / 12).astype(np.float32)[:, None]
    return np.rint(offsets - chirps * (offsets**2 / 2)).astype(int)

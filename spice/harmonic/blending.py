"""The pitch at any moment: the network's, moved towards the waveform's as far as that can be trusted.

Speech changes within a frame, so it is measured at each moment. Song is measured once a frame and joined by curves,
which costs the same at any hop.
"""

from dataclasses import replace

import numpy as np

from spice.harmonic.contour import Contour
from spice.harmonic.refinement import Measurement, refine
from spice.harmonic.spectrum import HOP
from spice.units import nearby

CHANCE_CLARITY = 0.2  # Noise reaches this. In company, trust is the clarity above it.
TRUSTED_GAP = 0.8  # Semitones from the network's pitch at which a period in company counts for half of that.
PURE_CLARITY = (0.93, 0.97)  # A waveform that repeats so exactly leaves no doubt of its pitch.
NETWORK_VARIANCE = 60**2  # Samples², of the time over which the network averages the pitch.
CURVE_REACH = 3  # Frames either side of a moment that shape its curve.


def blended(audio: np.ndarray, places: np.ndarray, contour: Contour) -> tuple[np.ndarray, Contour]:
    """The MIDI pitch at sorted `places`, and the contour with what was learned of its sung frames on the way."""
    pitch, spoken = np.empty(len(places)), contour.spoken_at(places)
    if spoken.any():
        pitch[spoken] = _measured(audio, places[spoken], contour).pitch
    if not spoken.all():
        sung = places[~spoken]
        contour = _sharpened(audio, contour, sung[0] - CURVE_REACH, sung[-1] + CURVE_REACH)
        # A straight line between two frames averages the pitch over both.
        part = sung % 1
        pitch[~spoken] = contour.pitch_at(sung) - contour.flattening_at(sung, part * (1 - part) * HOP**2)
    return pitch, contour


def _sharpened(audio: np.ndarray, contour: Contour, start: float, stop: float) -> Contour:
    """The contour with the instantaneous pitch in the frames in or beside song, between these places."""
    frames = contour.first + np.arange(len(contour.pitch))
    rows = np.flatnonzero((frames > start) & (frames < stop) & ~nearby(contour.spoken, CURVE_REACH).all(1))
    pitch, precision = contour.pitch.copy(), np.full(len(frames), contour.precision)
    pitch[rows], clarity, variance = _measured(audio, frames[rows], contour)
    precision[rows] = np.maximum(precision[rows], contour.solo[rows] * np.interp(clarity, PURE_CLARITY, (0, 1)))
    precision[rows] *= 1 - contour.solo[rows] * (clarity == 0)  # A lone sound that does not repeat, such as a rumble.
    flattening = replace(contour, pitch=pitch, precision=precision).flattening_at(frames[rows], variance)
    pitch[rows] -= flattening
    return replace(contour, pitch=pitch, precision=precision)


def _measured(audio: np.ndarray, places: np.ndarray, contour: Contour) -> Measurement:
    """The weighted mean of the contour's pitch and the waveform's."""
    rough = contour.pitch_at(places)
    sharp, clarity, variance = refine(audio, places, contour)
    in_company = np.clip(clarity - CHANCE_CLARITY, 0, 1) / (1 + np.square((sharp - rough) / TRUSTED_GAP) ** 2)
    trust = np.maximum(contour.between(contour.undisturbed, places), in_company) * (clarity > 0)
    variance = trust * variance + (1 - trust) * NETWORK_VARIANCE
    return Measurement(rough + trust * (sharp - rough), clarity, variance)

"""A rough pitch every `HOP` samples, and what can be read from its shape."""

from dataclasses import dataclass

import numpy as np

from spice.harmonic.spectrum import HOP
from spice.units import nearby

LEAP = 2.5  # Semitones between two frames beyond which the pitch jumped and did not glide.
SHARPEST_BEND = 2.0  # Semitones per frame². The deepest and fastest vibrato reaches 1.5; more is a corner.
# Second differences at 20 ms, joined by straight lines, miss a tenth of the curvature of a vibrato at 6 Hz.
BEND_SHORTFALL = 1.1
STEADY_REACH = 2  # Frames either side: beyond the longest window's.

BRISK_STEP = 0.3  # Semitones a frame from which the pitch counts as moving.
SYLLABLE, PHRASE = 8, 75  # Frames either side.
CONTOUR_FRAMES = SYLLABLE + PHRASE  # No result depends on a frame further away.
BREAK_EXPONENT = 4  # Makes one unvoiced frame in a syllable count as a good part of a break.


@dataclass(frozen=True)
class Contour:
    """(frames,) MIDI `pitch` and its `confidence`, from 0 to 1, in the frames from number `first` on.

    Frame i is centred on sample `i * HOP`. The methods take places, which are fractional frame numbers.
    """

    pitch: np.ndarray
    confidence: np.ndarray
    first: int = 0
    alone: np.ndarray | float = 1.0  # From 0 in noise or backing to 1 without.

    def between(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Any (frames,) `values`, joined by straight lines."""
        return np.interp(places - self.first, np.arange(len(self.pitch)), values)

    def pitch_at(self, places: np.ndarray) -> np.ndarray:
        """The pitch between frames: a glide, or across a leap that of the nearer and surer frame."""
        before, part = places.astype(int) - self.first, places % 1
        after = np.minimum(before + 1, len(self.pitch) - 1)
        step = self.pitch[after] - self.pitch[before]
        later_wins = part * self.confidence[after] > (1 - part) * self.confidence[before]
        return self.pitch[before] + step * np.where(np.abs(step) < LEAP, part, later_wins)

    def curvature_at(self, places: np.ndarray) -> np.ndarray:
        """The second derivative in semitones per sample², or 0 at a corner."""
        bend = np.zeros(len(self.pitch))
        bend[1:-1] = np.diff(self.pitch, 2)
        bend[np.abs(bend) > SHARPEST_BEND] = 0
        return BEND_SHORTFALL * self.between(bend, places) / HOP**2

    def steadiness_at(self, places: np.ndarray) -> np.ndarray:
        """The least confidence nearby: about 1 inside a clear note, and 0 near its ends or in company."""
        return self.between(nearby(self.confidence * self.alone, STEADY_REACH).min(1), places)

    def restlessness_at(self, places: np.ndarray) -> np.ndarray:
        """From 0 on a held note to 2 where the pitch keeps moving and breaking off, as in speech, over a phrase."""
        moving = np.minimum(np.abs(np.gradient(self.pitch)) / BRISK_STEP, 1)
        broken = 1 - _running_mean(self.confidence, SYLLABLE) ** BREAK_EXPONENT
        weighted = _running_mean((moving + broken) * self.confidence, PHRASE)
        return self.between(weighted / (_running_mean(self.confidence, PHRASE) + 1e-9), places)


def _running_mean(values: np.ndarray, reach: int) -> np.ndarray:
    """The mean within `reach` frames of each, of those that exist: the end of the audio is not a break in the voice."""
    box = np.ones(2 * reach + 1)
    sums, counts = (np.convolve(terms, box)[reach:-reach] for terms in (values, np.ones(len(values))))
    return sums / counts

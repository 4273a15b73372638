"""A rough pitch every `HOP` samples, and what can be read from its shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spice.harmonic.spectrum import HOP
from spice.units import nearby

LEAP = 2.5  # Semitones between two frames beyond which the pitch jumped and did not glide.
SHARPEST_BEND = 2.0  # Semitones per frame². The deepest and fastest vibrato reaches 1.5; more is a corner.
# Second differences at 20 ms, joined by straight lines, miss a seventh of the curvature of a fast vibrato.
BEND_SHORTFALL = 1.17
DOUBTFUL = 0.5  # A less confident frame's error would pass for curvature.
MOST_FLATTENING = 0.25  # Semitones. Enough for a vibrato of ±150 cents at 8 Hz.
STEADY_REACH = 2  # Frames either side: beyond the longest window's.
SOLO = (0.6, 0.95)  # Chances of being alone, from where the waveform is not trusted to where it is in full.
SOLO_SPEAKER = (0.05, 0.3)  # The same in speech, where the network's own pitch is rougher.

HOLD, SYLLABLE, PHRASE = 4, 14, 69  # Frames either side.
HOLD_SEMITONES = 0.7  # A sung note strays less than this within a hold.
CONTOUR_FRAMES = SYLLABLE + PHRASE  # No result depends on a frame further away.
BREAK_EXPONENT = 4  # Makes one unvoiced frame in a syllable count as a good part of a break.
BREAK_WEIGHT, SUNG = 0.32, 0.42  # The line that best parts speech from song. It misplaces 5% of either.
COMPANY_ALLOWANCE = 0.12  # Noise and backing make a song's notes seem this much less held.
FEWEST_BREAKS = 0.2  # With fewer, a pitch that keeps moving is a vibrato.
HIGHEST_SPOKEN = 79  # 800 Hz. A restless pitch above this is a whistle's or a bird's.


@dataclass(frozen=True)
class Contour:
    """(frames,) MIDI `pitch` and the chance of `voicing`, in the frames from number `first` on.

    Frame i is centred on sample `i * HOP`. The methods take places, which are fractional frame numbers.
    """

    pitch: np.ndarray
    voicing: np.ndarray
    first: int = 0
    precision: np.ndarray | float = 1.0  # The chance that a voiced frame's pitch is within 50 cents.
    alone: np.ndarray | float = 1.0  # The chance that the lead stands clear of noise and backing.

    @cached_property
    def confidence(self) -> np.ndarray:
        """The chance that each frame is voiced and right."""
        return self.voicing * self.precision

    @cached_property
    def solo(self) -> np.ndarray:
        """From 0 in noise or backing to 1 without."""
        return np.interp(np.full(len(self.pitch), self.alone), SOLO, (0, 1))

    @cached_property
    def undisturbed(self) -> np.ndarray:
        """From 0 where other sounds displace the waveform's period to 1 where it is truer than this pitch."""
        return np.where(self.spoken, np.interp(self.alone, SOLO_SPEAKER, (0, 1)), self.solo)

    @cached_property
    def spoken(self) -> np.ndarray:
        """Whether, over the phrase around each frame, the pitch is seldom held and often broken off, as in speech."""
        nearness = np.exp(-0.5 * np.square((nearby(self.pitch, HOLD) - self.pitch[:, None]) / HOLD_SEMITONES))
        held = (nearness * nearby(self.voicing, HOLD)).mean(1) + COMPANY_ALLOWANCE * (1 - self.solo) ** 3
        broken = 1 - _running_mean(self.voicing, SYLLABLE) ** BREAK_EXPONENT
        voiced, *totals = _running_mean(self.voicing * np.array([np.ones(len(held)), held, broken]), PHRASE)
        holds, breaks = totals / (voiced + 1e-9)
        whistled = (self.pitch > HIGHEST_SPOKEN) & (self.voicing > DOUBTFUL)
        return (holds - BREAK_WEIGHT * breaks < SUNG) & (breaks > FEWEST_BREAKS) & ~whistled

    @cached_property
    def curvature(self) -> np.ndarray:
        """The second derivative in semitones per sample², or 0 at a corner or beside a doubtful frame."""
        before, here, after = nearby(self.pitch, 1).T
        bend = before - 2 * here + after
        smooth = (np.abs(bend) < SHARPEST_BEND) & (nearby(self.confidence, 1).min(1) > DOUBTFUL)
        return BEND_SHORTFALL * smooth * bend / HOP**2

    def between(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Any (frames,) `values`, joined by straight lines."""
        return np.interp(places - self.first, np.arange(len(self.pitch)), values)

    def pitch_at(self, places: np.ndarray) -> np.ndarray:
        """The pitch between frames: a glide that leans to the surer, or across a leap that of the nearer and surer."""
        whole, part = places.astype(int) - self.first, places % 1
        before, after = np.minimum(whole, len(self.pitch) - 1), np.minimum(whole + 1, len(self.pitch) - 1)
        step = self.pitch[after] - self.pitch[before]
        earlier, later = (1 - part) * (self.confidence[before] + 1e-9), part * (self.confidence[after] + 1e-9)
        return self.pitch[before] + step * np.where(np.abs(step) < LEAP, later / (earlier + later), later > earlier)

    def spoken_at(self, places: np.ndarray) -> np.ndarray:
        """Whether the nearest frame is speech."""
        return self.between(self.spoken, places) > 0.5

    def slope_at(self, places: np.ndarray) -> np.ndarray:
        """The first derivative in semitones per sample, or 0 at a leap."""
        earlier, later = self.pitch_at(np.maximum(np.add.outer([-0.5, 0.5], places), self.first))
        step = later - earlier
        return step * (np.abs(step) < LEAP) / HOP

    def flattening_at(self, places: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
        """The semitones, σ²·p″/2, that averaging over a time of `variance` samples² adds to the pitch p."""
        return np.clip(variance * self.between(self.curvature, places) / 2, -MOST_FLATTENING, MOST_FLATTENING)

    def steadiness_at(self, places: np.ndarray) -> np.ndarray:
        """The least confidence nearby: about 1 inside a clear note, and 0 near its ends or in company."""
        return self.between(nearby(self.confidence * self.solo, STEADY_REACH).min(1), places)


def _running_mean(values: np.ndarray, reach: int) -> np.ndarray:
    """The mean within `reach` frames of each, of those that exist: the end of the audio is not a break in the voice."""
    frames = np.arange(values.shape[-1])
    starts, stops = np.maximum(frames - reach, 0), np.minimum(frames + reach, frames[-1])
    sums = values.cumsum(-1, dtype=float)
    return (sums[..., stops] - (sums - values)[..., starts]) / (stops + 1 - starts)

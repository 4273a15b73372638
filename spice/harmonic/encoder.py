"""The default encoder: front end, network, peak picking and refinement."""

import numpy as np
import torch
from torch import Tensor

from spice.encoder import UNBOUNDED, Encoder, Reading
from spice.harmonic.level import relative_level, without_offset
from spice.harmonic.network import CONTEXT_FRAMES, PITCH_BINS, HarmonicNetwork, Logits
from spice.harmonic.refinement import refine
from spice.harmonic.restlessness import RESTLESS, RESTLESS_FRAMES, restlessness
from spice.harmonic.spectrum import BINS_PER_OCTAVE, HOP, LOWEST_PITCH, REACH, LogSpectrum
from spice.units import RATE, excerpt

BIN_SEMITONES = 12 / BINS_PER_OCTAVE
PITCHES = LOWEST_PITCH + BIN_SEMITONES * np.arange(PITCH_BINS)
AROUND_PEAK = np.arange(-2, 3)  # 50 cents either side.
LEAP = 2.5  # Semitones between two frames beyond which the pitch jumped and did not glide.
VOICING_THRESHOLD = 0.6
PLAUSIBLE = 0.02  # With less chance than this inside the bounds, the sound lies outside them.
FAINT_DECIBELS = (-36, -24)  # Below the loudest sound nearby: from never voiced to judged on its merits.
FRAME_MULTIPLE = 20  # The network needs a multiple of its skips, and torch compiles kernels anew for each length.


class HarmonicEncoder(Encoder):
    """Its height is already a MIDI pitch."""

    name = "harmonic"
    slope = 1.0

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.spectrum = LogSpectrum()
        self.network = HarmonicNetwork(width)

    def forward(self, audio: Tensor) -> Logits:
        return self.network(*self.spectrum(audio))

    def read(self, audio: np.ndarray, times: np.ndarray, bounds: tuple[float, float] = UNBOUNDED) -> Reading:
        # Whole samples, so that a moment midway between two frames is treated alike wherever the audio starts.
        audio, places = without_offset(audio), np.rint(times * RATE) / HOP
        reach = CONTEXT_FRAMES + RESTLESS_FRAMES
        last = min(int(places[-1]) + reach, len(audio) // HOP) + 1
        frames = np.arange(max(int(places[0]) - reach, 0), last + 1)
        chances, voicing, alone = self._hear(audio, frames)
        chances = (chances + 1e-30) * (np.abs(PITCHES - np.clip(PITCHES, *bounds)) <= BIN_SEMITONES)
        pitch, share = _peaks(chances)
        voicing *= np.minimum(chances.sum(1) / PLAUSIBLE, 1)
        voicing *= np.interp(relative_level(audio)[frames], FAINT_DECIBELS, (0, 1))

        rough = _between(places - frames[0], pitch, share * voicing)
        restless = np.interp(places, frames, restlessness(pitch, share * voicing)) > RESTLESS
        return Reading(
            height=refine(audio, times, rough, np.interp(places, frames, alone) > 0.5, restless)[0],
            confidence=np.interp(places, frames, share * voicing),
            voiced=np.interp(places, frames, voicing) > VOICING_THRESHOLD,
        )

    @torch.inference_mode()
    def _hear(self, audio: np.ndarray, frames: np.ndarray) -> list[np.ndarray]:
        """In these consecutive frames, the chances of each pitch, of voicing, and of the lead being alone."""
        count = len(frames) + -len(frames) % FRAME_MULTIPLE
        samples = excerpt(audio, frames[0] * HOP - REACH, (count - 1) * HOP + 2 * REACH)
        pitch, voicing, alone = self(torch.from_numpy(samples)[None].to(self.network.pitch.weight.device))
        return [x[0, : len(frames)].cpu().numpy() for x in (pitch.softmax(-1), voicing.sigmoid(), alone.sigmoid())]


def _between(places: np.ndarray, pitch: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """The pitch between frames: a glide, or across a leap that of the nearer and surer frame."""
    before, part = places.astype(int), places % 1
    step = pitch[before + 1] - pitch[before]
    later = part * confidence[before + 1] > (1 - part) * confidence[before]
    return pitch[before] + step * np.where(np.abs(step) < LEAP, part, later)


def _peaks(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's mean pitch around its likeliest bin, and the share of its chances that lies there."""
    bins = chances.argmax(1)[:, None] + AROUND_PEAK
    near = np.take_along_axis(np.pad(chances, ((0, 0), (2, 2))), bins + 2, 1)
    mean = np.average(bins, 1, near)
    return LOWEST_PITCH + BIN_SEMITONES * mean, np.minimum(near.sum(1) / chances.sum(1), 1)

"""The default encoder: front end, network, peak picking and refinement."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spice.encoder import UNBOUNDED, Encoder, Reading
from spice.harmonic.architecture import Architecture
from spice.harmonic.blending import blended
from spice.harmonic.contour import CONTOUR_FRAMES, Contour
from spice.harmonic.decoding import SUPPORT_FRAMES, likeliest_bins, peaks, steadied, within
from spice.harmonic.level import relative_level, without_offset
from spice.harmonic.network import CONTEXT_FRAMES, HarmonicNetwork, Logits
from spice.harmonic.spectrum import HOP, REACH, LogSpectrum
from spice.units import RATE, excerpt, nearby

# torch compiles its kernels anew for each length, so lengths are rounded up to multiples of a few strides.
SHORT_FRAMES, SHORT_ROUNDING, LONG_ROUNDING = 200, 9, 12
VOICING_THRESHOLD = 0.6  # The best for overall accuracy on singing.
LEAST_CONFIDENCE = 0.3  # With less, no pitch stands out, as in a click.
PLAUSIBLE = 0.02  # With less chance than this inside the bounds, the sound lies outside them.
FAINT_DECIBELS = (-36, -24)  # Below the loudest sound nearby: from never voiced to judged on its merits.
HELD_STEP, HELD_CONFIDENCE = 0.3, 0.8  # A note rings on while it moves fewer semitones a frame, and is surer.
CROWDED = (0.45, 0.7)  # Chances of being alone, from where a frame leans fully on its neighbours to where it does not.

# Once glibc has freed a block this large, it keeps that much for reuse. Otherwise it hands each chunk's activations
# back to the system, and faulting them in again takes a tenth of the time.
np.empty(30 * 2**20, np.uint8)


class HarmonicEncoder(Encoder):
    """Its height is already a MIDI pitch. The arguments are `Architecture`'s."""

    name = "harmonic"
    slope = 1.0

    def __init__(self, **settings: Any) -> None:
        plan = Architecture(**settings)
        super().__init__(**asdict(plan))
        self.spectrum = LogSpectrum(plan.bands_per_octave, plan.stride)
        self.network = HarmonicNetwork(plan)

    @property
    def device(self) -> torch.device:
        """Where its weights lie, without a search through the layers."""
        return self.network.pitch.weight.device

    def forward(self, audio: Tensor) -> Logits:
        """The answers for (clips, samples) audio, whose frame i is centred on sample `REACH + i * HOP`."""
        return self.network(*self.spectrum(audio))

    def read(self, audio: np.ndarray, times: np.ndarray, bounds: tuple[float, float] = UNBOUNDED) -> Reading:
        audio = without_offset(audio)
        # Whole samples, so that a moment midway between two frames is treated alike wherever the audio starts.
        places = np.rint(times * RATE) / HOP
        frames = self._frames_around(places, len(audio))

        chances, voicing, alone = self._hear(audio, frames)
        chances, company = within(chances, bounds), np.interp(alone, CROWDED, (1, 0))
        pitch, share = peaks(chances, likeliest_bins(chances, voicing, company))
        voicing *= np.minimum(chances.sum(1) / PLAUSIBLE, 1)
        voicing *= np.interp(_note_level(relative_level(audio)[frames], pitch, share * voicing), FAINT_DECIBELS, (0, 1))
        rough = Contour(steadied(pitch, share * voicing, company), voicing, int(frames[0]), share, alone)

        height, contour = blended(audio, places, rough)
        confidence = contour.between(contour.confidence, places)
        voiced = (contour.between(voicing, places) > VOICING_THRESHOLD) & (confidence > LEAST_CONFIDENCE)
        return Reading(height, confidence, voiced)

    def _frames_around(self, places: np.ndarray, samples: int) -> np.ndarray:
        """The numbers of the consecutive frames on which the answers at these places depend."""
        reach = CONTEXT_FRAMES + SUPPORT_FRAMES + CONTOUR_FRAMES
        first = max(int(places[0]) - reach, 0)
        last = min(int(places[-1]) + reach, samples // HOP) + 1
        return np.arange(first - first % self.network.stride, last + 1)

    @torch.inference_mode()
    def _hear(self, audio: np.ndarray, frames: np.ndarray) -> list[np.ndarray]:
        """In these consecutive frames, the chances of each pitch, of voicing, and of the lead being alone."""
        multiple = self.network.stride * (SHORT_ROUNDING if len(frames) < SHORT_FRAMES else LONG_ROUNDING)
        count = len(frames) + -len(frames) % multiple
        samples = excerpt(audio, frames[0] * HOP - REACH, (count - 1) * HOP + 2 * REACH)
        logits = self(torch.from_numpy(samples[None]).to(self.device))
        chances = logits.chances, logits.voicing.sigmoid(), logits.alone.sigmoid()
        return [chance[0, : len(frames)].cpu().numpy() for chance in chances]


def _note_level(level: np.ndarray, pitch: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Each frame's level in dB, or the highest so far of the note that it holds: a struck string fades, voiced."""
    holds = (np.abs(pitch - nearby(pitch, 1)[:, 0]) < HELD_STEP) & (confidence > HELD_CONFIDENCE)
    stairs = 1000.0 * np.cumsum(~holds)  # Each note stands above all before it, so a running maximum starts anew.
    return np.maximum.accumulate(level + stairs) - stairs

"""The default encoder: front end, network, peak picking and refinement."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from spice.encoder import UNBOUNDED, Encoder, Reading
from spice.harmonic.contour import CONTOUR_FRAMES, Contour
from spice.harmonic.decoding import SUPPORT_FRAMES, likeliest_bins, peaks, steadied, within
from spice.harmonic.level import relative_level, without_offset
from spice.harmonic.network import CONTEXT_FRAMES, HarmonicNetwork, Logits
from spice.harmonic.refinement import refine
from spice.harmonic.spectrum import HOP, REACH, LogSpectrum
from spice.units import RATE, excerpt, nearby

SHORT_FRAMES = 160  # A sentence. Padding up to three times as coarse is as small a share of longer audio.
VOICING_THRESHOLD = 0.6  # The best for overall accuracy on singing.
PLAUSIBLE = 0.02  # With less chance than this inside the bounds, the sound lies outside them.
FAINT_DECIBELS = (-36, -24)  # Below the loudest sound nearby: from never voiced to judged on its merits.
HELD_STEP, HELD_CONFIDENCE = 0.3, 0.8  # A note rings on while it moves fewer semitones a frame, and is surer.
# Other sounds displace the waveform's period, so it is trusted in full only when the lead is alone.
TRUSTED_ALONE = (0.4, 0.85)  # The network's chances of that, from no trust to full.
CHANCE_CLARITY = 0.2  # Noise reaches this. In company, trust is the clarity above it.
TRUSTED_GAP = 0.8  # Semitones from the network's pitch at which a period in company counts for half of that.
ROUGH_VARIANCE = 100**2  # Samples², of the time over which the network's pitch, joined by lines, is averaged.
PURE_CLARITY = (0.93, 0.97)  # A waveform that repeats so exactly leaves no doubt of its pitch.
# A lone note is blurred where, within so many frames, it is surely voiced but its pitch is less precise than this.
BLUR_REACH, SURELY_VOICED, BLURRED = 6, 0.9, 0.97


class HarmonicEncoder(Encoder):
    """Its height is already a MIDI pitch. The arguments are `HarmonicNetwork`'s."""

    name = "harmonic"
    slope = 1.0

    def __init__(
        self,
        width: int = 16,
        partial_width: int = 4,
        harmonic_width: int = 16,
        stride: int = 2,
        skips: Sequence[int] = (1, 3),
    ) -> None:
        super().__init__(
            width=width, partial_width=partial_width, harmonic_width=harmonic_width, stride=stride, skips=skips
        )
        self.spectrum = LogSpectrum(stride)
        self.network = HarmonicNetwork(**self.settings)
        self.frame_multiple = stride * math.lcm(*skips)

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
        chances, alone = within(chances, bounds), np.interp(alone, TRUSTED_ALONE, (0, 1))
        pitch, share = peaks(chances, likeliest_bins(chances, voicing, 1 - alone))
        voicing *= np.minimum(chances.sum(1) / PLAUSIBLE, 1)
        voicing *= np.interp(_note_level(relative_level(audio)[frames], pitch, share * voicing), FAINT_DECIBELS, (0, 1))
        pitch = steadied(pitch, share * voicing, 1 - alone)
        contour = _deblurred(audio, Contour(pitch, voicing, int(frames[0]), share, alone), places)

        rough = contour.pitch_at(places) - contour.flattening_at(places, ROUGH_VARIANCE)
        sharp, clarity = refine(audio, places, contour)
        trust = _trust(contour.between(alone, places), clarity, sharp - rough)
        return Reading(
            height=rough + trust * (sharp - rough),
            confidence=contour.between(contour.confidence, places),
            voiced=contour.between(voicing, places) > VOICING_THRESHOLD,
        )

    def _frames_around(self, places: np.ndarray, samples: int) -> np.ndarray:
        """The numbers of the consecutive frames on which the answers at these places depend."""
        reach = CONTEXT_FRAMES + SUPPORT_FRAMES + CONTOUR_FRAMES
        first = max(int(places[0]) - reach, 0)
        last = min(int(places[-1]) + reach, samples // HOP) + 1
        return np.arange(first - first % self.network.stride, last + 1)

    @torch.inference_mode()
    def _hear(self, audio: np.ndarray, frames: np.ndarray) -> list[np.ndarray]:
        """In these consecutive frames, the chances of each pitch, of voicing, and of the lead being alone."""
        # Long audio is padded more coarsely, because torch compiles its kernels anew for each length.
        count = len(frames) + -len(frames) % (self.frame_multiple * min(1 + len(frames) // SHORT_FRAMES, 3))
        samples = excerpt(audio, frames[0] * HOP - REACH, (count - 1) * HOP + 2 * REACH)
        logits = self(torch.from_numpy(samples[None]).to(self.device))
        chances = logits.pitch.softmax(-1), logits.voicing.sigmoid(), logits.alone.sigmoid()
        return [chance[0, : len(frames)].cpu().numpy() for chance in chances]


def _note_level(level: np.ndarray, pitch: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Each frame's level in dB, or the highest so far of the note that it holds: a struck string fades, voiced."""
    holds = (np.abs(pitch - nearby(pitch, 1)[:, 0]) < HELD_STEP) & (confidence > HELD_CONFIDENCE)
    stairs = 1000.0 * np.cumsum(~holds)  # Each note stands above all before it, so a running maximum starts anew.
    return np.maximum.accumulate(level + stairs) - stairs


def _deblurred(audio: np.ndarray, contour: Contour, places: np.ndarray) -> Contour:
    """Measure the frames near `places` that the network hears too vaguely to show their curvature, as in a low sine."""
    if contour.spoken.all():
        return contour
    frames = contour.first + np.arange(len(contour.pitch))
    inside = nearby(contour.voicing * contour.alone, BLUR_REACH).min(1) > SURELY_VOICED
    vague = nearby(contour.confidence, BLUR_REACH).mean(1) < BLURRED
    needed = (frames > places[0] - BLUR_REACH) & (frames < places[-1] + BLUR_REACH)
    rows = np.flatnonzero(inside & vague & needed & ~contour.spoken)
    if len(rows) == 0:
        return contour
    pitch, precision = contour.pitch.copy(), np.full(len(frames), contour.precision)
    pitch[rows], clarity = refine(audio, frames[rows], contour)
    precision[rows] = np.maximum(precision[rows], np.interp(clarity, PURE_CLARITY, (0, 1)))
    return replace(contour, pitch=pitch, precision=precision)


def _trust(alone: np.ndarray, clarity: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """The weight, from 0 to 1, of a measured pitch that lies `gap` semitones from the network's."""
    in_company = np.clip(clarity - CHANCE_CLARITY, 0, 1) / (1 + np.square(gap / TRUSTED_GAP) ** 2)
    return np.maximum(alone, in_company)

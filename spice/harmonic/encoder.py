"""The default encoder: front end, network, peak picking and refinement."""

import numpy as np
import torch
from torch import Tensor

from spice.encoder import UNBOUNDED, Encoder, Reading
from spice.harmonic.network import FRAME_MULTIPLE, PITCH_BINS, HarmonicNetwork
from spice.harmonic.refinement import refine
from spice.harmonic.spectrum import BINS_PER_OCTAVE, HOP, LOWEST_PITCH, REACH, LogSpectrum
from spice.units import RATE

BIN_SEMITONES = 12 / BINS_PER_OCTAVE
PITCHES = LOWEST_PITCH + BIN_SEMITONES * np.arange(PITCH_BINS)
AROUND_PEAK = np.arange(-2, 3)  # 50 cents either side.
LEAP = 2.5  # Semitones between two frames beyond which the pitch jumped and did not glide.
VOICING_THRESHOLD = 0.5


class HarmonicEncoder(Encoder):
    """Its height is already a MIDI pitch."""

    name = "harmonic"
    slope = 1.0

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.spectrum = LogSpectrum()
        self.network = HarmonicNetwork(width)

    def forward(self, audio: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(*self.spectrum(audio))

    @torch.inference_mode()
    def read(self, audio: np.ndarray, times: np.ndarray, bounds: tuple[float, float] = UNBOUNDED) -> Reading:
        spare = -(len(audio) // HOP + 2) % FRAME_MULTIPLE * HOP
        padded = torch.from_numpy(np.pad(audio, (REACH, REACH + HOP + spare)))
        logits, voicing_logits = self(padded[None].to(self.network.pitch.weight.device))
        pitch, share = _peaks(logits[0].softmax(-1).cpu().numpy(), bounds)
        voicing = voicing_logits[0].sigmoid().cpu().numpy()

        frames, places = np.arange(len(pitch)), times * RATE / HOP
        glide, nearest = np.interp(places, frames, pitch), pitch[np.rint(places).astype(int)]
        before = places.astype(int)
        rough = np.where(np.abs(pitch[before + 1] - pitch[before]) < LEAP, glide, nearest)
        return Reading(
            height=refine(audio, times, rough),
            confidence=np.interp(places, frames, share * voicing),
            voiced=np.interp(places, frames, voicing) > VOICING_THRESHOLD,
        )


def _peaks(chances: np.ndarray, bounds: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's mean pitch around its likeliest bin within `bounds`, and the chance that lies there."""
    allowed = np.abs(PITCHES - np.clip(PITCHES, *bounds)) <= BIN_SEMITONES
    peak = np.argmax((chances + 1e-30) * allowed, axis=1)
    bins = peak[:, None] + AROUND_PEAK
    near = np.take_along_axis(np.pad(chances, ((0, 0), (2, 2))), bins + 2, 1) + 1e-30
    share = near.sum(1)
    return LOWEST_PITCH + BIN_SEMITONES * (near * bins).sum(1) / share, np.minimum(share, 1)

"""How the default encoder learns with no human labels.

Synthetic clips come with their pitch. Real audio is taught by SPICE's shift consistency: the encoder's own
answer on the clean recording, transposed, is the target for a transposed copy in noise, echoes and backing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spice.corpus import Corpus
from spice.harmonic.clip import Clip, measured_clip
from spice.harmonic.encoder import BIN_SEMITONES, PITCHES, HarmonicEncoder
from spice.harmonic.mixing import Mixer
from spice.harmonic.spectrum import HOP
from spice.harmonic.synthesis import CLIP_SECONDS, synthetic_backing, synthetic_clip
from spice.units import RATE, speed, transpose

BATCH = 8
ROUND_STEPS = 400
ROUND_SECONDS = 500  # Of each kind of material.
REAL_SHARE = 0.5
INSTRUMENT_SHARE = 0.12
MIDDLE_PITCH = 58
ALONE_WEIGHT = 0.3


@dataclass(frozen=True)
class HarmonicLesson:
    """`instruments` are further clips of known pitch. Without `backing`, synthetic chords stand in for it."""

    encoder: HarmonicEncoder
    recordings: Corpus | None
    backing: Corpus | None
    learning_rate: float
    instruments: Sequence[Clip] = ()
    round_steps: int = ROUND_STEPS

    @property
    def networks(self) -> nn.Module:
        return self.encoder

    def optimizers(self) -> list[torch.optim.Optimizer]:
        matrices = [p for p in self.encoder.parameters() if p.ndim == 2]
        others = [p for p in self.encoder.parameters() if p.ndim != 2]
        return [
            torch.optim.Muon(matrices, self.learning_rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam(others, self.learning_rate),
        ]

    def losses(self, rng: np.random.Generator) -> Iterator[Tensor]:
        seconds = ROUND_SECONDS * self.round_steps / ROUND_STEPS
        count = int(seconds / CLIP_SECONDS) + 1
        synthetic = [synthetic_clip(rng) for _ in range(count)]
        real = [self._transposed(audio, rng) for audio in self.recordings.draw(seconds, rng)] if self.recordings else []
        if self.backing:
            backings = [transpose(audio, float(rng.integers(-3, 4))) for audio in self.backing.draw(2 * seconds, rng)]
        else:
            backings = [synthetic_backing(rng) for _ in range(count)]
        mixer = Mixer(backings, rng)
        sources = real or synthetic, self.instruments or synthetic, synthetic
        device = self.encoder.network.pitch.weight.device
        while True:
            chosen = rng.choice(3, BATCH, p=[REAL_SHARE, INSTRUMENT_SHARE, 1 - REAL_SHARE - INSTRUMENT_SHARE])
            examples = [mixer.example(sources[kind][int(rng.integers(len(sources[kind])))]) for kind in chosen]
            audio, pitch, voicing, alone = (
                torch.tensor(np.stack(column), dtype=torch.float32, device=device)
                for column in zip(*examples, strict=True)
            )
            logits = self.encoder(audio)
            yield (
                pitch_loss(logits.pitch, pitch)
                + binary_loss(logits.voicing, voicing)
                + ALONE_WEIGHT * binary_loss(logits.alone, alone)
            )

    def _transposed(self, audio: np.ndarray, rng: np.random.Generator) -> Clip:
        """A transposed copy of a recording, labelled with what the encoder hears in the original."""
        times = np.arange(0, len(audio), HOP / 2) / RATE
        heard = self.encoder.read(audio, times)
        # Low voices go mostly up and high ones mostly down, so that a few singers stand in for all.
        usual = np.median(heard.height[heard.voiced]) if heard.voiced.any() else MIDDLE_PITCH
        semitones = np.clip(np.round(rng.normal((MIDDLE_PITCH - usual) / 2, 5)), -9, 12) + rng.normal(0, 0.15)
        frames = np.rint(np.arange(0, len(times) - 1, 2 * speed(semitones))).astype(int)
        return measured_clip(transpose(audio, semitones), heard.height[frames] + semitones, heard.voiced[frames])


def pitch_loss(logits: Tensor, pitch: Tensor) -> Tensor:
    """Cross entropy with the two bins around each known pitch, shared out by nearness."""
    place = (pitch - PITCHES[0]) / BIN_SEMITONES
    known = (place >= 0) & (place < len(PITCHES) - 1)
    log_chance, place = logits[known].log_softmax(-1), place[known, None]
    below, above = log_chance.gather(1, place.long()), log_chance.gather(1, place.long() + 1)
    return -torch.lerp(below, above, place.frac()).sum() / pitch.numel()


def binary_loss(logits: Tensor, target: Tensor) -> Tensor:
    known = ~target.isnan()
    return F.binary_cross_entropy_with_logits(logits[known], target[known], reduction="sum") / target.numel()

"""SPICE's three losses, on pairs of slices of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spice.corpus import Corpus
from spice.paper.cqt import BINS_PER_OCTAVE, HOP, cqt
from spice.paper.networks import MOST_OFFSET, Decoder, PaperEncoder, slices
from spice.units import RATE, transpose

VOICE_OCTAVES = 4
SIGMA = 1 / (BINS_PER_OCTAVE * VOICE_OCTAVES)  # The change in height that one bin should make.
PITCH_WEIGHT = 3e5
BATCH = 64
LEARNING_RATE = 2e-3
ROUND_SECONDS = 1200
OCTAVE_CHANCES = {-12: 0.04, 0: 0.92, 12: 0.04}
BACKING_DECIBELS = (-5, 25)
QUIETEST = 0.3  # The share of each piece's frames that is dropped as silence.


@dataclass(frozen=True)
class PaperLesson:
    encoder: PaperEncoder
    decoder: Decoder
    recordings: Corpus
    backing: Corpus | None
    round_steps: int = 1500

    @property
    def networks(self) -> nn.Module:
        return nn.ModuleList([self.encoder, self.decoder])

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.networks.parameters(), LEARNING_RATE, fused=True)]

    def losses(self, rng: np.random.Generator) -> Iterator[Tensor]:
        device = self.encoder.confidence.weight.device
        frames = torch.cat([self._frames(audio, rng) for audio in self.recordings.draw(ROUND_SECONDS, rng)], 1)
        frames = frames.to(device)
        while True:
            rows = torch.tensor(np.tile(rng.integers(frames.shape[1], size=BATCH), 2), device=device)
            versions, offsets = (
                torch.tensor(rng.integers(count, size=2 * BATCH), device=device)
                for count in (len(frames), MOST_OFFSET + 1)
            )
            height, confidence = self.encoder(slices(frames[versions, rows], offsets))
            error = shift_error(height.view(2, -1), offsets.view(2, -1))
            yield (
                PITCH_WEIGHT * pitch_loss(error)
                + reconstruction_loss(
                    self.decoder(height).view(2, BATCH, -1), slices(frames[0, rows], offsets).view(2, BATCH, -1)
                )
                + confidence_loss(confidence.view(2, -1), error)
            )

    def _frames(self, audio: np.ndarray, rng: np.random.Generator) -> Tensor:
        """(versions, frames, bins): a piece's louder frames, clean and, if there is backing, mixed with it."""
        versions = [voice := transpose(audio, rng.choice(list(OCTAVE_CHANCES), p=list(OCTAVE_CHANCES.values())))]
        if self.backing:
            music = np.resize(next(self.backing.draw(0, rng)), len(voice))
            gain = voice.std() / (music.std() + 1e-9) * 10 ** (-rng.uniform(*BACKING_DECIBELS) / 20)
            versions.append(voice + float(gain) * music)
        frames = torch.stack([cqt(version, np.arange(0, len(voice), HOP) / RATE) for version in versions])
        level = frames[0].amax(1)
        return frames[:, level >= level.quantile(QUIETEST)]


def shift_error(height: Tensor, offset: Tensor) -> Tensor:
    """e = |(y₁ − y₂) − σ(k₁ − k₂)|, for (2, frames) heights y and offsets k."""
    return (height[0] - height[1] - SIGMA * (offset[0] - offset[1])).abs()


def pitch_loss(error: Tensor) -> Tensor:
    """The mean Huber loss of e, with threshold σ/4."""
    return F.huber_loss(error, torch.zeros_like(error), delta=SIGMA / 4)


def reconstruction_loss(decoded: Tensor, clean: Tensor) -> Tensor:
    """The mean of ‖x̂₁ − x₁‖² + ‖x̂₂ − x₂‖², for (2, frames, bins) slices."""
    return (decoded - clean).square().sum((0, 2)).mean()


def confidence_loss(confidence: Tensor, error: Tensor) -> Tensor:
    """The mean of ((1 − c₁) − e/σ)² + ((1 − c₂) − e/σ)². It must not move e."""
    return (1 - confidence - error.detach() / SIGMA).square().sum(0).mean()

"""SPICE's three losses, on pairs of slices of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgpvol.backbone.decibels import amplitude
from spice.paper.cqt import BINS_PER_OCTAVE, HOP, cqt
from spice.paper.networks import MOST_OFFSET, Decoder, PaperEncoder, slices
from spice.training.corpus import Corpus
from spice.units import RATE, transpose

VOICE_OCTAVES = 4  # The range that heights from 0 to 1 should cover.
SIGMA = 1 / (BINS_PER_OCTAVE * VOICE_OCTAVES)  # The change in height that one bin should make.
PITCH_WEIGHT = 3e5  # The pitch loss is of the order of σ², and must still lead the others.
BATCH = 64  # Frames, as published.
LEARNING_RATE = 2e-3  # Twenty times the published one, for a run of minutes.
ROUND_STEPS, ROUND_SECONDS = 1500, 1200  # So that each frame is drawn a few times in a round.
OCTAVE_CHANCES = {-12: 0.04, 0: 0.92, 12: 0.04}  # A few transposed pieces widen the range.
BACKING_DECIBELS = (-5, 25)  # Of the voice over its backing, as published.
QUIETEST = 0.3  # The share of each piece's frames that is dropped as silence.


@dataclass(frozen=True)
class PaperObjective:
    """The sum of the pitch, reconstruction and confidence losses. The decoder is dropped afterwards."""

    encoder: PaperEncoder
    decoder: Decoder
    recordings: Corpus
    backing: Corpus | None
    round_steps: int = ROUND_STEPS

    @property
    def networks(self) -> nn.Module:
        return nn.ModuleList([self.encoder, self.decoder])

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.networks.parameters(), LEARNING_RATE, fused=True)]

    def losses(self, rng: np.random.Generator) -> Iterator[Tensor]:
        pieces = [self._frames(audio, rng) for audio in self.recordings.draw(ROUND_SECONDS, rng)]
        frames = torch.cat(pieces, 1).to(self.encoder.device)
        while True:
            yield self._loss(frames, rng)

    def _loss(self, frames: Tensor, rng: np.random.Generator) -> Tensor:
        """For two slices of each of `BATCH` random frames. The encoder may hear backing; the decoder must drop it."""

        def draw(choices: int, count: int) -> Tensor:
            return torch.tensor(rng.integers(choices, size=count), device=frames.device)

        rows = draw(frames.shape[1], BATCH).tile(2)
        versions, offsets = draw(len(frames), 2 * BATCH), draw(MOST_OFFSET + 1, 2 * BATCH)
        height, confidence = self.encoder(slices(frames[versions, rows], offsets))
        decoded, clean = self.decoder(height), slices(frames[0, rows], offsets)
        error = shift_error(height.view(2, BATCH), offsets.view(2, BATCH))
        return (
            PITCH_WEIGHT * pitch_loss(error)
            + reconstruction_loss(decoded.view(2, BATCH, -1), clean.view(2, BATCH, -1))
            + confidence_loss(confidence.view(2, BATCH), error)
        )

    def _frames(self, audio: np.ndarray, rng: np.random.Generator) -> Tensor:
        """(versions, frames, bins): a piece's louder frames, clean and, if there is backing, mixed with it."""
        voice = transpose(audio, float(rng.choice(list(OCTAVE_CHANCES), p=list(OCTAVE_CHANCES.values()))))
        versions = [voice]
        if self.backing:
            music = np.resize(next(self.backing.draw(0, rng)), len(voice))
            scale = voice.std() / (music.std() + 1e-9) * amplitude(-rng.uniform(*BACKING_DECIBELS))
            versions.append(voice + float(scale) * music)
        times = np.arange(0, len(voice), HOP) / RATE
        frames = torch.stack([cqt(version, times) for version in versions])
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

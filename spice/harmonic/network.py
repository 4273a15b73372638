"""The network. Every layer slides along log frequency, so a transposed input gives a transposed answer."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spice.harmonic.spectrum import BINS_PER_OCTAVE, LOWEST_PITCH, WINDOWS

PITCH_OCTAVES = 7  # To 4,435 Hz, just above a piano's top note.
BIN_SEMITONES = 12 / BINS_PER_OCTAVE
PITCHES = LOWEST_PITCH + BIN_SEMITONES * np.arange(PITCH_OCTAVES * BINS_PER_OCTAVE)  # Of the answer's bins.

FOLD = 2  # Neighbouring positions that become channels of one, first of bins and then of half semitones.
OCTAVE = BINS_PER_OCTAVE // FOLD  # In positions, at the layer that gathers harmonics.
# The ratios 1, 1.25, 1.5 and 1.75 in positions. From one octave below a pitch to three above, they hold
# harmonics 1–8, 10, 12 and 14, and the places between harmonics that must be empty.
RATIOS = (0, 8, 14, 19)
OCTAVES_BELOW, OCTAVES_ABOVE = 1, 3
FRAME_CHANNELS = 32  # Of the layers that see a whole frame at once, which cost little.
LEVEL_REACH = 15  # Frames either side against which a frame's level is judged.
FAINTEST = -8  # Nepers, 70 dB, below those frames. All that is fainter is alike.
TILE = 96  # Frames whose harmonics are gathered at once, so that the widest activations stay in the cache.
CONTEXT_FRAMES = 20  # No output depends on a frame further away.

Pair = tuple[int, int]


class Logits(NamedTuple):
    """The network's answers, before a softmax or a sigmoid."""

    pitch: Tensor  # (clips, frames, len(PITCHES))
    voicing: Tensor  # (clips, frames)
    alone: Tensor  # (clips, frames): whether the lead stands clear of noise and backing.


class HarmonicNetwork(nn.Module):
    """Finds partials, gathers each pitch's harmonics, and weighs them against rival pitches and nearby frames.

    Activations are (clips, frames, positions, channels). The three stages have `partial_width`, `harmonic_width` and
    `width` channels. The weighing works on means of `stride` frames, and has a layer for each of `skips`, which
    joins means that lie so many apart. The number of frames must divide by `stride`.
    """

    def __init__(self, width: int, partial_width: int, harmonic_width: int, stride: int, skips: Sequence[int]) -> None:
        super().__init__()
        self.stride = stride
        self.partials = _PairedConv(FOLD * len(WINDOWS), partial_width)
        self.harmonics = _HarmonicConv(partial_width, harmonic_width)
        self.narrow = nn.Linear(FOLD * harmonic_width, width)
        self.near = _Conv(width, width, (3, 3))
        self.octaves = _Conv(width, width, (1, 3), dilation=(1, OCTAVE // FOLD))
        self.rivals = nn.Sequential(_Conv(width, FRAME_CHANNELS, (5, 1)), nn.Linear(FRAME_CHANNELS, width))
        self.far = nn.ModuleList(_Conv(width, width, (3, 3), dilation=(skip, 1)) for skip in skips)
        self.pitch = nn.Linear(width, FOLD * FOLD)
        self.verdicts = nn.Sequential(
            _Conv(2 * width + 2, FRAME_CHANNELS, (5, 1)),
            _Conv(FRAME_CHANNELS, FRAME_CHANNELS, (5, 1)),
            nn.Linear(FRAME_CHANNELS, 2),
        )

    def forward(self, features: Tensor, level: Tensor) -> Logits:
        """Takes what `LogSpectrum` returns."""
        partials = self.partials(_fold(features))
        tiles = partials.tensor_split(list(range(TILE, partials.shape[1] - TILE, TILE)), 1)  # The last is the longest.
        evidence = torch.cat([self.narrow(_fold(self.harmonics(tile))) for tile in tiles], 1)
        evidence = evidence + self.near(evidence)
        best_before = _strongest(evidence)
        weighed = self._weigh(evidence, best_before)
        pitch = _in_fours(self.pitch, weighed).flatten(2)

        loudest = F.max_pool1d(level, 2 * LEVEL_REACH + 1, 1, LEVEL_REACH)
        faintness = (level - loudest).clamp(min=FAINTEST)
        sureness = pitch.detach().softmax(-1).amax(-1)
        clues = torch.stack([faintness / 2, sureness * 2], -1)[:, :, None]  # Scaled to about the activations' size.
        verdicts = self.verdicts(torch.cat([best_before, _strongest(weighed), clues], -1))
        return Logits(pitch, *verdicts[:, :, 0].unbind(-1))

    def _weigh(self, evidence: Tensor, best: Tensor) -> Tensor:
        """Add what rivals, octaves and distant frames say of each pitch. That changes slowly, so frames share it."""
        pooled = self._pool(evidence)
        context = self.octaves(pooled + self.rivals(self._pool(best)))
        for layer in self.far:
            context = context + layer(pooled + context)
        return (evidence.unflatten(1, (-1, self.stride)) + context[:, :, None]).flatten(1, 2)

    def _pool(self, x: Tensor) -> Tensor:
        """The means of `stride` frames."""
        return reduce(torch.add, x.unflatten(1, (-1, self.stride)).unbind(2)) / self.stride  # `mean` is slower.


def _fold(x: Tensor) -> Tensor:
    """Halve the positions by making channels of neighbours, which keeps the detail and saves work."""
    return x.reshape(*x.shape[:2], -1, FOLD * x.shape[-1])


def _in_fours(layer: nn.Linear, x: Tensor) -> Tensor:
    """The layer, on four positions at once. With as few outputs as it has, that is twice as fast."""
    return F.linear(_fold(_fold(x)), torch.block_diag(*[layer.weight] * 4), torch.cat([layer.bias] * 4))


def _strongest(x: Tensor) -> Tensor:
    """Each channel's maximum over the positions, as one position."""
    return F.max_pool2d(x.permute(0, 3, 1, 2), (1, x.shape[2])).permute(0, 2, 3, 1)


class _Conv(nn.Module):
    """A convolution over frames and positions, and a ReLU. Its weight is a matrix, as the Muon optimiser needs."""

    def __init__(self, inputs: int, outputs: int, size: Pair, dilation: Pair = (1, 1)) -> None:
        super().__init__()
        self.size, self.dilation = size, dilation
        self.padding = tuple(taps // 2 * apart for taps, apart in zip(size, dilation, strict=True))
        self.matrix = nn.Linear(size[0] * size[1] * inputs, outputs)

    @property
    def kernel(self) -> Tensor:
        """(outputs, *size, inputs)"""
        return self.matrix.weight.view(self.matrix.out_features, *self.size, -1)

    def forward(self, x: Tensor) -> Tensor:
        return _convolve(x, self.kernel, self.matrix.bias, padding=self.padding, dilation=self.dilation)


def _convolve(x: Tensor, kernel: Tensor, bias: Tensor, **options: Any) -> Tensor:
    """torch's convolution and a ReLU, with channels last."""
    return F.conv2d(x.permute(0, 3, 1, 2), kernel.permute(0, 3, 1, 2), bias, **options).relu_().permute(0, 2, 3, 1)


class _PairedConv(_Conv):
    """A 3 × 3 convolution that gives two positions at once, since a few outputs fill only half a vector register."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, (3, 3))

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(self.kernel, (0, 0, 1, 1))
        kernel = torch.cat([padded[:, :, 1:], padded[:, :, :-1]])
        pairs = _convolve(x, kernel, torch.cat([self.matrix.bias] * 2), stride=(1, 2), padding=1)
        return pairs.reshape(*x.shape[:3], -1)


class _HarmonicConv(_Conv):
    """Joins, for each pitch in one frame, the partials at `RATIOS` in each of the octaves around it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, (OCTAVES_BELOW + 1 + OCTAVES_ABOVE, len(RATIOS)))

    def forward(self, x: Tensor) -> Tensor:
        span = (OCTAVES_BELOW + PITCH_OCTAVES + OCTAVES_ABOVE) * OCTAVE
        below = OCTAVES_BELOW * OCTAVE
        padded = F.pad(x.flatten(0, 1), (0, 0, below, RATIOS[-1] + span - below - x.shape[2]))
        rungs = [padded[:, ratio : ratio + span] for ratio in RATIOS]
        # One sum in two layouts. The second is quicker to lay out, but the gradient of its dilation is slow.
        if self.training:
            ladder, kernel = torch.cat(rungs, -1).unflatten(1, (-1, OCTAVE)), self.kernel.flatten(2)[:, :, None]
            gathered = _convolve(ladder, kernel, self.matrix.bias)
        else:
            ladder, kernel = torch.stack(rungs, 1), self.kernel.transpose(1, 2)
            gathered = _convolve(ladder, kernel, self.matrix.bias, dilation=(1, OCTAVE))
        return gathered.reshape(*x.shape[:2], PITCH_OCTAVES * OCTAVE, -1)

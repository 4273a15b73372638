"""The network. Every layer slides along log frequency, so a transposed input gives a transposed answer."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spice.harmonic.architecture import Architecture
from spice.harmonic.spectrum import LOWEST_PITCH, OCTAVES, WINDOWS

PITCH_OCTAVES = 7  # To 4,435 Hz, just above a piano's top note.
BINS_PER_OCTAVE = 48  # Quarter semitones.
BIN_SEMITONES = 12 / BINS_PER_OCTAVE
PITCHES = LOWEST_PITCH + BIN_SEMITONES * np.arange(PITCH_OCTAVES * BINS_PER_OCTAVE)  # Of the answer's bins.

OCTAVE = 24  # In positions, until the harmonics are gathered.
FOLD = 2  # Positions that then become one, a semitone wide.
# The ratios 1, 1.25, 1.5 and 1.75 in positions. From one octave below a pitch to two above, they hold
# harmonics 1–7, and the places between harmonics that must be empty.
RATIOS = (0, 8, 14, 19)
OCTAVES_BELOW = 1
FRAME_CHANNELS = 32  # Of the layers that see a whole frame at once, which cost little.
LEVEL_REACH = 15  # Frames either side against which a frame's level is judged.
FAINTEST = -8  # Nepers, 70 dB, below those frames. All that is fainter is alike.
CONTEXT_FRAMES = 20  # No output depends on a frame further away.

Pair = tuple[int, int]


class Logits(NamedTuple):
    """The network's answers, before a softmax or a sigmoid."""

    pitch: Tensor  # (clips, frames, len(PITCHES))
    voicing: Tensor  # (clips, frames)
    alone: Tensor  # (clips, frames): whether the lead stands clear of noise and backing.
    chances: Tensor  # The softmax of `pitch`, which the network has taken for its own use. It has no gradient.


class HarmonicNetwork(nn.Module):
    """Finds partials, gathers each pitch's harmonics, and weighs them against rival pitches and nearby frames.

    Activations are (clips, frames, positions, channels), where positions lie along log frequency.
    """

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.stride, width, leak = plan.stride, plan.width, plan.leak
        self.partials = _FourfoldConv(len(WINDOWS) * plan.bands_per_octave // OCTAVE, plan.partial_width, leak)
        self.harmonics = _HarmonicConv(plan.partial_width, plan.harmonic_width, plan.octaves_above, leak)
        self.narrow = nn.Linear(FOLD * plan.harmonic_width, width)
        self.near = _Conv(width, width, (3, plan.near_semitones), leak)
        self.octaves = _Conv(width, width, (1, 3), leak, (1, OCTAVE // FOLD)) if plan.compares_octaves else None
        self.rivals = nn.Sequential(_Conv(width, FRAME_CHANNELS, (5, 1), leak), nn.Linear(FRAME_CHANNELS, width))
        self.far = nn.ModuleList(_Conv(width, width, (3, 3), leak, dilation=(skip, 1)) for skip in plan.skips)
        self.pitch = nn.Linear(width, FOLD * BINS_PER_OCTAVE // OCTAVE)
        self.verdicts = nn.Sequential(
            _Conv(2 * width + 2, FRAME_CHANNELS, (5, 1), leak),
            _Conv(FRAME_CHANNELS, FRAME_CHANNELS, (5, 1), leak),
            nn.Linear(FRAME_CHANNELS, 2),
        )

    def forward(self, features: Tensor, level: Tensor) -> Logits:
        """Takes what `LogSpectrum` returns."""
        by_position = features.view(*features.shape[:2], OCTAVES * OCTAVE, -1)
        evidence = self._narrow(self.harmonics(self.partials(by_position)))
        evidence = _add_to(evidence, self.near(evidence))
        best_before = _strongest(evidence)
        weighed = self._weigh(evidence, best_before)
        pitch = self._pitch(weighed)

        loudest = F.max_pool1d(level, 2 * LEVEL_REACH + 1, 1, LEVEL_REACH)
        faintness = (level - loudest).clamp(min=FAINTEST)
        chances = pitch.detach().softmax(-1)
        sureness = chances.amax(-1)
        clues = torch.stack([faintness / 2, sureness * 2], -1)[:, :, None]  # Scaled to about the activations' size.
        verdicts = self.verdicts(torch.cat([best_before, _strongest(weighed), clues], -1))
        voicing, alone = verdicts[:, :, 0].unbind(-1)
        return Logits(pitch, voicing, alone, chances)

    def _narrow(self, x: Tensor) -> Tensor:
        """Join each `FOLD` positions. As a convolution, that is twice as fast as the matrix product."""
        kernel = self.narrow.weight.view(-1, 1, FOLD, x.shape[-1])
        return _convolve(x, kernel, self.narrow.bias, stride=(1, FOLD))

    def _pitch(self, x: Tensor) -> Tensor:
        """The logits of each position's bins. They are so few that four positions at once are faster."""
        weight, bias = torch.block_diag(*[self.pitch.weight] * 4), torch.cat([self.pitch.bias] * 4)
        return F.linear(x.reshape(*x.shape[:2], -1, 4 * x.shape[-1]), weight, bias).flatten(2)

    def _weigh(self, evidence: Tensor, best: Tensor) -> Tensor:
        """Add what rivals and distant frames say of each pitch. That changes slowly, so frames share it."""
        pooled, context = self._pool(evidence), self.rivals(self._pool(best))
        if self.octaves is not None:
            context = self.octaves(pooled + context)
        for layer in self.far:
            context = _add_to(layer(pooled + context), context)
        return _add_to(evidence.unflatten(1, (-1, self.stride)), context[:, :, None]).flatten(1, 2)

    def _pool(self, x: Tensor) -> Tensor:
        """The means of `stride` frames."""
        return reduce(torch.add, x.unflatten(1, (-1, self.stride)).unbind(2)) / self.stride  # `mean` is slower.


def _add_to(x: Tensor, y: Tensor) -> Tensor:
    """The sum, written over `x` unless a gradient needs it. Fresh memory costs more than the adding."""
    return x + y if torch.is_grad_enabled() else x.add_(y)


def _strongest(x: Tensor) -> Tensor:
    """Each channel's maximum over the positions, as one position. `amax` is fast only along wide rows."""
    return x.unflatten(2, (-1, 4)).amax(2).amax(2, keepdim=True)


class _Conv(nn.Module):
    """A convolution over frames and positions, and a leaky ReLU. Its weight is a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int, size: Pair, leak: float, dilation: Pair = (1, 1)) -> None:
        super().__init__()
        self.size, self.leak, self.dilation = size, leak, dilation
        self.padding = tuple(taps // 2 * apart for taps, apart in zip(size, dilation, strict=True))
        self.matrix = nn.Linear(size[0] * size[1] * inputs, outputs)

    @property
    def kernel(self) -> Tensor:
        """(outputs, *size, inputs)"""
        return self.matrix.weight.view(self.matrix.out_features, *self.size, -1)

    def forward(self, x: Tensor) -> Tensor:
        sums = _convolve(x, self.kernel, self.matrix.bias, padding=self.padding, dilation=self.dilation)
        return F.leaky_relu_(sums, self.leak)


def _convolve(x: Tensor, kernel: Tensor, bias: Tensor, **options: Any) -> Tensor:
    """torch's convolution, with channels last."""
    return F.conv2d(x.permute(0, 3, 1, 2), kernel.permute(0, 3, 1, 2), bias, **options).permute(0, 2, 3, 1)


class _FourfoldConv(_Conv):
    """A 3 × 3 convolution that gives four positions at once, since a few outputs do not fill a vector register."""

    def __init__(self, inputs: int, outputs: int, leak: float) -> None:
        super().__init__(inputs, outputs, (3, 3), leak)

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(self.kernel, (0, 0, 3, 3))
        kernel = torch.cat([padded[:, :, start : start + 6] for start in (3, 2, 1, 0)])
        fours = _convolve(x, kernel, torch.cat([self.matrix.bias] * 4), stride=(1, 4), padding=1)
        return F.leaky_relu_(fours, self.leak).reshape(*x.shape[:3], -1)


class _HarmonicConv(_Conv):
    """Joins, for each pitch in one frame, the partials at `RATIOS` in each of the octaves around it."""

    def __init__(self, inputs: int, outputs: int, octaves_above: int, leak: float) -> None:
        super().__init__(inputs, outputs, (OCTAVES_BELOW + 1 + octaves_above, len(RATIOS)), leak)
        self.span = (OCTAVES_BELOW + PITCH_OCTAVES + octaves_above) * OCTAVE

    def forward(self, x: Tensor) -> Tensor:
        below = OCTAVES_BELOW * OCTAVE
        padded = F.pad(x.flatten(0, 1), (0, 0, below, RATIOS[-1] + self.span - below - x.shape[2]))
        rungs = [padded[:, ratio : ratio + self.span] for ratio in RATIOS]
        # One sum in two layouts. The second is quicker to lay out, but the gradient of its dilation is slow.
        if self.training:
            ladder, kernel = torch.cat(rungs, -1).unflatten(1, (-1, OCTAVE)), self.kernel.flatten(2)[:, :, None]
            gathered = _convolve(ladder, kernel, self.matrix.bias)
        else:
            ladder, kernel = torch.stack(rungs, 1), self.kernel.transpose(1, 2)
            gathered = _convolve(ladder, kernel, self.matrix.bias, dilation=(1, OCTAVE))
        return F.leaky_relu_(gathered, self.leak).reshape(*x.shape[:2], PITCH_OCTAVES * OCTAVE, -1)

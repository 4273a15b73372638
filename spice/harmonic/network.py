"""The network. Every layer slides along log frequency, so a transposed input gives a transposed answer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spice.harmonic.spectrum import BINS_PER_OCTAVE, WINDOWS

FOLD = 2
OCTAVE = BINS_PER_OCTAVE // FOLD  # In positions, at the layer that gathers harmonics.
POSITIONS = 6 * OCTAVE
PITCH_BINS = POSITIONS * FOLD
# The ratios 1, 1.25, 1.5 and 1.75 in positions. Five octaves of them hold harmonics 1–8, 10, 12 and 14,
# and the places between harmonics that must be empty.
RATIOS = (0, 8, 14, 19)
PARTIAL_CHANNELS = 8
HARMONIC_CHANNELS = 24
FRAME_CHANNELS = 32
SKIPS = (2, 5)
LEVEL_REACH = 15  # Frames either side against which a frame's level is judged.
CONTEXT_FRAMES = 19  # No output depends on a frame further away.


class Logits(NamedTuple):
    pitch: Tensor  # (clips, frames, `PITCH_BINS`)
    voicing: Tensor  # (clips, frames)
    alone: Tensor  # Whether the lead stands clear of noise and backing.


class HarmonicNetwork(nn.Module):
    """Finds partials, gathers each pitch's harmonics, and weighs them against rival pitches and nearby frames.

    Activations are (clips, frames, positions, channels) throughout.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.partials = _Conv(FOLD * len(WINDOWS), PARTIAL_CHANNELS, (3, 3))
        self.harmonics = _OctaveConv(len(RATIOS) * PARTIAL_CHANNELS, HARMONIC_CHANNELS, OCTAVE, 5, padding=0)
        self.narrow = nn.Linear(FOLD * HARMONIC_CHANNELS, width)
        self.near = _Conv(width, width, (3, 3))
        self.octaves = _OctaveConv(width, width, OCTAVE // FOLD, 3, padding=1)
        self.rivals = nn.Sequential(_Conv(width, FRAME_CHANNELS, (5, 1)), nn.Linear(FRAME_CHANNELS, width))
        self.far = nn.ModuleList(_SkippingConv(width, skip) for skip in SKIPS)
        self.pitch = nn.Linear(width, FOLD * FOLD)
        self.verdicts = nn.Sequential(
            _Conv(2 * width + 2, FRAME_CHANNELS, (5, 1)),
            _Conv(FRAME_CHANNELS, FRAME_CHANNELS, (5, 1)),
            nn.Linear(FRAME_CHANNELS, 2),
        )

    def forward(self, features: Tensor, level: Tensor) -> Logits:
        """Takes what `LogSpectrum` returns."""
        x = F.pad(self.partials(_fold(features)), (0, 0, OCTAVE, 2 * OCTAVE))
        places = torch.arange(POSITIONS + 4 * OCTAVE)[:, None] + torch.tensor(RATIOS)
        x = x.flatten(0, 1).index_select(1, places.flatten().to(x.device)).view(*level.shape, len(places), -1)
        x = self.narrow(_fold(self.harmonics(x)))
        x = x + self.near(x)
        early = _strongest(x)
        x = x + self.octaves(x + self.rivals(early))
        for layer in self.far:
            x = x + layer(x)
        pitch = self.pitch(x).flatten(2)

        loudest = F.max_pool1d(level, 2 * LEVEL_REACH + 1, 1, LEVEL_REACH)
        clues = torch.stack([(level - loudest).clamp(min=-8) / 2, pitch.detach().softmax(-1).amax(-1) * 2], -1)
        verdicts = self.verdicts(torch.cat([early, _strongest(x), clues[:, :, None]], -1))
        return Logits(pitch, *verdicts[:, :, 0].unbind(-1))


def _fold(x: Tensor) -> Tensor:
    """Halve the positions by making channels of neighbours, which keeps the detail and saves work."""
    return x.reshape(*x.shape[:2], -1, FOLD * x.shape[-1])


def _strongest(x: Tensor) -> Tensor:
    return F.max_pool2d(x.permute(0, 3, 1, 2), (1, x.shape[2])).permute(0, 2, 3, 1)


class _Conv(nn.Module):
    """A convolution over frames and positions, and a ReLU. Its weight is a matrix, as the Muon optimiser needs.

    The subclasses dilate it by reshaping their input, which trains twice as fast on a CPU as torch's dilation.
    """

    def __init__(
        self, inputs: int, outputs: int, size: tuple[int, int] = (1, 1), padding: tuple[int, int] | None = None
    ) -> None:
        super().__init__()
        self.size, self.padding = size, padding or (size[0] // 2, size[1] // 2)
        self.matrix = nn.Linear(size[0] * size[1] * inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.matrix.weight.unflatten(1, (*self.size, -1)).permute(0, 3, 1, 2)
        y = F.conv2d(x.permute(0, 3, 1, 2), weight, self.matrix.bias, padding=self.padding)
        return y.relu_().permute(0, 2, 3, 1)


class _OctaveConv(_Conv):
    """Joins positions an octave apart within one frame."""

    def __init__(self, inputs: int, outputs: int, octave: int, size: int, padding: int) -> None:
        super().__init__(inputs, outputs, (size, 1), (padding, 0))
        self.octave = octave

    def forward(self, x: Tensor) -> Tensor:
        y = super().forward(x.flatten(0, 1).unflatten(1, (-1, self.octave)))
        return y.flatten(1, 2).unflatten(0, x.shape[:2])


class _SkippingConv(_Conv):
    """Joins neighbouring positions in frames that lie `skip` apart. The number of frames must divide by it."""

    def __init__(self, width: int, skip: int) -> None:
        super().__init__(width, width, (3, 3))
        self.skip = skip

    def forward(self, x: Tensor) -> Tensor:
        y = super().forward(x.unflatten(1, (-1, self.skip)).transpose(1, 2).flatten(0, 1))
        return y.unflatten(0, (-1, self.skip)).transpose(1, 2).flatten(1, 2)

"""The front end: spectra at three time scales on one log-frequency axis."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from mgpvol.backbone.pitch import to_hertz
from spice.units import RATE

HOP = 320  # Samples between frames: 20 ms, six to a cycle of the fastest vibrato.
WINDOWS = (2048, 1024, 512)  # The longest parts the notes of a chord; the shortest follows speech.
REACH = max(WINDOWS) // 2
LOWEST_PITCH = 25.0  # 34.6 Hz, below a bass guitar's lowest string.
BINS_PER_OCTAVE = 48  # Quarter semitones.
OCTAVES = 8  # To just past half the sample rate.
BINS = OCTAVES * BINS_PER_OCTAVE
BLOCK_EDGES = (0, 128, 192, 240, 272, 304, 320, 336, 352, 368, BINS)  # Narrower where bands are wide.
SILENCE = 1e-8  # An amplitude well below one step of 24-bit audio.
LEAST_POWER = 1e-24  # Keeps the square root away from zero and from subnormal numbers, which are slow.
DYNAMIC_RANGE = 100  # Features are logarithmic down to 40 dB below the frame's peak, and linear beneath.


class LogSpectrum(nn.Module):
    """Compressed magnitudes relative to each frame's peak, so that gain changes nothing.

    The longest window moves so little in a hop that `stride` frames share it. Their number must divide by that.
    """

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.scales = nn.ModuleList(_Scale(size) for size in WINDOWS)

    def forward(self, audio: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, frames, bins, windows) features from 0 to 2.3, and the (clips, frames) log of the shortest's peak.

        Frame i of the (clips, samples) audio is centred on sample `REACH + i * HOP`.
        """
        frames = audio.unfold(-1, 2 * REACH, HOP)
        shared = audio[..., (self.stride - 1) * HOP // 2 :].unfold(-1, 2 * REACH, self.stride * HOP)
        longest, *others = self.scales
        power = torch.stack([longest(shared).repeat_interleave(self.stride, 1), *(scale(frames) for scale in others)])
        magnitude = power.add_(LEAST_POWER).sqrt_()
        peaks = magnitude.amax(-1)
        relative = magnitude.mul_(DYNAMIC_RANGE / (peaks.amax(0)[..., None] + SILENCE))
        features = relative.add_(1).log_().mul_(0.5)
        return features.permute(1, 2, 3, 0), peaks[-1].log()


class _Scale(nn.Module):
    """One window's power in triangular bands, a block at a time because the whole matrix is nearly empty."""

    window: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        centres = to_hertz(LOWEST_PITCH + np.arange(BINS) * 12 / BINS_PER_OCTAVE)
        widths = np.maximum(centres * (2 ** (1 / BINS_PER_OCTAVE) - 1), RATE / size)
        distances = np.abs(np.fft.rfftfreq(size, 1 / RATE)[:, None] - centres)
        bands = np.maximum(0, 1 - distances / widths)
        bands = bands.repeat(2, axis=0)  # A row for each real part and each imaginary part.
        blocks = [slice(*ends) for ends in pairwise(BLOCK_EDGES)]
        used = [np.flatnonzero(bands[:, block].any(axis=1)) for block in blocks]
        self.rows = [slice(int(rows[0]), int(rows[-1]) + 1) for rows in used]
        for number, (rows, block) in enumerate(zip(self.rows, blocks, strict=True)):
            weights = torch.tensor(bands[rows, block], dtype=torch.float32)
            self.register_buffer(f"block_{number}", weights, persistent=False)
        window = torch.hann_window(size, dtype=torch.float32) * 4 / size  # A sine then peaks at its amplitude.
        self.register_buffer("window", window, persistent=False)

    def forward(self, frames: Tensor) -> Tensor:
        half = len(self.window) // 2
        spectrum = torch.fft.rfft(frames[..., REACH - half : REACH + half] * self.window)
        power = torch.view_as_real(spectrum).flatten(-2).flatten(0, 1).square_()
        bands = torch.cat([power[:, rows] @ getattr(self, f"block_{n}") for n, rows in enumerate(self.rows)], 1)
        return bands.unflatten(0, frames.shape[:2])

"""The front end: spectra at three time scales on one log-frequency axis."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from mgpvol.backbone.pitch import to_hertz
from spice.units import RATE

HOP = 320
WINDOWS = (2048, 1024, 512)  # The longest parts the notes of a chord; the shortest follows speech.
REACH = max(WINDOWS) // 2
LOWEST_PITCH = 25.0  # 34.6 Hz
BINS_PER_OCTAVE = 48
BINS = 8 * BINS_PER_OCTAVE
BLOCK_EDGES = (0, 128, 192, 240, 272, 304, 320, 336, 352, 368, BINS)  # Narrower where bands are wide.
SILENCE = 1e-8  # An amplitude well below one step of 24-bit audio.


class LogSpectrum(nn.Module):
    """Compressed magnitudes relative to each frame's peak, so that gain changes nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.scales = nn.ModuleList(_Scale(size) for size in WINDOWS)

    def forward(self, audio: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, frames, bins, windows) features and (clips, frames) log levels.

        Frame i of the (clips, samples) audio is centred on sample `REACH + i * HOP`.
        """
        frames = audio.unfold(-1, 2 * REACH, HOP)
        magnitude = torch.stack([scale(frames) for scale in self.scales]).add_(SILENCE**2 * 1e-8).sqrt_()
        peak = magnitude.amax(-1) + SILENCE
        features = magnitude.mul_(100 / peak.amax(0)[..., None]).add_(1).log_().mul_(0.5)
        return features.permute(1, 2, 3, 0), peak[-1].log()


class _Scale(nn.Module):
    """One window's power in triangular bands, a block at a time because the whole matrix is nearly empty."""

    window: Tensor
    bands: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        centres = to_hertz(LOWEST_PITCH + np.arange(BINS) * 12 / BINS_PER_OCTAVE)
        widths = np.maximum(centres * (2 ** (1 / BINS_PER_OCTAVE) - 1), RATE / size)
        bands = np.maximum(0, 1 - np.abs(np.fft.rfftfreq(size, 1 / RATE)[:, None] - centres) / widths)
        bands = bands.repeat(2, axis=0)  # A row for each real part and each imaginary part.
        blocks = [slice(*ends) for ends in pairwise(BLOCK_EDGES)]
        used = [np.flatnonzero(bands[:, block].any(axis=1)) for block in blocks]
        self.blocks = [(slice(rows[0], rows[-1] + 1), block) for rows, block in zip(used, blocks, strict=True)]
        self.register_buffer("bands", torch.tensor(bands, dtype=torch.float32), persistent=False)
        self.register_buffer("window", torch.hann_window(size, dtype=torch.float32) * 4 / size, persistent=False)

    def forward(self, frames: Tensor) -> Tensor:
        half = len(self.window) // 2
        spectrum = torch.fft.rfft(frames[..., REACH - half : REACH + half] * self.window)
        power = torch.view_as_real(spectrum).flatten(-2).square_()
        return torch.cat([power[..., rows] @ self.bands[rows, block] for rows, block in self.blocks], -1)

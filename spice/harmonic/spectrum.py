"""The front end: spectra at three time scales on one log-frequency axis."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgpvol.backbone.pitch import to_hertz
from spice.units import RATE

HOP = 320  # Samples between frames: 20 ms, six to a cycle of the fastest vibrato.
WINDOWS = (2048, 1024, 512)  # The longest parts the notes of a chord; the shortest follows speech.
REACH = max(WINDOWS) // 2
LOWEST_PITCH = 25.0  # 34.6 Hz, below a bass guitar's lowest string.
BINS_PER_OCTAVE = 48  # Quarter semitones.
OCTAVES = 8  # To just past half the sample rate.
BINS = OCTAVES * BINS_PER_OCTAVE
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
        slow = longest(shared)
        scales = torch.stack([slow] * self.stride, -1).flatten(1), *(scale(frames) for scale in others)
        magnitude = torch.stack(scales, 1).add_(LEAST_POWER).sqrt_()  # (bins, windows, clips × frames)
        peaks = magnitude.amax(0)
        features = magnitude.mul_(DYNAMIC_RANGE / (peaks.amax(0) + SILENCE)).add_(1).log_().mul_(0.5)
        by_frame = features.flatten(0, 1).T.contiguous()  # torch is fastest at transposing a plain matrix.
        return by_frame.view(*frames.shape[:2], BINS, -1), peaks[-1].log().view(frames.shape[:2])


class _Scale(nn.Module):
    """One window's power in triangular bands. Their matrix is nearly empty, so each is a weighted bag of rows."""

    window: Tensor
    rows: Tensor
    starts: Tensor
    weights: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        centres = to_hertz(LOWEST_PITCH + np.arange(BINS) * 12 / BINS_PER_OCTAVE)[:, None]
        widths = np.maximum(centres * (2 ** (1 / BINS_PER_OCTAVE) - 1), RATE / size)
        triangles = np.maximum(0, 1 - np.abs(np.fft.rfftfreq(size, 1 / RATE) - centres) / widths)
        bands, rows = np.nonzero(triangles)
        buffers = {
            "window": torch.hann_window(size, dtype=torch.float32) * 4 / size,  # A sine then peaks at its amplitude.
            "rows": torch.tensor(rows),
            "starts": torch.tensor(np.searchsorted(bands, np.arange(BINS))),
            "weights": torch.tensor(triangles[bands, rows], dtype=torch.float32),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, frames: Tensor) -> Tensor:
        """(bins, clips × frames) for (clips, frames, samples)."""
        half = len(self.window) // 2
        spectrum = torch.fft.rfft(frames[..., REACH - half : REACH + half] * self.window).flatten(0, 1)
        real, imaginary = torch.view_as_real(spectrum).square_().permute(2, 1, 0)
        power = torch.add(real, imaginary, out=real.new_empty(real.shape))  # Transposed in the same pass.
        return F.embedding_bag(self.rows, power, self.starts, mode="sum", per_sample_weights=self.weights)

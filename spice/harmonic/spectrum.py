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
OCTAVES = 8  # To just past half the sample rate.
SILENCE = 1e-8  # An amplitude well below one step of 24-bit audio.
LEAST_POWER = 1e-24  # Keeps the square root away from zero and from subnormal numbers, which are slow.
DYNAMIC_RANGE = 100  # Features are logarithmic down to 40 dB below the frame's peak, and linear beneath.


class LogSpectrum(nn.Module):
    """Compressed magnitudes relative to each frame's peak, so that gain changes nothing.

    The longest window moves so little in a hop that `stride` frames share it. Their number must divide by that.
    """

    def __init__(self, bands_per_octave: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.scales = nn.ModuleList(
            _Scale(size, bands_per_octave, stride if size == max(WINDOWS) else 1) for size in WINDOWS
        )

    def forward(self, audio: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, frames, bands, windows) features from 0 to 2.3, and the (clips, frames) log of the shortest's peak.

        Frame i of the (clips, samples) audio is centred on sample `REACH + i * HOP`.
        """
        shared, *others = (scale(audio) for scale in self.scales)
        scales = shared.repeat_interleave(self.stride, 1), *others
        magnitude = torch.stack(scales, 1).add_(LEAST_POWER).sqrt_()  # (bands, windows, clips × frames)
        peaks = magnitude.amax(0)
        features = magnitude.mul_(DYNAMIC_RANGE / (peaks.amax(0) + SILENCE)).log1p_().mul_(0.5)
        by_frame = features.flatten(0, 1).T.contiguous()  # torch is fastest at transposing a plain matrix.
        return by_frame.view(len(audio), -1, *features.shape[:2]), peaks[-1].log().view(len(audio), -1)


class _Scale(nn.Module):
    """One window's power in triangular bands. Their matrix is nearly empty, so each is a weighted bag of rows."""

    window: Tensor
    rows: Tensor
    starts: Tensor
    weights: Tensor

    def __init__(self, size: int, bands_per_octave: int, stride: int) -> None:
        super().__init__()
        self.size, self.hop = size, stride * HOP
        self.margin = REACH - size // 2 + (self.hop - HOP) // 2  # Centres the window on the frames that share it.
        centres = to_hertz(LOWEST_PITCH + np.arange(OCTAVES * bands_per_octave) * 12 / bands_per_octave)[:, None]
        widths = np.maximum(centres * (2 ** (1 / bands_per_octave) - 1), RATE / size)
        triangles = np.maximum(0, 1 - np.abs(np.fft.rfftfreq(size, 1 / RATE) - centres) / widths)
        bands, rows = np.nonzero(triangles)
        buffers = {
            "window": torch.hann_window(size, dtype=torch.float32) * 4 / size,  # A sine then peaks at its amplitude.
            "rows": torch.tensor(rows),
            "starts": torch.tensor(np.searchsorted(bands, np.arange(len(centres)))),
            "weights": torch.tensor(triangles[bands, rows], dtype=torch.float32),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        """(bands, clips × frames) for (clips, samples)."""
        frames = audio[:, self.margin : audio.shape[1] - self.margin].unfold(1, self.size, self.hop)
        spectrum = torch.fft.rfft(frames * self.window).flatten(0, 1)
        real, imaginary = torch.view_as_real(spectrum).square_().permute(2, 1, 0)
        power = torch.add(real, imaginary, out=real.new_empty(real.shape))  # Transposed in the same pass.
        return F.embedding_bag(self.rows, power, self.starts, mode="sum", per_sample_weights=self.weights)

"""The encoder from a slice of one constant-Q frame to a scalar, and the decoder back."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from spice.encoder import UNBOUNDED, Encoder, Reading
from spice.paper.cqt import cqt

SLICE = 128  # Bins that the encoder sees, as published: five octaves and a third.
FIRST_BIN = 16  # 52 Hz. The bins below it hold no voice.
MOST_OFFSET = 8  # Bins by which two slices may differ, as published.
CHANNELS = (1, 2, 4, 8, 8, 8)  # Times the width, as published.
LAST_LENGTH = SLICE // 2 ** len(CHANNELS)  # Each layer halves the slice.
HEAD_UNITS = 48  # As published.
SILENCE = 1e-7  # A magnitude below one step of 24-bit audio.
VOICING_THRESHOLD = 0.75  # The confidence that stands for an expected error of σ/4, where the pitch loss turns linear.


def slices(frames: Tensor, offsets: Tensor) -> Tensor:
    """(frames, `SLICE`) of the (frames, bins), at (frames,) offsets. Moving a slice up stands for a lower pitch.

    Dividing by the peak and taking the square root are not in the paper. The root brings up the higher harmonics,
    whose shorter filters follow a glide, and a small network learns several times faster with it.
    """
    cut = frames.gather(1, FIRST_BIN + offsets[:, None] + torch.arange(SLICE, device=frames.device))
    return (cut / (cut.amax(1, keepdim=True) + SILENCE)).sqrt()


class PaperEncoder(Encoder):
    """Six convolutions, with heads for pitch and confidence. The paper's width is 64."""

    name = "paper"
    slope = None

    def __init__(self, width: int) -> None:
        super().__init__(width=width)
        self.body = nn.Sequential()
        for inputs, outputs in pairwise([1, *(width * factor for factor in CHANNELS)]):
            self.body += nn.Sequential(
                nn.Conv2d(inputs, outputs, (1, 3), padding=(0, 1), bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
                nn.MaxPool2d((1, 3), (1, 2), (0, 1)),
            )
        features = LAST_LENGTH * width * CHANNELS[-1]
        self.pitch = nn.Sequential(nn.Linear(features, HEAD_UNITS), nn.ReLU(), nn.Linear(HEAD_UNITS, 1))
        self.confidence = nn.Linear(features, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Height and confidence for (frames, `SLICE`) slices. Confidence does not train the body."""
        # One-row images with channels last: on a CPU these layers run much faster than their 1-D kin.
        features = self.body(x[:, None, :, None].permute(0, 3, 1, 2)).flatten(1)
        return self.pitch(features)[:, 0], self.confidence(features.detach())[:, 0].sigmoid()

    @torch.inference_mode()
    def read(self, audio: np.ndarray, times: np.ndarray, bounds: tuple[float, float] = UNBOUNDED) -> Reading:
        """A scalar head has one answer, so `bounds` cannot steer it."""
        frames = cqt(audio, times).to(self.device)
        middle = slices(frames, torch.full((len(frames),), MOST_OFFSET // 2, device=self.device))
        sounding = middle.amax(1) > 0.5  # Only silence peaks below 1.
        height, confidence = self(middle)
        height, confidence = (column.cpu().numpy().astype(float) for column in (height, confidence * sounding))
        return Reading(height, confidence, confidence > VOICING_THRESHOLD)


class Decoder(nn.Module):
    """The encoder's mirror image. It sees the height alone, which makes that height mean one pitch for all timbres."""

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = [width * factor for factor in reversed(CHANNELS)]
        self.stem = nn.Sequential(
            nn.BatchNorm1d(1),
            nn.Linear(1, HEAD_UNITS),
            nn.ReLU(),
            nn.Linear(HEAD_UNITS, LAST_LENGTH * channels[0]),
            nn.Unflatten(1, (1, LAST_LENGTH, channels[0])),
        )
        self.body = nn.Sequential()
        for inputs, outputs in pairwise([*channels, 1]):
            self.body += nn.Sequential(
                nn.BatchNorm2d(inputs),
                nn.ReLU(inplace=True),
                nn.ConvTranspose2d(inputs, outputs, (1, 3), (1, 2), (0, 1), output_padding=(0, 1)),
            )

    def forward(self, height: Tensor) -> Tensor:
        """(frames, `SLICE`) slices from (frames,) heights."""
        seed = self.stem(height[:, None]).permute(0, 3, 1, 2)
        return self.body(seed).flatten(1)

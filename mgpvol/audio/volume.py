"""The volume of a recording: equation 2."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.backbone.audio import read_audio
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike

RATE, WINDOW = 16000, 512  # Hz and samples, as in the paper.
HOP_SAMPLES = round(HOP * RATE)
FLOOR_DB = -100.0  # Digital silence lies this far below the loudest frame.

Scale = Literal["db", "linear"]


@dataclass(frozen=True, eq=False)
class Contour:
    """One value every 10 ms, with times in seconds."""

    times: np.ndarray
    values: np.ndarray


def volume(path: PathLike, scale: Scale = "db") -> Contour:
    """The Hann-weighted mean absolute sample over 32 ms, in dB re full scale or, if `scale` is "linear", as it is."""
    check_scale(scale)
    amplitude = amplitude_of(read_audio(path, RATE))
    if not len(amplitude):
        raise InputError(f"{path}: the recording is empty; export it again")
    return Contour(np.arange(len(amplitude)) * HOP, decibels(amplitude) if scale == "db" else amplitude)


def amplitude_of(samples: np.ndarray) -> np.ndarray:
    """y_t = Σ |w(t + τ) h(τ)| / N over centred frames of 16 kHz samples."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(np.abs(samples), WINDOW // 2), WINDOW)
    return np.einsum("tn,n->t", frames[: len(samples) : HOP_SAMPLES], np.hanning(WINDOW + 1)[:-1] / WINDOW)


def decibels(amplitude: np.ndarray) -> np.ndarray:
    # The floor follows the peak, so that gain changes nothing but the level.
    return 20 * np.log10(np.maximum(amplitude, (amplitude.max() or 1.0) * 10 ** (FLOOR_DB / 20)))


def check_scale(scale: str) -> None:
    if scale not in ("db", "linear"):
        raise InputError(f"scale={scale!r}: choose db or linear")

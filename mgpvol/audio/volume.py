"""The volume of a recording: equation 2."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mgpvol.audio.frames import HOP
from mgpvol.audio.offset import without_offset
from mgpvol.backbone.audio import read_audio
from mgpvol.backbone.decibels import amplitude, decibels
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.spectra import hann

RATE, WINDOW = 16000, 512  # Hz and samples, as in the paper.
HOP_SAMPLES = round(HOP * RATE)
FLOOR_DB = -100.0  # Digital silence lies this far below the loudest frame.
NO_POWER = 1e-30  # Stands in for 0 under a logarithm, far below any sound.
RMS_OVER_VOLUME_DB = 8.0  # For a voice: 6 dB as the window's mean is a half, and 2 dB from the shape of its wave.

Scale = Literal["db", "linear"]


@dataclass(frozen=True, eq=False)
class Contour:
    """One value every 10 ms, with times in seconds."""

    times: np.ndarray
    values: np.ndarray


def volume(path: PathLike, scale: Scale = "db", channel: int | None = None) -> Contour:
    """The Hann-weighted mean absolute sample over 32 ms, in dB re full scale or, if `scale` is "linear", as it is.

    `channel` counts from 0; by default the channels are averaged. A DC offset is removed first.
    """
    check_scale(scale)
    linear = amplitude_of(read_samples(path, channel))
    return Contour(np.arange(len(linear)) * HOP, level_of(linear) if scale == "db" else linear)


def read_samples(path: PathLike, channel: int | None = None) -> np.ndarray:
    """The samples that are measured: mono, at 16 kHz and without a DC offset. There is at least one."""
    samples = read_audio(path, RATE, channel)
    if not len(samples):
        raise InputError(f"{path}: the recording is empty; export it again")
    return without_offset(samples)


def amplitude_of(samples: np.ndarray) -> np.ndarray:
    """y_t = Σ |w(t + τ) h(τ)| / N over centred frames of 16 kHz samples."""
    padded = np.pad(samples, WINDOW // 2)
    np.abs(padded, out=padded)  # An hour is 230 MB.
    frames = sliding_window_view(padded, WINDOW)[: len(samples) : HOP_SAMPLES]
    return np.einsum("tn,n->t", frames, hann(WINDOW) / WINDOW)  # Unlike @, it makes no copy of the frames.


def level_of(linear: np.ndarray) -> np.ndarray:
    """Amplitudes in dB re full scale. The floor follows the peak, so that gain changes nothing but the level."""
    floor = (linear.max() or 1.0) * amplitude(FLOOR_DB)
    return decibels(np.maximum(linear, floor))


def power_db(power: np.ndarray) -> np.ndarray:
    """Power in dB, with digital silence at a finite floor."""
    return 10 * np.log10(np.maximum(power, NO_POWER))


def check_scale(scale: str) -> None:
    """Refuse a name that is not a `Scale`."""
    if scale not in ("db", "linear"):
        raise InputError(f"scale={scale!r}: choose db or linear")

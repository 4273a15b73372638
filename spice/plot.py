"""A pitch track over its spectrogram."""

from itertools import chain

import librosa.display
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from mgpvol.backbone.audio import stream_audio
from mgpvol.backbone.decibels import decibels
from mgpvol.backbone.files import PathLike, atomic_write, check_writable
from mgpvol.backbone.spectra import magnitudes
from spice.track import Track
from spice.units import RATE

SIZE = 1024  # Samples: 64 ms parts the harmonics of a low voice.
SHORTEST_STEP, MOST_COLUMNS = 128, 2000  # Finer than the picture's pixels.
DEPTH = 70  # dB below the peak at which the picture turns white.
HERTZ_SHOWN = (33, 4700)  # All that can be tracked.
TICKS = [50, 100, 200, 500, 1000, 2000, 4000]


def plot_track(track: Track, recording: PathLike, output: PathLike, channel: int | None = None) -> None:
    """Draw the voiced frames of a recording's track over its spectrogram, above their confidence.

    `output` is an image file, of the kind that its suffix names. `channel` is as in `estimate`.
    """
    check_writable(output, inputs=[recording, track.recording])
    step = max(SHORTEST_STEP, int(track.times.max(initial=0) * RATE / MOST_COLUMNS))
    spectrogram = _spectrogram(recording, step, channel)
    levels = decibels(spectrogram / (spectrogram.max() or 1))
    figure = Figure(figsize=(11, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[5, 1])

    image = librosa.display.specshow(
        levels, sr=RATE, hop_length=step, x_axis="s", y_axis="hz", vmin=-DEPTH, vmax=0, cmap="gray_r", ax=above
    )
    above.plot(track.times[track.voiced], track.frequency[track.voiced], ".", c="tab:red", ms=2, label="Voiced pitch")
    above.set(yscale="log", ylim=HERTZ_SHOWN, xlabel="", ylabel="Frequency (Hz)")
    above.set_yticks(TICKS, map(str, TICKS))
    above.yaxis.set_minor_locator(NullLocator())
    above.legend(loc="upper right", markerscale=4)
    figure.colorbar(image, ax=above, label="Level below the peak (dB)", pad=0.01)

    below.fill_between(track.times, track.confidence, color="tab:blue", linewidth=0)
    below.set(xlabel="Time (s)", ylabel="Confidence", xlim=(0, levels.shape[1] * step / RATE), ylim=(0, 1))
    with atomic_write(output) as draft:
        figure.savefig(draft, dpi=110)


def _spectrogram(recording: PathLike, step: int, channel: int | None) -> np.ndarray:
    """(bins, columns) magnitudes, one every `step` samples. An hour needs no more memory than a song."""
    silence = np.zeros(SIZE // 2, np.float32)  # At both ends, so that the first column is centred on time 0.
    parts, held, start = [], silence, 0  # The next column begins at `held[start]`.
    for block in chain(stream_audio(recording, RATE, channel), [silence]):
        held = np.concatenate([held, block])
        if start + SIZE <= len(held):
            parts.append(magnitudes(held[start:], SIZE, step))
            start += parts[-1].shape[1] * step
        held, start = held[start:], max(start - len(held), 0)
    return np.hstack(parts)

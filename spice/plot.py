"""A pitch track over its spectrogram."""

from itertools import chain

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from mgpvol.backbone.audio import stream_audio
from mgpvol.backbone.files import PathLike, atomic_write, check_writable
from spice.tracking import Track
from spice.units import RATE

SIZE = 1024
MOST_COLUMNS = 2000
TICKS = [50, 100, 200, 500, 1000, 2000, 4000]


def plot_track(track: Track, recording: PathLike, output: PathLike, channel: int | None = None) -> None:
    """Draw the voiced frames of a recording's track over its spectrogram, above their confidence."""
    check_writable(output, inputs=[recording, track.recording])
    step = max(128, int(track.times[-1] * RATE / MOST_COLUMNS))
    decibels = _spectrogram(recording, step, channel)
    figure = Figure(figsize=(11, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[5, 1])
    edges = (np.arange(len(decibels) + 1) - 0.5) * step / RATE, (np.arange(1, SIZE // 2 + 2) - 0.5) * RATE / SIZE
    image = above.pcolormesh(*edges, decibels.T[1:], vmin=-70, vmax=0, cmap="gray_r", rasterized=True)
    above.plot(track.times[track.voiced], track.frequency[track.voiced], ".", c="tab:red", ms=2, label="Voiced pitch")
    above.set(yscale="log", ylim=(33, 4500), ylabel="Frequency (Hz)")
    above.set_yticks(TICKS, map(str, TICKS))
    above.yaxis.set_minor_locator(NullLocator())
    above.legend(loc="upper right", markerscale=4)
    figure.colorbar(image, ax=above, label="Level below the peak (dB)", pad=0.01)
    below.fill_between(track.times, track.confidence, color="tab:blue", linewidth=0)
    below.set(xlabel="Time (s)", ylabel="Confidence", xlim=(0, edges[0][-1]), ylim=(0, 1))
    with atomic_write(output) as draft:
        figure.savefig(draft, dpi=110)


def _spectrogram(recording: PathLike, step: int, channel: int | None) -> np.ndarray:
    """(columns, bins) in dB. It keeps one column every `step` samples, so an hour needs no more memory than a song."""
    columns, held, start = [], np.zeros(SIZE // 2), 0
    for block in chain(stream_audio(recording, RATE, channel), [np.zeros(SIZE // 2)]):
        held = np.concatenate([held, block])
        while start + SIZE <= len(held):
            columns.append(np.abs(np.fft.rfft(held[start : start + SIZE] * np.hanning(SIZE))))
            start += step
        held, start = held[start:], max(start - len(held), 0)
    magnitude = np.array(columns) + 1e-14
    return 20 * np.log10(magnitude / max(magnitude.max(), 1e-9))

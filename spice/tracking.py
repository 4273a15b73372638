"""From a file or an array to a pitch track, a chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike as FilePath
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.backbone.pitch import to_hertz, to_pitch
from mgpvol.backbone.tables import write_table
from spice.encoder import Encoder, Reading
from spice.model import Model, ModelLike, as_model
from spice.stream import Chunk, chunks

SHORTEST_HOP = 0.001
LOWEST, HIGHEST = 34.5, 2200.0


@dataclass(frozen=True)
class Track:
    """One row a frame: its centre in seconds, a frequency in Hz even where unvoiced, and the chance that the
    frame is voiced with a pitch within 50 cents of that frequency."""

    times: np.ndarray
    frequency: np.ndarray
    confidence: np.ndarray
    voiced: np.ndarray
    recording: Path | None = field(default=None, repr=False)  # The file tracked, which saving must not replace.

    def columns(self) -> dict[str, np.ndarray]:
        """CREPE's columns and `voiced`, rounded as they are written."""
        frequency, confidence = self.frequency.round(3), self.confidence.round(4)
        return {"time": self.times, "frequency": frequency, "confidence": confidence, "voiced": self.voiced}

    def save(self, path: PathLike) -> None:
        """Write the columns as CSV."""
        check_writable(path, inputs=[self.recording])
        write_table(path, self.columns())


Columns = TypeVar("Columns", Track, Reading)


def estimate(
    audio: PathLike | ArrayLike,
    sr: float | None = None,
    *,
    hop: float = 0.01,
    fmin: float | None = None,
    fmax: float | None = None,
    channel: int | None = None,
    model: ModelLike = None,
) -> Track:
    """Track the pitch of a recording: a path, or samples at `sr` Hz with an optional axis of channels.

    Frames are `hop` seconds apart, from 0 to the end. `fmin` and `fmax` bound the search, in Hz. Channels are
    averaged unless `channel`, counted from 0, picks one. `model` is a file or a `Model`; by default the shipped one.
    """
    check_settings(hop, fmin, fmax)
    model, bounds = as_model(model), (fmin or LOWEST, fmax or HIGHEST)
    parts, done = [], 0
    for chunk in chunks(audio, sr, channel):
        if (count := int(np.ceil(chunk.stop / hop - 1e-9))) > done:
            parts.append(_track(model, chunk, np.arange(done, count) * hop, bounds))
            done = count
    return replace(joined(parts), recording=Path(audio).resolve() if isinstance(audio, str | FilePath) else None)


def read_at(encoder: Encoder, path: PathLike, times: np.ndarray) -> Reading:
    """What an encoder hears in a file at these sorted times. Those past its end are read at its end."""
    parts, done = [], 0
    for chunk in chunks(path):
        if (count := len(times) if chunk.is_last else int(np.searchsorted(times, chunk.stop))) > done:
            parts.append(encoder.read(chunk.audio, np.minimum(times[done:count], chunk.stop) - chunk.start))
            done = count
    return joined(parts)


def check_settings(hop: float, fmin: float | None, fmax: float | None) -> None:
    if not SHORTEST_HOP <= hop <= 1:
        raise InputError(f"a hop of {hop:g} is out of range; give seconds from {SHORTEST_HOP} to 1, such as 0.01")
    low, high = LOWEST if fmin is None else fmin, HIGHEST if fmax is None else fmax
    if not (0 <= low < high and low < HIGHEST and high > LOWEST):
        raise InputError(
            f"no pitch can be found from {low:g} to {high:g} Hz; put fmin below fmax, within {LOWEST:g} to {HIGHEST:g}"
        )


def _track(model: Model, chunk: Chunk, times: np.ndarray, bounds: tuple[float, float]) -> Track:
    low, high = np.sort(model.height(to_pitch(bounds)))
    reading = model.encoder.read(chunk.audio, times - chunk.start, (low, high))
    found = to_hertz(model.pitch(reading.height))
    frequency = np.clip(found, *bounds)
    inside = np.abs(to_pitch(found) - to_pitch(frequency)) < 0.5
    return Track(times, frequency, reading.confidence * inside, reading.voiced & inside)


def joined(parts: Sequence[Columns]) -> Columns:
    """Consecutive parts as one."""
    names = [column.name for column in fields(parts[0]) if column.name != "recording"]
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **columns)

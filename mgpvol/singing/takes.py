"""A folder of recordings and scores, as aligned notes and the values that were sung on them."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mgpvol.alignment import takes as aligned
from mgpvol.audio.frames import Frames
from mgpvol.audio.pitch import Tracker
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.score.formats import naming
from mgpvol.score.notes import Score

Quantity = Literal["db", "linear", "cents"]
QUIETEST_DB = -60.0  # Below this, relative to the song, a frame says more about a noise gate than about the singer.
FURTHEST_CENTS = 700.0  # Further than this from the note, the tracker has slipped or another note is being sung.


@dataclass(frozen=True, eq=False)
class Take:
    """One performance: a value for each of `frames`, which are those of the score that were heard."""

    name: str
    score: Score
    frames: Frames
    values: np.ndarray

    def only(self, kept: np.ndarray) -> "Take":
        """The take with some of its frames. The whole score still gives them their context."""
        return replace(self, frames=Frames(self.frames.number[kept], self.frames.note[kept]), values=self.values[kept])

    def timeline(self, length: int) -> np.ndarray:
        """The values on the first `length` frames from time 0, NaN where there is none."""
        values = np.full(max(length, self.frames.number[-1] + 1), np.nan)
        values[self.frames.number] = self.values
        return values[:length]


def read_takes(
    folder: PathLike, tracker: Tracker, quantity: Quantity = "db", progress: bool = True, **reading: Any
) -> list[Take]:
    """The values of one quantity in each take of a folder."""
    measures: dict[str, Any] = {quantity: lambda recording: recording.pitch if quantity == "cents" else recording.level}
    takes = []
    for one in aligned.read_takes(folder, tracker, measures, aligned.Reading(**reading), progress):
        take = Take(one.name, one.score, one.frames, np.zeros(len(one.frames)))
        with naming(one.path):
            contour = one.contours[quantity]
            takes.append(_with_pitch(take, contour) if quantity == "cents" else _with_volume(take, contour, quantity))
    return takes


def _with_volume(take: Take, level: np.ndarray, quantity: Quantity) -> Take:
    """Relative to the median inside notes, so that the microphone's gain does not matter."""
    sung = level[take.frames.number]
    if not len(sung) or np.median(sung) < level.max() + QUIETEST_DB:
        raise InputError("the recording is silent during most of its notes; check that the score is this recording's")
    relative = np.maximum(sung - np.median(sung), QUIETEST_DB)
    return replace(take, values=relative if quantity == "db" else 10 ** (relative / 20))


def _with_pitch(take: Take, pitch: np.ndarray) -> Take:
    """Cents from the written note, on voiced frames."""
    heard = pitch[take.frames.number]
    cents = 100 * (heard - take.score.pitch[take.frames.note])
    if not (near := np.abs(cents) < FURTHEST_CENTS).any():
        raise InputError("nothing was sung near the written pitches; check that the score is this recording's")
    return replace(take, values=cents).only(near)

"""Volume, as the paper measures it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.audio.recording import Recording
from mgpvol.audio.volume import Scale, check_scale
from mgpvol.backbone.decibels import amplitude, decibels
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.states.state import State
from mgpvol.score.notes import Score
from mgpvol.singing.priors import DB_UNIT, VOLUME_SIZES, VOLUME_STATES, SizeTable
from mgpvol.singing.targets.base import Target
from mgpvol.storage.schema import stored

QUIETEST_DB = -60.0  # Below this, relative to the song, a frame says more about a noise gate than about the singer.
LEAST_GAIN = 0.1  # A linear prediction may reach zero or below, where its gain stops at −20 dB.
DB_PER_MARK = 3.0  # So pp to ff spans 15 dB, which trained voices manage on most notes.
MEDIAN_FRAMES = 500  # An even sample of this many frames stands for the song.


@stored("volume target", "scale")
@dataclass(frozen=True, init=False)
class Volume(Target):
    """Relative to the song's median inside notes, so that the microphone's gain does not matter.

    `scale` is "db", or "linear" for the paper's amplitude.
    """

    scale: Scale = "db"
    states: ClassVar[tuple[State, ...]] = VOLUME_STATES
    sizes: ClassVar[SizeTable] = VOLUME_SIZES

    def __init__(self, scale: Scale = "db") -> None:
        check_scale(scale)
        super().__init__("volume", "dB" if scale == "db" else "× median")
        object.__setattr__(self, "scale", scale)

    @property
    def label(self) -> str:
        return "Volume (dB re the song's median)" if self.scale == "db" else "Volume (× the song's median)"

    def measure(self, recording: Recording) -> np.ndarray:
        return recording.level

    def values(self, contour: np.ndarray, score: Score, frames: Frames) -> np.ndarray:
        sung = contour[frames.number]
        if not len(sung) or np.median(sung) < contour.max() + QUIETEST_DB:
            raise InputError(
                "the recording is silent during most of its notes; check that the score is this recording's"
            )
        relative = np.maximum(sung - np.median(sung), QUIETEST_DB)
        return relative if self.scale == "db" else amplitude(relative)

    def units(self, values: np.ndarray) -> tuple[float, float]:
        return 0.0, DB_UNIT

    def written(self, score: Score) -> np.ndarray:
        """A few dB for each step of the written dynamics from the song's mean. A note without a mark has that."""
        marks = score.extra.get("dynamic")
        if marks is None or not np.isfinite(marks).any():
            return np.zeros(len(score))
        known = np.isfinite(marks)
        return DB_PER_MARK * np.where(known, marks - np.average(marks[known], weights=score.duration[known]), 0)

    def centring(self, predictive: Predictive) -> float:
        """The song's median is the flat value by definition."""
        return self.flat - _song_median(predictive)

    @property
    def flat(self) -> float:
        return 0.0 if self.scale == "db" else 1.0

    def scaled(self, values: np.ndarray, strength: float) -> np.ndarray:
        gain = strength * self.gain_db(values)
        return gain if self.scale == "db" else amplitude(gain)

    def gain_db(self, values: np.ndarray) -> np.ndarray:
        return values if self.scale == "db" else decibels(np.maximum(values, LEAST_GAIN))


def _song_median(predictive: Predictive) -> float:
    """The median of all frames taken together."""
    some = predictive[:: int(np.ceil(len(predictive.mean) / MEDIAN_FRAMES))]
    pooled = (part.reshape(1, -1) for part in (some.weights / len(some.mean), some.means, some.scales))
    return float(Predictive(*pooled).quantile(0.5)[0])

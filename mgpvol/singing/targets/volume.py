"""Volume, as the paper measures it."""

from dataclasses import dataclass

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.audio.recording import Recording
from mgpvol.audio.volume import Scale, check_scale
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.predictive import Predictive
from mgpvol.score.notes import Score
from mgpvol.singing.targets.base import Target
from mgpvol.storage.schema import stored

QUIETEST_DB = -60.0  # Below this, relative to the song, a frame says more about a noise gate than about the singer.
LEAST_GAIN = 0.1  # A linear prediction may reach zero or below, where its gain stops at −20 dB.
MEDIAN_FRAMES = 500  # An even sample of this many frames stands for the song.


@stored("volume target", "scale")
@dataclass(frozen=True, init=False)
class Volume(Target):
    """Relative to the song's median inside notes, so that the microphone's gain does not matter.

    `scale` is "db", or "linear" for the paper's amplitude.
    """

    scale: Scale = "db"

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
        return relative if self.scale == "db" else 10 ** (relative / 20)

    def finish(self, predictive: Predictive, score: Score, frames: Frames, band: float) -> Predictive:
        """Continuous at joins, and with the song's median where it is by definition."""
        continuous = super().finish(predictive, score, frames, band)
        return continuous.transformed(self.flat - _song_median(continuous), 1)

    @property
    def flat(self) -> float:
        return 0.0 if self.scale == "db" else 1.0

    def gain_db(self, values: np.ndarray) -> np.ndarray:
        return values if self.scale == "db" else 20 * np.log10(np.maximum(values, LEAST_GAIN))


def _song_median(predictive: Predictive) -> float:
    """The median of all frames taken together."""
    some = predictive[:: int(np.ceil(len(predictive.mean) / MEDIAN_FRAMES))]
    pooled = (part.reshape(1, -1) for part in (some.weights / len(some.mean), some.means, some.scales))
    return float(Predictive(*pooled).quantile(0.5)[0])

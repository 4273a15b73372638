"""One performance of a score: what is exported, drawn and heard."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mgpvol.audio.frames import HOP, Frames
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.pitch import to_hertz
from mgpvol.score.notes import Score
from mgpvol.singing.targets.base import Target


@dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """A value of each target on frames 10 ms apart, from time 0, and NaN in rests: `performance["pitch"]`.

    The volume is that of the sounding voice, without consonants and breaths, which a synthesiser makes for itself.
    """

    score: Score
    curves: Mapping[Target, np.ndarray]
    source: Path | None = None  # The score's file, which no output may replace.
    vibrato: np.ndarray | None = None
    """The cents of its pitch that are vibrato."""

    def __repr__(self) -> str:
        return f"<Performance: {' and '.join(self.names)} over {len(self.times) * HOP:.1f} s>"

    def __getitem__(self, name: str) -> np.ndarray:
        return self.curves[self._target(name)]

    @property
    def names(self) -> tuple[str, ...]:
        """The targets that it holds."""
        return tuple(target.name for target in self.curves)

    @property
    def times(self) -> np.ndarray:
        """Seconds, as (frames,)."""
        return np.arange(len(next(iter(self.curves.values())))) * HOP

    @property
    def volume(self) -> np.ndarray:
        """In dB from the song's median, whatever scale it was learned on."""
        return self._target("volume").gain_db(self["volume"])

    @property
    def pitch(self) -> np.ndarray:
        """In cents from the written note."""
        return self["pitch"]

    @property
    def hertz(self) -> np.ndarray:
        """The sung pitch."""
        frames, written = Frames.of(self.score), np.full(len(self.times), np.nan)
        written[frames.number] = self.score.pitch[frames.note]
        return to_hertz(written + self.pitch / 100)

    def _target(self, name: str) -> Target:
        for target in self.curves:
            if target.name == name:
                return target
        held = " and ".join(self.names)
        raise InputError(f"this performance has {held}, not {name}; fit the singer with that target")

"""One recording in memory, and what can be measured from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mgpvol.audio.damage import Damage, spectral_damage
from mgpvol.audio.frames import HOP
from mgpvol.audio.pitch import PitchTrack, Tracker, pitch_on_frames
from mgpvol.audio.silences import Silences
from mgpvol.audio.volume import RATE, RMS_OVER_VOLUME_DB, amplitude_of, level_of, read_samples
from mgpvol.backbone.files import PathLike

COARSE_HOP = 0.032  # Seconds. Fine enough to align by, and three times as quick to track.
SINGING_RANGE_DB = 20.0  # A pitch further below the loud singing than this is a neighbour's, or an echo.


@dataclass(frozen=True, eq=False)
class Recording:
    """Mono `samples` at `rate` Hz. Each measurement is made when it is first asked for, and only once."""

    path: Path
    samples: np.ndarray
    tracker: Tracker
    rate = RATE

    @classmethod
    def read(cls, path: PathLike, tracker: Tracker, channel: int | None = None) -> Recording:
        """One `channel` of a file, counted from 0, or the mean of all."""
        return cls(Path(path), read_samples(path, channel), tracker)

    @cached_property
    def level(self) -> np.ndarray:
        """The volume in dB re full scale, every 10 ms."""
        return level_of(amplitude_of(self.samples))

    @cached_property
    def track(self) -> PitchTrack:
        """The pitch tracker's output, every 10 ms."""
        return self.tracker(self.samples, sr=RATE, hop=HOP)

    @cached_property
    def pitch(self) -> np.ndarray:
        """The MIDI pitch on the frames of `level`, NaN where there is no voice."""
        return pitch_on_frames(self.track, len(self.level))

    def coarse_track(self) -> PitchTrack:
        """A track to align by: the fine one if that has been made, and else a quicker one."""
        return self.track if "track" in vars(self) else self._quick_track

    @cached_property
    def singing(self) -> np.ndarray:
        """The coarse track's MIDI pitch on the frames of `level`, NaN where it is too soft to be this singer's."""
        return np.where(self.level > self._loud_singing - SINGING_RANGE_DB, self._coarse_pitch, np.nan)

    @cached_property
    def dropouts(self) -> np.ndarray:
        """(dropouts, 2): the start and end in seconds of each gap that was cut out of the sound."""
        return self._silences.dropouts()

    @cached_property
    def damage(self) -> set[Damage] | None:
        """What has been done to the sound; None if there is too little singing to tell."""
        found = spectral_damage(self.samples, self.singing)
        return found | {Damage.GATING} if found is not None and self._silences.are_gated() else found

    @cached_property
    def _quick_track(self) -> PitchTrack:
        return self.tracker(self.samples, sr=RATE, hop=COARSE_HOP)

    @cached_property
    def _coarse_pitch(self) -> np.ndarray:
        return pitch_on_frames(self.coarse_track(), len(self.level))

    @cached_property
    def _loud_singing(self) -> float:
        """The upper quartile of the voice's level, in dB re full scale."""
        voiced = self.level[~np.isnan(self._coarse_pitch)]
        return float(np.percentile(voiced if len(voiced) else self.level, 75))

    @cached_property
    def _silences(self) -> Silences:
        return Silences.of(self.samples, self._loud_singing + RMS_OVER_VOLUME_DB)


Measure = Callable[[Recording], np.ndarray]  # Gives a contour: a value every 10 ms from time 0, or NaN.

"""One recording as it was heard, and what there is to say about it. `fit`, `apply` and `transcribe` share this."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mgpvol.alignment.align import Alignment
from mgpvol.alignment.lyrics import misplaced_lyrics
from mgpvol.alignment.names import readable
from mgpvol.alignment.straying import unscored_singing
from mgpvol.alignment.wording import count, listed
from mgpvol.audio.damage import Damage
from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.pitch import PitchTrack
from mgpvol.audio.recording import Measure, Recording
from mgpvol.audio.silences import spoilt_frames
from mgpvol.audio.windows import runs
from mgpvol.backbone.errors import InputError
from mgpvol.score.notes import Score

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Hearing:
    """What is kept of a `Recording` once its samples are let go, under the same names."""

    path: Path
    contours: Mapping[str, np.ndarray]
    track: PitchTrack
    level: np.ndarray
    singing: np.ndarray
    dropouts: np.ndarray
    damage: set[Damage] | None

    @classmethod
    def of(cls, recording: Recording, measures: Mapping[str, Measure] | None = None) -> Hearing:
        """The `measures` are taken first: if one needs the fine pitch track, no coarse one is made."""
        contours = {name: measure(recording) for name, measure in (measures or {}).items()}
        checks = recording.level, recording.singing, recording.dropouts, recording.damage
        return cls(recording.path, contours, recording.coarse_track(), *checks)

    @property
    def has_backing(self) -> bool:
        """Whether music lies behind the voice, so that neither its volume nor its pitch can be believed."""
        return Damage.BACKING in (self.damage or ())

    @property
    def faults(self) -> str:
        """The damage in words, such as `heavy compression and reverberation`."""
        return listed([damage.value for damage in Damage if damage in (self.damage or ())])

    def warn(self, sentence: str) -> None:
        """Tell the user something about this recording."""
        log.warning("%s: %s", readable(self.path), sentence)

    def accept_damage(self, insisting: bool) -> None:
        """Name the damage to a recording that is about to be used. Backing is refused unless the user insists."""
        if self.has_backing and not insisting:
            raise InputError(
                f"{readable(self.path)}: the recording has backing, which would be taken for the voice; use the voice "
                "alone, choose its --channel, or insist with --keep-damaged"
            )
        if self.damage:
            self.warn(f"The recording has {self.faults}, so its volume is not the singer's own.")

    def report(self, alignment: Alignment) -> None:
        """Say what was changed to fit the score, and what singing the score lacks."""
        for change in alignment.changes:
            self.warn(change)
        singing = self.singing.copy()
        for start, end in alignment.strays:  # These have been reported.
            singing[round(start / HOP) : round(end / HOP)] = np.nan
        if passages := unscored_singing(alignment.score, singing):
            spans = listed([f"from {start:.1f} to {end:.1f} s" for start, end in passages])
            self.warn(f"The score lacks the singing {spans}.")

    def without_misplaced_lyrics(self, alignment: Alignment) -> Score:
        """The aligned score, less the lyrics that fit worse than none. Damage hides consonants, and is no evidence."""
        score = alignment.score
        if self.damage:
            return score
        misplaced = misplaced_lyrics(score, np.where(self._spoilt, np.nan, self.level), alignment.sung)
        for first, stop in runs(misplaced):
            self.warn(
                f"Left out the lyrics from {score.onset[first]:.1f} to {score.offset[stop - 1]:.1f} s, "
                "which fit the singing worse than none. They may be shifted by a note."
            )
        lyric = ["" if wrong else text for text, wrong in zip(score.lyric, misplaced, strict=True)]
        return replace(score, lyric=tuple(lyric)) if misplaced.any() else score

    def sound_frames(self, alignment: Alignment) -> Frames:
        """The frames of the notes that were sung, less those of dropouts."""
        frames = Frames.of(alignment.score)
        frames = frames.only(alignment.sung[frames.note] & (frames.number < len(self.level)))
        middles = self.dropouts.mean(axis=1)
        in_notes = middles[np.isin(np.rint(middles / HOP), frames.number)]
        if len(in_notes) and Damage.GATING not in (self.damage or ()):
            times = listed([f"{time:.1f}" for time in in_notes])
            self.warn(f"Left out {count(len(in_notes), 'dropout')} (at seconds {times}).")
        return frames.only(~self._spoilt[frames.number])

    @property
    def _spoilt(self) -> np.ndarray:
        return spoilt_frames(self.dropouts, len(self.level))

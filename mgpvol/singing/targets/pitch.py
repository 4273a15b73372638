"""Pitch, in cents from the written note."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.audio.recording import Recording
from mgpvol.mixture.states.state import State
from mgpvol.score.notes import Score
from mgpvol.singing.motion import Motion
from mgpvol.singing.observations import Observations
from mgpvol.singing.ornaments import Ornaments
from mgpvol.singing.priors import CENTS_UNIT, PITCH_SIZES, PITCH_STATES, SizeTable
from mgpvol.singing.rehearsal import rehearsed
from mgpvol.singing.strengths import Strengths
from mgpvol.singing.targets.base import Sung, Target
from mgpvol.singing.voice import Voice
from mgpvol.storage.schema import stored

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

FURTHEST_CENTS = 700.0  # Further than this from the note, the tracker has slipped or another note is being sung.
VIBRATO_HERTZ = 5.5  # The middle of singers' range.


@stored("pitch target")
@dataclass(frozen=True, init=False)
class Pitch(Target):
    """Cents from the written note, on voiced frames."""

    states: ClassVar[tuple[State, ...]] = PITCH_STATES
    sizes: ClassVar[SizeTable] = PITCH_SIZES
    song_variation: ClassVar[tuple[float, float]] = 0.2, 0.2
    novelty: ClassVar[float] = 0.02  # Even an unusual note is sung near its pitch.
    baseline: ClassVar[str] = "written note"
    # The mean follows the glides at a note's edges. What is left to sample is the vibrato of the longest notes.
    passage_frames: ClassVar[int] = 1200
    settling_frames: ClassVar[int] = 30

    def __init__(self) -> None:
        super().__init__("pitch", "cents")

    @property
    def label(self) -> str:
        return "Pitch (cents from the written note)"

    def measure(self, recording: Recording) -> np.ndarray:
        return recording.pitch

    def values(self, contour: np.ndarray, score: Score, frames: Frames) -> np.ndarray:
        cents = 100 * (contour[frames.number] - score.pitch[frames.note])
        if np.isfinite(cents).any():  # A take that was not aligned may be in another octave than its score.
            cents -= 1200 * np.round(np.nanmedian(cents) / 1200)
        return np.where(np.abs(cents) < FURTHEST_CENTS, cents, np.nan)

    def residual_kernels(self) -> tuple[Kernel, ...]:
        from mgpvol.singing.copula import vibrato

        return *super().residual_kernels(), vibrato(VIBRATO_HERTZ)

    def units(self, values: np.ndarray) -> tuple[float, float]:
        return 0.0, CENTS_UNIT

    def origin(self, score: Score) -> np.ndarray:
        return 100 * score.pitch

    def baseline_values(self, values: np.ndarray) -> np.ndarray:
        return np.r_[values, -values]  # Centred on the written note.

    def passage_order(self, score: Score) -> np.ndarray:
        return -score.duration

    def rehearse(self, takes: Sequence[Observations], voice_at: Callable[[Score], Voice]) -> tuple[Motion, Ornaments]:
        return rehearsed(takes, voice_at)

    def performed(
        self, voice: Voice, contour: np.ndarray, rng: np.random.Generator | None, strengths: Strengths
    ) -> Sung:
        return Sung(*voice.melody.sung(contour, voice.ornaments, rng, strengths))

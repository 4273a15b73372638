"""What every target is, and does unless it knows better."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from mgpvol.alignment.takes import Take
from mgpvol.audio.frames import Frames
from mgpvol.audio.recording import Measure, Recording
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.states.state import State
from mgpvol.score.formats import naming
from mgpvol.score.notes import Score
from mgpvol.singing.motion import Motion
from mgpvol.singing.observations import Observations
from mgpvol.singing.ornaments import Ornaments
from mgpvol.singing.priors import GENERAL_SIZES, GENERAL_STATES, SizeTable
from mgpvol.singing.strengths import Strengths
from mgpvol.storage.schema import stored

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

    from mgpvol.singing.voice import Voice

RESIDUAL_LENGTHSCALES = (0.5, 0.055, 0.019)  # Seconds: a whole note, a consonant, and a flutter.
MOST_MISSING_FRAMES = 15  # A window of 2,048 samples that is not padded loses 13.


class Sung(NamedTuple):
    """A contour as it is performed, and the part of it that is vibrato if it is one of pitch."""

    contour: np.ndarray
    vibrato: np.ndarray | None = None


@stored("target", "name", "unit")
@dataclass(frozen=True)
class Target:
    """One side of singing to model. `contour` takes a `Recording`, and gives a value every 10 ms from time 0, or NaN.

        def rolloff(recording):
            return librosa.feature.spectral_rolloff(y=recording.samples, sr=recording.rate, hop_length=160)[0]

        singer = mgpvol.fit("takes/", target=["volume", mgpvol.Target("rolloff", "Hz", rolloff)])

    A subclass can change the rest: its states and terms, and how predictions are finished and exported.
    """

    name: str
    unit: str
    contour: Measure | None = field(default=None, repr=False, compare=False)

    states: ClassVar[tuple[State, ...]] = GENERAL_STATES
    """The default model's states, the usual one last."""
    sizes: ClassVar[SizeTable] = GENERAL_SIZES
    """The prior sizes of its terms."""
    song_variation: ClassVar[tuple[float, float]] = 0.1, 0.28
    """How far a new song lies from a fit, in prior standard deviations: always, and further if that had one take."""
    novelty: ClassVar[float] = 0.15
    """The variance, in the model's units, that is added for notes higher, longer or faster than any it learned."""
    baseline: ClassVar[str] = "constant"
    """What `evaluate` calls the prediction that ignores the score."""
    passage_frames: ClassVar[int] = 8000
    """How many frames a copula is tuned on: enough for steady medians, and quick to predict."""
    settling_frames: ClassVar[int] = 0
    """How many frames at the start of each note are left out of that."""

    @property
    def label(self) -> str:
        """For a figure's axis."""
        return f"{self.name.capitalize()} ({self.unit})"

    # Measuring

    def measure(self, recording: Recording) -> np.ndarray:
        """The whole recording's contour."""
        if self.contour is None:
            raise InputError(f"the target {self.name!r} has no way to measure a recording; give it a contour function")
        contour = np.squeeze(np.asarray(self.contour(recording), float))
        wanted = len(recording.level)
        # Framing conventions differ by up to a window, and another hop would differ by far more.
        if contour.ndim != 1 or abs(len(contour) - wanted) > max(MOST_MISSING_FRAMES, 0.01 * wanted):
            raise InputError(
                f"the contour of {self.name!r} has shape {contour.shape}; "
                f"give a value every 10 ms, which is {wanted} here"
            )
        return np.pad(contour, (0, max(wanted - len(contour), 0)), constant_values=np.nan)

    def values(self, contour: np.ndarray, score: Score, frames: Frames) -> np.ndarray:
        """What is modelled on each of the frames, or NaN."""
        return contour[frames.number]

    def observe(self, take: Take) -> Observations:
        """The values in a take that was read with this target's `measure`."""
        with naming(take.path):
            values = self.values(take.contours[self.name], take.score, take.frames)
            if not np.isfinite(values).any():
                raise InputError(f"no {self.name} was found in any note; check that the score is this recording's")
        return Observations(take.name, take.score, take.frames, values, take.song).only(np.isfinite(values))

    # Modelling

    def units(self, values: np.ndarray) -> tuple[float, float]:
        """The centre and the scale by which the states' anchors are meant, given the training values."""
        return float(np.median(values)), float(values.std()) if np.ptp(values) else 1.0

    def written(self, score: Score) -> np.ndarray:
        """What the score's markings add to each note before anything is learned. The model learns the rest."""
        return np.zeros(len(score))

    def origin(self, score: Score) -> np.ndarray:
        """What each note's values are measured from. It is their sum that is continuous where notes join."""
        return np.zeros(len(score))

    def centring(self, predictive: Predictive) -> float:
        """What must be added to a whole song's prediction to make it true to the target's definition."""
        return 0.0

    def residual_kernels(self) -> tuple[Kernel, ...]:
        """The kernels of the per-note residual GP, on seconds since the onset, where the experts are not states."""
        from mgpvol.mixture.kernels import rbf

        return tuple(map(rbf, RESIDUAL_LENGTHSCALES))

    def baseline_values(self, values: np.ndarray) -> np.ndarray:
        """The values whose distribution is the baseline, given those of training."""
        return values

    # Sampling

    def passage_order(self, score: Score) -> np.ndarray:
        """A number for each note. Samples are tuned on the notes with the lowest."""
        return score.onset

    def rehearse(
        self, takes: Sequence[Observations], voice_at: Callable[[Score], Voice]
    ) -> tuple[Motion | None, Ornaments]:
        """What the takes show beyond the model of states that was fitted to them, which `voice_at` puts at a score."""
        return None, Ornaments()

    def performed(
        self, voice: Voice, contour: np.ndarray, rng: np.random.Generator | None, strengths: Strengths
    ) -> Sung:
        """The voice's phrasing or, with random numbers, one of its takes, with any ornaments and at these strengths."""
        return Sung(self.scaled(contour, strengths.dynamics))

    # Exporting

    @property
    def flat(self) -> float:
        """The value of a performance without expression, about which an export's strength scales."""
        return 0.0

    def scaled(self, values: np.ndarray, strength: float) -> np.ndarray:
        """The values with their departure from a flat performance multiplied by `strength`."""
        return self.flat + strength * (values - self.flat)

    def gain_db(self, values: np.ndarray) -> np.ndarray:
        """The values as a gain in dB, which is what goes into a score or onto a recording."""
        raise InputError(f"only volume can be a gain, and this is {self.name}; fit volume, or write a .csv file")

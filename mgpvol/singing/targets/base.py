"""What every target is, and does unless it knows better."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.alignment.takes import Take
from mgpvol.audio.frames import Frames
from mgpvol.audio.recording import Measure, Recording
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.kernels import rbf
from mgpvol.mixture.predictive import Predictive
from mgpvol.score.formats import naming
from mgpvol.score.notes import Score
from mgpvol.singing.joins import joined
from mgpvol.singing.observations import Observations
from mgpvol.singing.terms import Crossings
from mgpvol.storage.schema import stored

RESIDUAL_LENGTHSCALES = (0.5, 0.055, 0.019)  # Seconds: a whole note, a consonant, and a flutter.
MOST_MISSING_FRAMES = 15  # A window of 2,048 samples that is not padded loses 13.


@stored("target", "name", "unit")
@dataclass(frozen=True)
class Target:
    """One side of singing to model. `contour` takes a `Recording`, and gives a value every 10 ms from time 0, or NaN.

        def centroid(recording):
            return librosa.feature.spectral_centroid(y=recording.samples, sr=recording.rate, hop_length=160)[0]

        singer = mgpvol.fit("takes/", target=["volume", mgpvol.Target("brightness", "Hz", centroid)])

    A subclass can change the rest: its terms, how predictions are finished and sampled, and how they are exported.
    """

    name: str
    unit: str
    contour: Measure | None = field(default=None, repr=False, compare=False)

    crossings: ClassVar[Crossings] = {}
    """Terms of the default trend, beyond those that every target has."""
    novelty: ClassVar[float] = 0.5
    """The share of its variance that is unknown for notes higher, longer or faster than any that were learned."""
    baseline: ClassVar[str] = "constant"
    """What `evaluate` calls the prediction that ignores the score."""
    passage_frames: ClassVar[int] = 8000
    """How many frames samples are tuned on: enough for steady medians, and quick to predict."""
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
        return Observations(take.name, take.score, take.frames, values).only(np.isfinite(values))

    # Modelling

    def residual_kernels(self) -> tuple[Kernel, ...]:
        """The kernels of the default's per-note residual GP, on seconds since the onset."""
        return tuple(map(rbf, RESIDUAL_LENGTHSCALES))

    def finish(self, predictive: Predictive, score: Score, frames: Frames, band: float) -> Predictive:
        """The prediction with what is known of any performance, but not to a model of single notes.

        `band` scales its spread.
        """
        return joined(predictive, frames, band)

    def baseline_values(self, values: np.ndarray) -> np.ndarray:
        """The values whose distribution is the baseline, given those of training."""
        return values

    # Sampling

    def passage_order(self, score: Score) -> np.ndarray:
        """A number for each note. Samples are tuned on the notes with the lowest."""
        return score.onset

    # Exporting

    @property
    def flat(self) -> float:
        """The value of a performance without expression, about which an export's strength scales."""
        return 0.0

    def gain_db(self, values: np.ndarray) -> np.ndarray:
        """The values as a gain in dB, which is what goes into a score or onto a recording."""
        raise InputError(f"only volume can be a gain, and this is {self.name}; fit volume, or write a .csv file")

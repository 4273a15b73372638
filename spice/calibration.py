"""The line from an encoder's height to pitch, fitted to synthetic tones or to a few labelled frames."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.pitch import to_hertz
from spice.encoder import Encoder
from spice.labels import labelled_recordings, recordings_and_labels
from spice.model import Model, ModelLike, as_model
from spice.tracking import joined, read_at
from spice.units import RATE

TONES = 30
TONE_SECONDS = 1.5
TONE_RANGE = (45, 69)  # A2 to A4.
FEWEST_LABELS = 2
CANDIDATES = 8  # Frames heard for each label that is used.
NARROWEST = 2.0  # Semitones that the labels must span.
OUTLIER_CENTS = 50
MOST_TILT = 1.3
FURTHEST = 6.0  # Semitones.


@dataclass(frozen=True)
class Label:
    """A label that a calibration used. `cents` is how far the calibrated model lies above it."""

    source: Path
    time: float
    frequency: float
    cents: float


@dataclass(frozen=True)
class Calibration:
    model: Model
    labels: tuple[Label, ...]

    @property
    def residual(self) -> float:
        """The median distance of the labels from the line, in cents."""
        return float(np.median([abs(label.cents) for label in self.labels]))

    @property
    def outliers(self) -> tuple[Label, ...]:
        """The labels over 50 cents from the line. Either they or the encoder is wrong there."""
        return tuple(label for label in self.labels if abs(label.cents) > OUTLIER_CENTS)


def calibrate(model: ModelLike, folder: PathLike, labels: int = 30, seed: int = 0) -> Calibration:
    """Refit a model's line by Huber regression on at most this many voiced `labels`, drawn from the folder's."""
    if labels < FEWEST_LABELS:
        raise InputError(
            f"{folder}: a line cannot be fitted to {labels} of its labels; ask for {FEWEST_LABELS} or more"
        )
    model, files = as_model(model), labelled_recordings(folder)
    owner = np.concatenate([np.full(len(file.times), number) for number, file in enumerate(files)])
    times, pitch = np.concatenate([[file.times, file.pitch] for file in files], axis=1)
    voiced = np.flatnonzero(~np.isnan(pitch))
    if len(voiced) < FEWEST_LABELS:
        raise InputError(f"{folder}: too few voiced labels ({len(voiced)}); add rows on different notes, ideally 30")
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(voiced)[: CANDIDATES * labels])
    owner, times, pitch = owner[rows], times[rows], pitch[rows]
    heard = joined([read_at(model.encoder, files[n].recording, times[owner == n]) for n in np.unique(owner)])
    rows = surest(heard.height, heard.confidence, labels)
    owner, times, pitch, height = owner[rows], times[rows], pitch[rows], heard.height[rows]
    if np.ptp(pitch) < NARROWEST:
        raise InputError(f"{folder}: the labels are all on one pitch; add some at least {NARROWEST:g} semitones away")

    fitted = fit_line(model.encoder, height, pitch, robust=True)
    fitted = replace(fitted, sources=(*model.sources, *recordings_and_labels(folder)))
    columns = [files[n].source for n in owner], times.tolist(), to_hertz(pitch).tolist()
    result = Calibration(fitted, tuple(map(Label, *columns, (100 * (fitted.pitch(height) - pitch)).tolist())))
    # A line moved by more than a change of tuning means labels in other units, which Huber would follow.
    moved = np.median(np.abs(pitch - model.pitch(height))) > FURTHEST
    # Two labels fit any line, and a flat line fits labels that are mostly alike, so the slope is checked as well.
    if moved or result.residual > OUTLIER_CENTS or not 1 / MOST_TILT < fitted.slope / model.slope < MOST_TILT:
        raise InputError(
            f"{folder}: the labels disagree with what the model hears; "
            "check that they are seconds and Hz and belong to these recordings"
        )
    return result


def surest(height: np.ndarray, confidence: np.ndarray, count: int) -> np.ndarray:
    """Sorted indices of the most confident frame in each of `count` equal shares, from low to high.

    Spread steadies a line, and a frame that the encoder mishears would tilt it. No label's value is consulted.
    """
    shares = np.array_split(np.argsort(height), min(count, len(height)))
    return np.sort([share[confidence[share].argmax()] for share in shares])


def calibrate_on_tones(encoder: Encoder, rng: np.random.Generator) -> Model:
    """Least squares on random tones from A2 to A4, each a fundamental with its second and third harmonics."""
    pitch = rng.uniform(*TONE_RANGE, TONES)
    cycles = np.arange(TONE_SECONDS * RATE)[:, None] / RATE * [1, 2, 3]
    tones = (np.sin(2 * np.pi * (hertz * cycles + rng.random(3))) @ [1, *rng.random(2)] for hertz in to_hertz(pitch))
    height = np.concatenate([encoder.read(t.astype(np.float32), np.array([TONE_SECONDS / 2])).height for t in tones])
    return fit_line(encoder, height, pitch, robust=False)


def fit_line(encoder: Encoder, height: np.ndarray, pitch: np.ndarray, robust: bool) -> Model:
    """Huber regression if `robust`, else least squares. An encoder whose slope is known keeps it."""
    known = Model(encoder, encoder.slope or 0.0)
    rest, centre = pitch - known.pitch(height), height.mean()
    scale = np.inf if encoder.slope else height.std() + 1e-12  # An infinite scale leaves only the intercept to fit.
    x = ((height - centre) / scale)[:, None]
    if robust:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # As when labels fit exactly.
            huber = HuberRegressor(alpha=0, max_iter=500).fit(x, rest - np.median(rest))
        rise, level = huber.coef_[0], huber.intercept_ + np.median(rest)
    else:
        rise, level = np.linalg.lstsq(np.c_[x, np.ones(len(x))], rest)[0]
    return replace(known, slope=float(known.slope + rise / scale), intercept=float(level - rise / scale * centre))

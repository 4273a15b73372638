"""The line from an encoder's height to pitch, fitted to synthetic tones or to a few labelled frames."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.pitch import to_hertz
from spice.encoder import Encoder
from spice.labels import Labels, labelled_recordings, recordings_and_labels
from spice.model import Model, ModelLike, as_model
from spice.tracking import read_at
from spice.units import RATE

TONES, TONE_RANGE, TONE_HARMONICS = 30, (45, 69), 3  # As in the papers: A2 to A4.
TONE_SECONDS = 1.5  # Longer than the longest constant-Q filter.
FEWEST_LABELS = 2  # That fix a line.
CANDIDATES = 8  # Frames heard for each label that is used, of which the surest is taken.
NARROWEST = 2.0  # Semitones that the labels must span, or their errors would decide the slope.
OUTLIER_CENTS = 50  # The usual limit of a right pitch.
MOST_TILT = 1.3  # The factor by which labels may change a slope. Tones find it to a few percent.
HUBER_ITERATIONS = 500  # Labels an octave out slow its convergence.


@dataclass(frozen=True)
class Label:
    """A label that a calibration used, in seconds and Hz. `cents` is how far the calibrated model lies above it."""

    source: Path
    time: float
    frequency: float
    cents: float


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` returns: the new `model`, and the `labels` that it was fitted to.

    `shift` is the cents by which they put it above true tuning.
    """

    model: Model
    labels: tuple[Label, ...]
    shift: float

    @property
    def residual(self) -> float:
        """The median distance of the labels from the line, in cents."""
        return float(np.median([abs(label.cents) for label in self.labels]))

    @property
    def outliers(self) -> tuple[Label, ...]:
        """The labels over 50 cents from the line. Either they or the encoder is wrong there."""
        return tuple(label for label in self.labels if abs(label.cents) > OUTLIER_CENTS)


def calibrate(
    model: ModelLike,
    folder: PathLike,
    labels: int = 30,
    seed: int = 0,
    *,
    max_shift: float = OUTLIER_CENTS,
    unit: str | None = None,
    channel: int | None = None,
) -> Calibration:
    """Refit a model's line by Huber regression on at most this many voiced `labels`, drawn from the folder's.

    `model` is a file, a `Model`, or None for the shipped one. The same `seed` draws the same labels.
    Labels that put it over `max_shift` cents from the tuning that synthetic tones give are refused.
    `unit` and `channel` are as in `evaluate`.
    """
    if labels < FEWEST_LABELS:
        raise InputError(
            f"{folder}: a line cannot be fitted to {labels} of its labels; ask for {FEWEST_LABELS} or more"
        )
    model, rng = as_model(model), np.random.default_rng(seed)
    files = _draw(labelled_recordings(folder, unit, channel), CANDIDATES * labels, rng)
    sources = [file.source for file in files for _ in file.times]
    if len(sources) < FEWEST_LABELS:
        raise InputError(f"{folder}: too few voiced labels ({len(sources)}); add rows on different notes, ideally 30")

    heard = read_at(model.encoder, [(file.recording, file.times) for file in files], channel)
    rows = surest(heard.height, heard.confidence, labels)
    times = np.concatenate([file.times for file in files])[rows]
    pitch, height = np.concatenate([file.pitch for file in files])[rows], heard.height[rows]
    if np.ptp(pitch) < NARROWEST:
        raise InputError(f"{folder}: the labels are all on one pitch; add some at least {NARROWEST:g} semitones away")

    fitted = fit_line(model.encoder, height, pitch, robust=True)
    cents = 100 * (fitted.pitch(height) - pitch)
    # Against tones, and not the model as given, so that small shifts cannot add up and a wrong one can be undone.
    in_tune = calibrate_on_tones(model.encoder, rng)
    columns = [sources[row] for row in rows], times.tolist(), to_hertz(pitch).tolist(), cents.tolist()
    result = Calibration(
        replace(fitted, sources=(*model.sources, *recordings_and_labels(folder))),
        tuple(map(Label, *columns, strict=True)),
        shift=100 * float(np.median(fitted.pitch(height) - in_tune.pitch(height))),
    )
    _check(result, model, max_shift, folder)
    return result


def _draw(files: Sequence[Labels], count: int, rng: np.random.Generator) -> list[Labels]:
    """At most `count` voiced labels, drawn evenly from all, in the files that have any of them."""
    pitch = np.concatenate([file.pitch for file in files])
    drawn = np.zeros(len(pitch), bool)
    drawn[rng.permutation(np.flatnonzero(~np.isnan(pitch)))[:count]] = True
    masks = np.split(drawn, np.cumsum([len(file.pitch) for file in files])[:-1])
    return [
        replace(file, times=file.times[mask], pitch=file.pitch[mask])
        for file, mask in zip(files, masks, strict=True)
        if mask.any()
    ]


def _check(result: Calibration, before: Model, max_shift: float, folder: PathLike) -> None:
    """Huber regression follows labels that are all wrong alike, so the line itself must be believable."""
    advice = "check that they are seconds and Hz and belong to these recordings"
    # Two labels fit any line, and a flat line fits labels that are mostly alike.
    is_tilted = not 1 / MOST_TILT < result.model.slope / before.slope < MOST_TILT
    if is_tilted or result.residual > OUTLIER_CENTS:
        raise InputError(f"{folder}: the labels disagree with what the model hears; {advice}")
    if not abs(result.shift) <= max_shift:
        raise InputError(
            f"{folder}: the labels disagree with what the model hears by a shift of {result.shift:+.0f} cents; "
            f"{advice}, or accept it with --max-shift {math.ceil(abs(result.shift))}"
        )


def surest(height: np.ndarray, confidence: np.ndarray, count: int) -> np.ndarray:
    """Sorted indices of the most confident frame in each of `count` equal shares, from low to high.

    Spread steadies a line, and a frame that the encoder mishears would tilt it. No label's value is consulted.
    """
    shares = np.array_split(np.argsort(height), min(count, len(height)))
    return np.sort([share[confidence[share].argmax()] for share in shares])


def calibrate_on_tones(encoder: Encoder, rng: np.random.Generator) -> Model:
    """Fit the line to random tones from A2 to A4, each read at its middle.

    The papers use least squares. Where only the tuning is free, one misheard tone would spoil that, so Huber is used.
    """
    pitch, middle = rng.uniform(*TONE_RANGE, TONES), np.array([TONE_SECONDS / 2])
    height = np.concatenate([encoder.read(_tone(hertz, rng), middle).height for hertz in to_hertz(pitch)])
    return fit_line(encoder, height, pitch, robust=encoder.slope is not None)


def _tone(hertz: float, rng: np.random.Generator) -> np.ndarray:
    """A fundamental, and weaker harmonics of random amplitude and phase."""
    seconds = np.arange(TONE_SECONDS * RATE)[:, None] / RATE
    cycles = seconds * hertz * np.arange(1, TONE_HARMONICS + 1) + rng.random(TONE_HARMONICS)
    amplitudes = [1, *rng.random(TONE_HARMONICS - 1)]
    return (np.sin(2 * np.pi * cycles) @ amplitudes).astype(np.float32)


def fit_line(encoder: Encoder, height: np.ndarray, pitch: np.ndarray, robust: bool) -> Model:
    """From heights to MIDI pitch by Huber regression if `robust`, else least squares. A known slope is kept."""
    known_slope = encoder.slope or 0.0
    rest = pitch - known_slope * height
    # Heights are standardised for the optimiser. An infinite scale leaves only the intercept to fit.
    centre, scale = height.mean(), np.inf if encoder.slope else height.std() + 1e-12
    standard = ((height - centre) / scale)[:, None]
    if robust:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # As when labels fit exactly.
            huber = HuberRegressor(alpha=0, max_iter=HUBER_ITERATIONS).fit(standard, rest - np.median(rest))
        rise, level = huber.coef_[0], huber.intercept_ + np.median(rest)
    else:
        rise, level = np.linalg.lstsq(np.c_[standard, np.ones(len(standard))], rest)[0]
    slope = rise / scale
    return Model(encoder, float(known_slope + slope), float(level - slope * centre))

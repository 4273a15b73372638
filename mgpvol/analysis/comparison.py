"""What distinguishes singers, and which of them best explains a take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.audio.frames import HOP, Frames
from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import links_of
from mgpvol.mixture.kernels import covariance
from mgpvol.score.formats import naming
from mgpvol.score.notes import Score
from mgpvol.singing.contexts import contexts
from mgpvol.singing.observations import Observations
from mgpvol.singing.singer import Singer
from mgpvol.singing.target_model import TargetModel, legato_inputs
from mgpvol.singing.targets.base import Target

INTERVAL = (0.05, 0.5, 0.95)
MOST_DRAWS = 100  # Enough for a 90% interval.
NOTE_SECONDS, EDGE_FRAMES = 0.6, 30  # A note long enough to have a middle, and each half of it.
STEPS = np.arange(-6, 7, 2)  # Semitones, across an octave.
TIME_SCALES = {"under 50 ms": 0.05, "50 to 250 ms": 0.25, "over 250 ms": np.inf}
LAGS = np.arange(0, 1, HOP / 4)  # Seconds, at which a kernel is tried to find its time scale.


@dataclass(frozen=True)
class Profile:
    """A singer's habits. Each array's first axis is the posterior's 5%, 50% and 95% points.

    The curves come from single 0.6 s notes between rests, without consonants: `attack` and `release` are the first
    and last 0.3 s at the singer's middle pitch, less the value midway, and `by_pitch` is the value midway at STEPS
    semitones from that pitch, less their mean. `time_scales` are the shares of ψ in each of TIME_SCALES.
    """

    attack: np.ndarray
    release: np.ndarray
    by_pitch: np.ndarray
    per_octave: np.ndarray
    time_scales: np.ndarray

    @classmethod
    def of(cls, model: TargetModel) -> "Profile":
        """From up to MOST_DRAWS of the model's samples."""
        with one_thread():
            draws = list(model.fitted.posterior.samples(MOST_DRAWS))
            notes = _lone_notes(model, draws)
        midway, middle = notes[:, :, notes.shape[2] // 2], len(STEPS) // 2
        shape = notes[:, middle] - midway[:, [middle]]
        traits = (
            shape[:, :EDGE_FRAMES],
            shape[:, -EDGE_FRAMES:],
            midway - midway.mean(axis=1, keepdims=True),
            12 * midway @ STEPS / (STEPS @ STEPS),  # The least-squares slope.
            _time_scale_shares(draws),
        )
        return cls(*(np.quantile(trait, INTERVAL, axis=0) for trait in traits))

    def summary(self) -> dict[str, np.ndarray]:
        """A few figures, each with its interval."""
        return {
            "at the onset": self.attack[:, 0],
            "100 ms in": self.attack[:, 10],
            "100 ms from the end": self.release[:, -11],
            "at the end": self.release[:, -1],
            "per octave": self.per_octave,
        } | {f"ψ {name}": share for name, share in zip(TIME_SCALES, self.time_scales.T, strict=True)}


@dataclass(frozen=True)
class Comparison:
    """Singers side by side: print it for a table. `log_density[take][singer]` is the mean over the take's frames."""

    target: Target
    profiles: dict[str, Profile]
    log_density: dict[str, dict[str, float]]

    @classmethod
    def of(cls, models: Mapping[str, TargetModel], takes: Sequence[Observations]) -> "Comparison":
        """From each singer's model of one target."""
        profiles = {name: Profile.of(model) for name, model in models.items()}
        densities = {take.name: {name: log_density(model, take) for name, model in models.items()} for take in takes}
        return cls(next(iter(models.values())).target, profiles, densities)

    def best(self, take: str) -> str:
        """The singer who best explains a take."""
        return max(self.log_density[take], key=self.log_density[take].__getitem__)

    def __str__(self) -> str:
        summaries = [profile.summary() for profile in self.profiles.values()]
        rows = [[f"{self.target.unit}, with 90% intervals", *self.profiles]]
        for trait in summaries[0]:
            intervals = (summary[trait] for summary in summaries)
            rows.append([trait, *(f"{middle:.2f} ({low:.2f} to {high:.2f})" for low, middle, high in intervals)])
        if self.log_density:
            rows += [[], ["log density per frame", *self.profiles, "best"]]
        for take, densities in self.log_density.items():
            rows.append([take, *(f"{density:.3f}" for density in densities.values()), self.best(take)])
        width = max(len(cell) for row in rows for cell in row) + 2
        return "\n".join("".join(cell.ljust(width) for cell in row).rstrip() for row in rows)


def shared_target(singers: Mapping[str, Singer], name: str | None) -> Target:
    """The target of that name, or else the first singer's first, which all must model alike."""
    if not singers:
        raise InputError("there are no singers to compare; give one or more models")
    first = next(iter(singers))
    with naming(first):
        target = singers[first].model(name).target
    for other, singer in singers.items():
        with naming(other):
            unit = singer.model(target.name).target.unit
        if unit != target.unit:
            raise InputError(f"{other}: its {target.name} is in {unit}, and {first}'s in {target.unit}; fit them alike")
    return target


def log_density(model: TargetModel, take: Observations) -> float:
    """The mean over the take's frames."""
    return float(model.predict(take.score).at(take.frames.number).log_prob(take.values).mean())


def _lone_notes(model: TargetModel, draws: Sequence[Draw]) -> np.ndarray:
    """Each draw's mean over a note at each of STEPS, as (draws, steps, frames)."""
    posterior = model.fitted.posterior
    middle = np.median(posterior.data.inputs.select(["pitch"]))
    score = Score(1 + 2 * np.arange(len(STEPS)), np.full(len(STEPS), NOTE_SECONDS), np.clip(middle + STEPS, 0, 127))
    frames = Frames.of(score)
    inputs = legato_inputs(contexts(score, frames, posterior.model.columns))
    forecast = posterior.forecast(inputs, links_of(frames.note, len(frames)))
    return model.fitted.scale * np.reshape([forecast.mean(draw) for draw in draws], (len(draws), len(STEPS), -1))


def _time_scale_shares(draws: Sequence[Draw]) -> np.ndarray:
    """How each draw's kernel weights divide between TIME_SCALES, averaged over its frames: (draws, time scales)."""
    positions, contexts = draws[0].model.experts.kernel_families
    seconds = [_time_scale(kernel) for kernel in positions] * len(contexts)
    one_hot = np.eye(len(TIME_SCALES))[np.searchsorted(list(TIME_SCALES.values()), seconds)]
    weights = np.array([draw.sites["weights"][draw.sites["assignment"]].mean(axis=0) for draw in draws]) @ one_hot
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def _time_scale(kernel: Kernel) -> float:
    """The lag in seconds at which the correlation first falls as far as an RBF's does at its lengthscale."""
    covariances = covariance(kernel, np.zeros((1, 1)), LAGS[:, None])[0]
    has_fallen = covariances < np.exp(-0.5) * covariances[0]
    return float(LAGS[has_fallen.argmax()] if has_fallen.any() else LAGS[-1])

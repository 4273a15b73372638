"""What distinguishes singers, and which of them best explains a take."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mgpvol.audio.frames import HOP, Frames
from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.inference.posterior import Replay
from mgpvol.inference.problem import Problem
from mgpvol.mixture.kernels import covariance
from mgpvol.mixture.partition import links_of
from mgpvol.score.notes import Score
from mgpvol.singing.context import contexts
from mgpvol.singing.singer import Singer
from mgpvol.singing.takes import Quantity, Take

INTERVAL = (0.05, 0.5, 0.95)
MOST_DRAWS = 100
NOTE_SECONDS, EDGE_FRAMES = 0.6, 30
STEPS = np.arange(-6, 7, 2)
TIME_SCALES = {"under 50 ms": 0.05, "50 to 250 ms": 0.25, "over 250 ms": np.inf}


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
    def of(cls, singer: Singer) -> "Profile":
        fitted, middle = singer.fitted, np.median(singer.fitted.X[:, singer.columns.index("pitch")])
        score = Score(1 + 2 * np.arange(len(STEPS)), np.full(len(STEPS), NOTE_SECONDS), np.clip(middle + STEPS, 0, 127))
        frames = Frames.of(score)
        X = fitted.filled(singer.legato_inputs(contexts(score, frames, singer.columns)))
        with one_thread():
            replays = Replay.all(Problem(fitted.model, fitted.X, fitted.y, fitted.groups), fitted.samples.sites)
            draws = [replay.as_sampled()[0] for replay in replays[:: -(-len(replays) // MOST_DRAWS)]]
            forecast = fitted.forecast(X, links_of(frames.note, len(X)))
            notes = fitted.scale * np.reshape([forecast.mean(draw) for draw in draws], (len(draws), len(STEPS), -1))
        midway = notes[:, :, notes.shape[2] // 2]
        shape = notes[:, len(STEPS) // 2] - midway[:, [len(STEPS) // 2]]
        weights = np.array([draw.shares @ draw.variances[:, :-1] for draw in draws]) @ _time_scales(singer)
        traits = (
            shape[:, :EDGE_FRAMES],
            shape[:, -EDGE_FRAMES:],
            midway - midway.mean(axis=1, keepdims=True),
            12 * midway @ STEPS / (STEPS @ STEPS),
            weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300),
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
    """Print it for a table. `log_density[take][singer]` is the mean over the take's frames."""

    quantity: Quantity
    profiles: dict[str, Profile]
    log_density: dict[str, dict[str, float]]

    def best(self, take: str) -> str:
        """The singer who best explains a take."""
        return max(self.log_density[take], key=self.log_density[take].__getitem__)

    def __str__(self) -> str:
        summaries = [profile.summary() for profile in self.profiles.values()]
        rows = [[f"{self.quantity}, with 90% intervals", *self.profiles]]
        rows += [[k, *("{1:.2f} ({0:.2f} to {2:.2f})".format(*one[k]) for one in summaries)] for k in summaries[0]]
        if self.log_density:
            rows += [[], ["log density per frame", *self.profiles, "best"]]
            rows += [
                [take, *(f"{v:.3f}" for v in row.values()), self.best(take)] for take, row in self.log_density.items()
            ]
        width = max(len(cell) for row in rows for cell in row) + 2
        return "\n".join("".join(cell.ljust(width) for cell in row).rstrip() for row in rows)


def shared_quantity(singers: Mapping[str, Singer]) -> Quantity:
    """What all the singers model."""
    if not singers:
        raise InputError("there are no singers to compare; give one or more models")
    (first_name, first), *others = singers.items()
    for name, singer in others:
        if singer.quantity != first.quantity:
            raise InputError(f"{name}: it models {singer.quantity} and {first_name} {first.quantity}; fit them alike")
    return first.quantity


def log_density(singer: Singer, take: Take) -> float:
    return float(singer.predict(take.score).at(take.frames.number).log_prob(take.values).mean())


def _time_scales(singer: Singer) -> np.ndarray:
    """(kernels, TIME_SCALES), one-hot, by the lag at which the correlation first falls as an RBF's does at its
    lengthscale."""
    settings, lags = singer.fitted.model.settings, HOP / 4 * np.arange(400)[:, None]
    falls = [covariance(kernel, lags[:1], lags)[0] for kernel in settings.position_kernels]
    seconds = [np.r_[lags[k < np.exp(-0.5) * k[0], 0], lags[-1]][0] for k in falls] * len(settings.kernel_families[1])
    return np.eye(len(TIME_SCALES))[np.searchsorted(list(TIME_SCALES.values()), seconds)]

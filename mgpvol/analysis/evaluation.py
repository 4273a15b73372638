"""Honest scores: predictions for notes that were held out of the fit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import joblib
import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.progress import progress_bar
from mgpvol.mixture.predictive import Predictive
from mgpvol.singing.singer import Singer
from mgpvol.singing.takes import Quantity, Take

LEVELS = np.arange(1, 20) / 20
TRAINING_SHARE = 0.6
CONSTANT_COMPONENTS = 40
# One expert has no assignments to sample, and an exact one is costly.
SINGLE_GP = {"experts": 1, "chains": 1, "sweeps": 20, "warmup": 0.9, "draws": 1}
UNITS = {"db": "dB", "linear": "× median", "cents": "cents"}

Split = Literal["songs", "paper"]


@dataclass(frozen=True)
class Scores:
    """CRPS is twice the mean pinball loss over LEVELS, log density is a mean over frames, and coverage is that of
    the central 90% band. `below` is the share of frames under the quantile of each of LEVELS."""

    rmse: float
    crps: float
    log_density: float
    coverage: float
    below: tuple[float, ...]

    @classmethod
    def of(cls, predictions: Sequence[Predictive], truths: Sequence[np.ndarray]) -> "Scores":
        mean = np.concatenate([prediction.mean for prediction in predictions])
        quantiles = np.hstack([prediction.quantile(LEVELS) for prediction in predictions])
        densities = np.concatenate([p.log_prob(values) for p, values in zip(predictions, truths, strict=True)])
        return cls.of_quantiles(np.concatenate(truths), mean, quantiles, float(densities.mean()))

    @classmethod
    def of_quantiles(cls, truth: np.ndarray, mean: np.ndarray, quantiles: np.ndarray, log_density: float) -> "Scores":
        excess = truth - quantiles
        pinball, below = excess * (LEVELS[:, None] - (excess < 0)), (excess < 0).mean(axis=1).tolist()
        rmse = np.sqrt(np.mean((truth - mean) ** 2))
        return cls(float(rmse), float(2 * pinball.mean()), log_density, below[-1] - below[0], tuple(below))


@dataclass(frozen=True)
class Evaluation:
    """Print it for a table."""

    quantity: Quantity
    split: str
    frames: int
    methods: dict[str, Scores]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"levels": LEVELS.tolist()}

    def __str__(self) -> str:
        rows = [
            f"{name:14}{row.rmse:9.3f}{row.crps:9.3f}{row.log_density:13.3f}{row.coverage:10.1%}"
            for name, row in self.methods.items()
        ]
        title = f"{self.frames} held-out frames, {self.split}; errors in {UNITS[self.quantity]}"
        return "\n".join([title, f"{'':14}{'RMSE':>9}{'CRPS':>9}{'log density':>13}{'90% band':>10}", *rows])


def evaluate_takes(
    takes: Sequence[Take], quantity: Quantity, split: Split, folds: int, progress: bool = True, **options: Any
) -> Evaluation:
    """Score the mixture beside a constant and a single GP. `options` are those of `Singer.learn`."""
    splits = split_takes(takes, split, folds)
    variants = {"single GP": options | SINGLE_GP, "mixture": options}
    jobs = [(name, training, held_out) for name in variants for training, held_out in splits]
    predictions: dict[str, list[Predictive]] = {name: [] for name in variants}
    with one_thread(), progress_bar("Fitting", len(jobs), progress) as advance:
        # Each fit's chains already fill the cores, so folds take turns unless joblib.parallel_config says otherwise.
        parallel = joblib.Parallel(prefer="threads", return_as="generator")
        results = parallel(joblib.delayed(held_out_predictions)(*job[1:], quantity, **variants[job[0]]) for job in jobs)
        for (name, _, _), result in zip(jobs, results, strict=True):
            predictions[name] += result
            advance(1)
    baseline = [constant_prediction(training, take, quantity) for training, held_out in splits for take in held_out]
    truths = [take.values for _, held_out in splits for take in held_out]
    named = {"written note" if quantity == "cents" else "constant": baseline} | predictions
    how = f"{len(splits)} folds by song" if split == "songs" else "the last 40% of each song's notes"
    methods = {name: Scores.of(method, truths) for name, method in named.items()}
    return Evaluation(quantity, how, sum(map(len, truths)), methods)


def split_takes(takes: Sequence[Take], split: Split, folds: int = 5) -> list[tuple[list[Take], list[Take]]]:
    """Pairs of training and held-out takes."""
    if split == "paper":
        early = [take.frames.note < round(TRAINING_SHARE * len(take.score)) for take in takes]
        training = [take.only(mask) for take, mask in zip(takes, early, strict=True) if mask.any()]
        held_out = [take.only(~mask) for take, mask in zip(takes, early, strict=True) if not mask.all()]
        if not (training and held_out):
            raise InputError("too few notes to hold some out; add a longer take")
        return [(training, held_out)]
    if split != "songs" or folds < 2:
        raise InputError(f"split={split!r}, folds={folds}: choose songs or paper, and 2 or more folds")
    if len(takes) < 2:
        raise InputError("one take cannot be split by song; add another, or choose the split paper")
    count = min(folds, len(takes))
    return [([t for i, t in enumerate(takes) if i % count != k], list(takes[k::count])) for k in range(count)]


def held_out_predictions(
    training: Sequence[Take], held_out: Sequence[Take], quantity: Quantity, **options: Any
) -> list[Predictive]:
    singer = Singer.learn(training, quantity, progress=False, **options)
    return [singer.predict(take.score).at(take.frames.number) for take in held_out]


def constant_prediction(training: Sequence[Take], take: Take, quantity: Quantity) -> Predictive:
    """The training values' own distribution, smoothed. For pitch it is centred on the written note."""
    values = np.concatenate([other.values for other in training])
    values = np.r_[values, -values] if quantity == "cents" else values
    groups = np.array_split(np.sort(values), min(CONSTANT_COMPONENTS, len(values)))
    rows = np.array([(len(group) / len(values), group.mean(), group.std()) for group in groups]).T
    rows[2] = np.maximum(rows[2], 0.1 * values.std() + 1e-9)
    return Predictive(*(np.tile(row, (len(take.values), 1)) for row in rows))

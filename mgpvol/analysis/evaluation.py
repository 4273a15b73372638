"""Honest scores: predictions for notes that were held out of the fit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from typing import Any, Literal

import joblib
import numpy as np
from scipy.sparse.csgraph import connected_components

from mgpvol.analysis.phrasing import phrasing_errors
from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.progress import progress_bar
from mgpvol.mixture.experts.base import Experts
from mgpvol.mixture.predictive import Predictive
from mgpvol.singing.learning import learn_target
from mgpvol.singing.observations import Observations
from mgpvol.singing.presets import wants_states
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.volume import Volume

LEVELS = np.arange(1, 20) / 20  # Of the quantiles that are scored.
TRAINING_SHARE = 0.6  # The paper's.
CONSTANT_COMPONENTS, CONSTANT_SMOOTHING = 40, 0.1  # The baseline's normals, and their least scale as a share of y's.
# One exact expert is costly, and has no assignments to sample. It keeps as many draws as the mixture, since they are
# also what averages over unknown lyrics.
SINGLE_GP = {"chains": 1, "sweeps": 20, "warmup": 0.6}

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
    def of(cls, predictions: Sequence[Predictive], truths: Sequence[np.ndarray]) -> Scores:
        """Pooled over the frames of several takes."""
        mean = np.concatenate([prediction.mean for prediction in predictions])
        quantiles = np.hstack([prediction.quantile(LEVELS) for prediction in predictions])
        densities = np.concatenate([p.log_prob(values) for p, values in zip(predictions, truths, strict=True)])
        return cls.of_quantiles(np.concatenate(truths), mean, quantiles, float(densities.mean()))

    @classmethod
    def of_quantiles(cls, truth: np.ndarray, mean: np.ndarray, quantiles: np.ndarray, log_density: float) -> Scores:
        """From a forecast's mean as (frames,), and its quantiles at LEVELS as (levels, frames)."""
        excess = truth - quantiles
        pinball = excess * (LEVELS[:, None] - (excess < 0))
        below = (excess < 0).mean(axis=1).tolist()
        rmse = np.sqrt(np.mean((truth - mean) ** 2))
        return cls(float(rmse), float(2 * pinball.mean()), log_density, below[-1] - below[0], tuple(below))


@dataclass(frozen=True)
class Evaluation:
    """Each method's scores on the held-out `frames` of one target: print it for a table."""

    target: str
    unit: str
    split: str
    frames: int
    methods: dict[str, Scores]
    phrasing: dict[str, float] = field(default_factory=dict)
    """For a volume, each phrasing's RMS distance in dB from what was sung where the voice sounds."""

    def as_dict(self) -> dict[str, Any]:
        """As plain values, for JSON."""
        return asdict(self) | {"levels": LEVELS.tolist()}

    def __str__(self) -> str:
        rows = [
            f"{name:14}{row.rmse:9.3f}{row.crps:9.3f}{row.log_density:13.3f}{row.coverage:10.1%}"
            for name, row in self.methods.items()
        ]
        if self.phrasing:
            rows.append(f"phrasing, RMS dB: {', '.join(f'{name} {db:.2f}' for name, db in self.phrasing.items())}")
        title = f"{self.frames} held-out frames of {self.target}, {self.split}; errors in {self.unit}"
        return "\n".join([title, f"{'':14}{'RMSE':>9}{'CRPS':>9}{'log density':>13}{'90% band':>10}", *rows])


def evaluate_takes(
    takes: Sequence[Observations], target: Target, split: Split, folds: int, progress: bool = True, **options: Any
) -> Evaluation:
    """Score the mixture beside a constant and a single GP. `options` are those of `learn_target`."""
    splits = split_takes(takes, split, folds)
    variants = {"single GP": single_gp(options), "mixture": options}
    jobs = [(name, training, held_out) for name in variants for training, held_out in splits]
    predictions: dict[str, list[Predictive]] = {name: [] for name in variants}
    phrasings: dict[str, list[np.ndarray]] = {name: [] for name in variants}
    with one_thread(), progress_bar("Fitting", len(jobs), progress) as advance:
        # Each fit's chains already fill the cores, so folds take turns unless joblib.parallel_config says otherwise.
        parallel = joblib.Parallel(prefer="threads", return_as="generator")
        predict = joblib.delayed(held_out_predictions)
        results = parallel(predict(training, held_out, target, **variants[name]) for name, training, held_out in jobs)
        for (name, _, _), result in zip(jobs, results, strict=True):
            predictions[name] += [prediction for prediction, _ in result]
            phrasings[name] += [phrasing for _, phrasing in result]
            advance(1)
    baseline = [constant_prediction(training, take, target) for training, held_out in splits for take in held_out]
    truths = [take.values for _, held_out in splits for take in held_out]
    named = {target.baseline: baseline} | predictions
    how = f"{len(splits)} folds by song" if split == "songs" else "the last 40% of each song's notes"
    methods = {name: Scores.of(method, truths) for name, method in named.items()}
    phrasing = phrasing_errors(splits, phrasings, target) if isinstance(target, Volume) else {}
    return Evaluation(target.name, target.unit, how, sum(map(len, truths)), methods, phrasing)


def single_gp(options: dict[str, Any]) -> dict[str, Any]:
    """The options of the same model with one expert."""
    experts = options.get("experts")
    shorter = {} if wants_states(options.get("preset", "default"), options) else SINGLE_GP
    return options | shorter | {"experts": replace(experts, count=1) if isinstance(experts, Experts) else 1}


def split_takes(
    takes: Sequence[Observations], split: Split, folds: int = 5
) -> list[tuple[list[Observations], list[Observations]]]:
    """Pairs of training and held-out takes. Those of one song stay together."""
    if split == "paper":
        early = [take.frames.note < round(TRAINING_SHARE * len(take.score)) for take in takes]
        training = [take.only(mask) for take, mask in zip(takes, early, strict=True) if mask.any()]
        held_out = [take.only(~mask) for take, mask in zip(takes, early, strict=True) if not mask.all()]
        if not (training and held_out):
            raise InputError("too few notes to hold some out; add a longer take")
        return [(training, held_out)]
    if split != "songs" or folds < 2:
        raise InputError(f"split={split!r}, folds={folds}: choose songs or paper, and 2 or more folds")
    songs = _by_song(takes)
    if len(songs) < 2:
        raise InputError("one song cannot be split by song; add a take of another, or choose the split paper")
    count = min(folds, len(songs))
    held_out_folds = [[take for song in songs[k::count] for take in song] for k in range(count)]
    return [([take for take in takes if take not in fold], fold) for fold in held_out_folds]


def _by_song(takes: Sequence[Observations]) -> list[list[Observations]]:
    """Takes are of one song if it is named alike, or if they have the same intervals, whatever their key and timing."""
    names = np.array([take.song or take.name for take in takes])
    intervals = (np.rint(np.diff(take.score.pitch)).astype(int).tolist() for take in takes)
    _, tunes = np.unique([str(steps) for steps in intervals], return_inverse=True)
    count, song = connected_components((names[:, None] == names) | (tunes[:, None] == tunes))
    return [list(compress(takes, song == number)) for number in range(count)]


def held_out_predictions(
    training: Sequence[Observations], held_out: Sequence[Observations], target: Target, **options: Any
) -> list[tuple[Predictive, np.ndarray]]:
    """For each held-out take, the prediction and the phrasing on its frames by a model of the training takes."""
    model = learn_target(training, target, progress=False, **options)
    curves = ((model.predict(take.score), take.frames.number) for take in held_out)
    return [(curve.at(numbers), curve.phrasing[numbers]) for curve, numbers in curves]


def constant_prediction(training: Sequence[Observations], take: Observations, target: Target) -> Predictive:
    """The training values' own distribution, smoothed, on each of the take's frames."""
    values = target.baseline_values(np.concatenate([other.values for other in training]))
    groups = np.array_split(np.sort(values), min(CONSTANT_COMPONENTS, len(values)))
    weights, means = [len(group) / len(values) for group in groups], [group.mean() for group in groups]
    scales = np.maximum([group.std() for group in groups], CONSTANT_SMOOTHING * values.std() + 1e-9)
    return Predictive(*(np.tile(row, (len(take.values), 1)) for row in (weights, means, scales)))

"""Volume on the unseen songs of pjs/test: against boosted trees, with each setting changed, and as performances.

python benchmarks/volume.py DATA {rivals,settings,samples,figure,pitch,chains} [--songs N]
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pjs

import mgpvol
from mgpvol import plots
from mgpvol.analysis.evaluation import LEVELS, Scores, constant_prediction
from mgpvol.singing.contexts import contexts
from mgpvol.singing.learning import learn_target
from mgpvol.singing.observations import Observations
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.pitch import Pitch
from mgpvol.singing.terms import trend_columns

Sets = Sequence[Sequence[Observations]]
NO_TREND = {"trend": (), "gate_columns": ("since", "until"), "noise": 0.06}
SETTINGS = {
    "default": {},
    "one expert": {"experts": 1},
    "four experts": {"experts": 4, "concentration": 60.0},
    "no trend": NO_TREND,
    "no residual GP": {"position_kernels": (), "noise": 0.5, "learn_noise": True},
    "gate on time since the onset and to the offset": {"gate_columns": ("since", "until")},
    "gate on those and the trend's value": {"gate_columns": ("since", "until", "trend_value")},
    "Dirichlet process": {"experts": "auto"},
    "Markov assignments": {"stickiness": 2.0},
    "SVI": {"engine": "svi"},
}


def trees(training: Sequence[Observations], test: Sequence[Observations]) -> Scores:
    """One LightGBM model for the mean and one for each quantile, on the default preset's own columns."""
    columns = trend_columns({})
    (X, y), (new, truth) = (
        (
            np.vstack([contexts(t.score, t.frames, columns).values for t in takes]),
            np.concatenate([t.values for t in takes]),
        )
        for takes in (training, test)
    )
    leaves, rounds = (31, 600) if len(y) > 20_000 else (12, 200)
    shared = {"num_leaves": leaves, "n_estimators": rounds, "learning_rate": 0.03, "min_child_samples": 100}
    objectives = [{}, *({"objective": "quantile", "alpha": level} for level in LEVELS)]
    models = (lightgbm.LGBMRegressor(**shared, **one, colsample_bytree=0.6, verbose=-1) for one in objectives)
    mean, *quantiles = (model.fit(X, y).booster_.predict(new) for model in models)
    return Scores.of_quantiles(truth, mean, np.sort(quantiles, axis=0), np.nan)


def rivals(sets: Sets, test: Sequence[Observations]) -> None:
    truths = [take.values for take in test]
    methods = {
        "constant": lambda training: Scores.of(
            [constant_prediction(training, take, pjs.VOLUME) for take in test], truths
        ),
        "boosted trees": lambda training: trees(training, test),
        "default": lambda training: pjs.held_out(training, test),
    }
    if len(sets) > 1:
        methods["paper"] = lambda training: pjs.held_out(training, test, preset="paper")
    pjs.held_out(sets[0][:1], test[:1], sweeps=8)  # Loads the compiled code.
    for name, method in methods.items():
        start = time.perf_counter()
        print(f"{name:14}", pjs.figures(list(map(method, sets))), f" {(time.perf_counter() - start) / len(sets):.1f} s")


def settings(sets: Sets, test: Sequence[Observations]) -> None:
    def unworded(takes: Sequence[Observations]) -> list[Observations]:
        return [replace(take, score=replace(take.score, lyric=())) for take in takes]

    for name, options in SETTINGS.items():
        start, scores, switches, occupied = time.process_time(), [], [], []
        for training in sets:
            singer = learn_target(training, pjs.VOLUME, chains=1, **options)
            predictions = [singer.predict(take.score).at(take.frames.number) for take in test]
            scores.append(Scores.of(predictions, [take.values for take in test]))
            last = singer.fitted.posterior.draws[-1].sites["assignment"]
            switches.append(np.mean((last[1:] != last[:-1])[np.diff(singer.fitted.groups) == 0]))
            occupied.append(len(np.unique(last)))
        cost = f"{(time.process_time() - start) / len(sets):.0f} CPU s"
        print(f"{name:48}", pjs.figures(scores), f" switches {np.mean(switches):.1%}  experts {occupied}  {cost}")
    for name, change in {"no lyrics": unworded, "no lyrics when predicting": list}.items():
        print(f"{name:48}", pjs.figures([pjs.held_out(change(one), unworded(test), chains=1) for one in sets]))


def samples(sets: Sets, test: Sequence[Observations]) -> None:
    """The median change in dB over some lags, and across joins."""
    singer, changes = learn_target(sets[0], pjs.VOLUME), {"sung": [], "sampled": []}
    for take in test:
        curve = singer.predict(take.score)
        joins = curve.frames.number[1:][np.diff(curve.frames.note) > 0]
        for name, rows in {"sung": take.timeline(len(curve.times))[None], "sampled": curve.sample(4, seed=0)}.items():
            lagged = [rows[:, lag:] - rows[:, :-lag] for lag in (1, 5, 20)]
            changes[name].append([np.abs(part).ravel() for part in (*lagged, lagged[0][:, joins - 1])])
    for name, rows in changes.items():
        medians = [np.nanmedian(np.concatenate(parts)) for parts in zip(*rows, strict=True)]
        print(f"{name:8} 10 ms {{:.2f}}  50 ms {{:.2f}}  200 ms {{:.2f}}  join {{:.2f}}".format(*medians))


def figure(sets: Sets, test: Sequence[Observations]) -> None:
    """The README's figure: the first test song."""
    curve = learn_target(sets[0], pjs.VOLUME).predict(test[0].score)
    plots.save(plots.plot_curve(curve, sung=test[0]), Path(__file__).parents[1] / "docs/figures/prediction.png")


def pitch(sets: Sets, test: Sequence[Observations]) -> None:
    truths = [take.values for take in test]
    written = [Scores.of([constant_prediction(one, take, Pitch()) for take in test], truths) for one in sets]
    print("written note", pjs.figures(written))
    print("default     ", pjs.figures([pjs.held_out(one, test, Pitch(), chains=1) for one in sets]))


def chains(sets: Sets, test: Sequence[Observations]) -> None:
    for preset, training in [*(("default", one) for one in sets), ("paper", sets[0])]:
        start = time.process_time()
        singer = learn_target(training, pjs.VOLUME, preset, chains=4)
        seconds, (worst, joint, *_) = (
            time.process_time() - start,
            mgpvol.diagnose(Singer((singer,), preset, tuple(take.name for take in training)).to_arviz()).checks,
        )
        rate = worst.ess / seconds
        print(
            f"{preset:8} worst R-hat {worst.rhat:.3f}, least ESS {rate:.1f} per CPU second; log joint {joint.rhat:.2f}"
        )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (rivals, settings, samples, figure, pitch, chains)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--songs", type=int, help="average three models of this many songs, instead of one of all")
    options = parser.parse_args()
    train, unseen = (
        pjs.read(options.data, p, Pitch() if options.study == "pitch" else pjs.VOLUME) for p in ("train", "test")
    )
    studies[options.study](pjs.training_sets(train, options.songs), unseen)

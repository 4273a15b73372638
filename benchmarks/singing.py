"""The default singer on unseen songs: against boosted trees, with each setting changed, and as performances.

python benchmarks/singing.py DATA {rivals,settings,performances,figures}
"""

import argparse
import tempfile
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
from mgpvol.analysis.phrasing import phrasing_errors
from mgpvol.api.plan import Plan
from mgpvol.diagnostics.convergence import worst_rhat
from mgpvol.singing.contexts import contexts
from mgpvol.singing.learning import learn_target
from mgpvol.singing.observations import Observations
from mgpvol.singing.steps import on_steps
from mgpvol.singing.swings import swings_in
from mgpvol.singing.target_model import TargetModel
from mgpvol.singing.targets.base import Target
from mgpvol.singing.terms import trend_columns
from mgpvol.singing.vibrato_habit import sung_notes

Takes = Sequence[Observations]
SINGERS = ("pjs", "nit", "csd", "choir/soprano", "choir/alto", "choir/tenor", "choir/bass")
MINUTE = 6000  # Frames inside notes.
SETTINGS = {
    "default": {},
    "one state": {"experts": 1},
    "two states": {"experts": 2},
    "four states": {"experts": 4},
    "no terms": {"trend": ()},
    "experts under the Normal-Wishart gate": {"concentration": 1.0},
    "SVI": {"engine": "svi"},
}
FIGURES = Path(__file__).parents[1] / "docs/figures"
# Sakura Sakura, which is traditional: each note's syllable, MIDI number and beats. A 0 is a rest.
SAKURA = """sa 69 1, ku 69 1, ra 71 2, sa 69 1, ku 69 1, ra 71 2, ya 69 1, yo 71 1, i 72 1, no 71 1, so 69 1, ra 71 .5,
- 69 .5, wa 65 1.5, - 0 .5, mi 64 1, wa 60 1, ta 64 1, su 65 1, ka 64 1, gi 64 .5, - 60 .5, ri 59 1.5, - 0 .5, ka 69 1,
su 71 1, mi 72 1, ka 71 1, ku 69 1, mo 71 .5, - 69 .5, ka 65 2"""


def read(data: Path, singer: str) -> dict[Target, list[Takes]]:
    """The training and the test takes of each target."""
    plan = Plan.of(progress=False)
    parts = [plan.read(data / singer / part) for part in ("train", "test")]
    return {target: [[target.observe(take) for take in part] for part in parts] for target in plan.targets}


def opening(takes: Takes, frames: int) -> Takes:
    """The first so many frames of the takes."""
    before = np.cumsum([0, *(len(take.values) for take in takes)])
    cut = (take.only(np.arange(len(take.values)) < frames - start) for take, start in zip(takes, before, strict=False))
    return [take for take in cut if len(take.values)]


def scored(model: TargetModel, test: Takes) -> Scores:
    return Scores.of([model.predict(one.score).at(one.frames.number) for one in test], [one.values for one in test])


def trees(training: Takes, test: Takes) -> Scores:
    """One LightGBM model for each quantile, on the default preset's own columns and steps."""

    def table(takes: Takes) -> tuple[np.ndarray, np.ndarray]:
        rows = [contexts(take.score, take.frames, trend_columns({})).values for take in takes]
        return np.vstack(rows), np.concatenate([take.values for take in takes])

    (X, y), (new, truth) = table([on_steps(take) for take in training]), table(test)
    leaves, rounds = (31, 600) if len(y) > 5000 else (12, 200)
    shared = {"num_leaves": leaves, "learning_rate": 0.03, "min_data_in_leaf": 25, "feature_fraction": 0.6}
    settings = (shared | {"objective": "quantile", "alpha": level, "verbose": -1} for level in LEVELS)
    quantiles = np.sort([lightgbm.train(one, lightgbm.Dataset(X, y), rounds).predict(new) for one in settings], axis=0)
    return Scores.of_quantiles(truth, np.median(quantiles, axis=0), quantiles, np.nan)


def rivals(data: Path) -> None:
    """For each singer and target: seconds; CRPS of a constant, the trees and the default; its band and its R-hat."""
    for singer in SINGERS:
        for target, (everything, test) in read(data, singer).items():
            is_corpus = sum(len(take.values) for take in everything) > 2 * MINUTE
            for training in [opening(everything, MINUTE), everything] if is_corpus else [everything]:
                baseline = [constant_prediction(training, take, target) for take in test]
                constant, model = Scores.of(baseline, [one.values for one in test]), learn_target(training, target)
                ours, rhat = scored(model, test), worst_rhat(model.training.fitted.posterior.probe_means())
                figures = (f"{scores.crps:.2f}" for scores in (constant, trees(training, test), ours))
                seconds = sum(len(take.values) for take in training) // 100
                print(singer, target.name, seconds, *figures, f"{ours.coverage:.0%}", f"{rhat:.2f}", flush=True)


def settings(data: Path) -> None:
    """Volume from three sets of four PJS songs."""

    def unworded(takes: Takes) -> Takes:
        return [replace(take, score=replace(take.score, lyric=())) for take in takes]

    sets, test = pjs.training_sets(pjs.read(data, "train"), 4), pjs.read(data, "test")
    quick = {"chains": 1, "sweeps": 60}
    for name, options in SETTINGS.items():
        start, scores = time.process_time(), [pjs.held_out(one, test, **quick, **options) for one in sets]
        print(f"{name:40}", pjs.figures(scores), f" {(time.process_time() - start) / len(sets):.0f} CPU s", flush=True)
    for name, change in {"no lyrics": unworded, "no lyrics when predicting": list}.items():
        print(f"{name:40}", pjs.figures([pjs.held_out(change(one), unworded(test), **quick) for one in sets]))


def performances(data: Path) -> None:
    """The ready-made singers on their test songs: the phrasing's error, and samples of pitch beside what was sung."""
    for name in ("pjs", "nit"):
        singer, ((training, test), (_, sung)) = mgpvol.load(name), read(data, name).values()
        phrasing = [singer.predict(take.score).phrasing[take.frames.number] for take in test]
        print(name, phrasing_errors([(training, test)], {"phrasing": phrasing}, pjs.VOLUME))
        drawn = [
            replace(take, values=contour[take.frames.number])
            for seed, take in enumerate(sung)
            for contour in singer.predict(take.score, target="pitch").sample(5, seed)
        ]
        for kind, takes in {"sung": sung, "sampled": drawn}.items():
            middles = [cents[len(cents) // 4 : -len(cents) // 4] for one in takes for *_, cents in sung_notes(one, 0.4)]
            off_key = np.mean([abs(np.nanmedian(middle)) > 50 for middle in middles if np.isfinite(middle).any()])
            swings, weights = map(
                np.concatenate, zip(*(swings_in(t.frames, t.values[None]) for t in takes), strict=True)
            )
            early, late = np.sqrt(2) * np.median(swings[weights >= 0.5, 0], axis=0)  # From 0.75 s of voice.
            print(f"  {kind:8} off key {off_key:.0%}, swings of {early:.0f} and then {late:.0f} cents")


def figures(data: Path) -> None:
    """The first PJS test song as predicted, and a tune as exported."""
    first = pjs.read(data, "test")[0]
    plots.save(plots.plot_curve(mgpvol.load("pjs").predict(first.score), sung=first), FIGURES / "prediction.png")
    lyric, pitch, beats = np.transpose([note.split() for note in SAKURA.split(",")])
    duration, sung = beats.astype(float) * 60 / 84, pitch != "0"
    onset = 0.5 + np.cumsum(duration) - duration
    score = mgpvol.Score(onset[sung], duration[sung], pitch[sung].astype(int), lyric[sung].tolist())
    with tempfile.TemporaryDirectory() as folder:
        performance = mgpvol.load("nit").perform(score)
        mgpvol.write_performance(performance, Path(folder, "sung.ustx"), plot=FIGURES / "performance.png")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (rivals, settings, performances, figures)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("study", choices=studies)
    options = parser.parse_args()
    studies[options.study](options.data)

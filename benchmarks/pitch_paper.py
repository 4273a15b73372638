"""SPICE's calibration table on MIR-1K, and how accuracy depends on the number and the quality of labels.

Models missing from --work are trained first, one for each seed.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import spice
from spice.calibration import CANDIDATES, calibrate_on_tones, fit_line, surest
from spice.encoder import Encoder
from spice.labels import labelled_recordings
from spice.tracking import read_at

SEEDS = (0, 1, 2)
CALIBRATIONS = 10
REPEATS = 100  # For each point of the figure.
COUNTS = (2, 3, 5, 10, 20, 30, 100, 300)
WRONG_SHARES = (0, 0.1, 0.2, 0.3)


@dataclass(frozen=True)
class Frames:
    """What one encoder hears in the voiced frames of a folder, beside their labels."""

    encoder: Encoder
    height: np.ndarray
    confidence: np.ndarray
    pitch: np.ndarray

    @classmethod
    def read(cls, encoder: Encoder, folder: Path) -> Frames:
        files = [(file, ~np.isnan(file.pitch)) for file in labelled_recordings(folder)]
        heard = read_at(encoder, [(file.recording, file.times[voiced]) for file, voiced in files])
        return cls(encoder, heard.height, heard.confidence, np.concatenate([f.pitch[voiced] for f, voiced in files]))

    def accuracy(self, model: spice.Model) -> float:
        return 100 * np.mean(np.abs(model.pitch(self.height) - self.pitch) < 0.5)

    def calibrated(
        self,
        rng: np.random.Generator,
        count: int = 30,
        candidates: int = CANDIDATES,
        robust: bool = True,
        wrong: float = 0,
        semitones: float = 0,
    ) -> spice.Model:
        """As `spice calibrate` does it, but with a `wrong` share of the labels moved up or down by `semitones`."""
        rows = rng.choice(len(self.pitch), candidates * count, replace=False)
        rows = rng.permutation(rows[surest(self.height[rows], self.confidence[rows], count)])
        mistakes = semitones * rng.choice([-1, 1], count) * (np.arange(count) < round(wrong * count))
        return fit_line(self.encoder, self.height[rows], self.pitch[rows] + mistakes, robust)


def table_row(train: Frames, test: Frames, rng: np.random.Generator) -> str:
    kinds = [
        lambda: calibrate_on_tones(train.encoder, rng),
        lambda: train.calibrated(rng, candidates=1),
        lambda: train.calibrated(rng),
    ]
    scores = [[test.accuracy(kind()) for _ in range(CALIBRATIONS)] for kind in kinds]
    return " | ".join(f"{np.mean(row):.2f} ± {np.std(row, ddof=1):.2f}" for row in scores)


def draw(train: Frames, test: Frames, rng: np.random.Generator, path: Path) -> None:
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    panels = [
        ("Labels", COUNTS, [{"count": count} for count in COUNTS]),
        *(
            (
                f"Of 30 labels, wrong by {name} (%)",
                [100 * share for share in WRONG_SHARES],
                [{"wrong": share, "semitones": semitones} for share in WRONG_SHARES],
            )
            for name, semitones in (("a semitone", 1), ("an octave", 12))
        ),
    ]
    for axes, (label, x, points) in zip(figure.subplots(1, 3), panels, strict=True):
        for name, robust in (("Huber", True), ("Least squares", False)):
            scores = [
                [test.accuracy(train.calibrated(rng, robust=robust, **p)) for _ in range(REPEATS)] for p in points
            ]
            axes.plot(x, np.mean(scores, axis=1), "o-", label=f"{name}, mean")
            axes.fill_between(x, *np.percentile(scores, [10, 90], axis=1), alpha=0.2, label="10th to 90th percentile")
            print(f"{label}, {name}: {dict(zip(x, np.mean(scores, axis=1).round(1).tolist(), strict=True))}")
        axes.set(xlabel=label, xscale="log" if x is COUNTS else "linear")
        axes.set_xticks(x, [f"{value:g}" for value in x])
        axes.minorticks_off()
    figure.axes[0].set_ylabel("Raw pitch accuracy (%)")
    figure.axes[0].legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mir1k", type=Path, help="the folder that holds train and test")
    parser.add_argument("--work", type=Path, default=Path("build/pitch"))
    parser.add_argument("--figure", type=Path, default=Path("docs/figures/pitch_labels.png"))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS:
        if not (path := args.work / f"paper-{seed}.spice").exists():
            start = time.process_time()
            spice.train(args.mir1k / "train", path, preset="paper", seed=seed, progress=True)
            print(f"seed {seed} trained in {(time.process_time() - start) / 60:.1f} minutes of processor time")
        encoder, rng = spice.load(path).encoder, np.random.default_rng(seed)
        train, test = Frames.read(encoder, args.mir1k / "train"), Frames.read(encoder, args.mir1k / "test")
        print(f"| Seed {seed} | {table_row(train, test, rng)} |  (tones, random frames, surest frames)", flush=True)
        if seed == SEEDS[0]:
            draw(train, test, rng, args.figure)


if __name__ == "__main__":
    main()

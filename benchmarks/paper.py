"""The paper's experiment on a minute of PJS: its 60/40 split, RMSE against R and the contexts, and its figures.

python benchmarks/paper.py DATA FIGURE
"""

import sys
from pathlib import Path

import numpy as np
import pjs
from matplotlib.figure import Figure

from mgpvol import plots
from mgpvol.analysis.evaluation import SINGLE_GP, split_takes
from mgpvol.singing.learning import learn_target
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.volume import Volume

EXPERTS = (1, 5, 10, 20, 50)
CONTEXTS = {"position and pitch": ["pitch"], "position and length": ["length"], "3 contexts": 3, "7 contexts": 7}


def main(data: Path, figure: Path) -> None:
    layout = [["take"] * 3, ["gate", "linear", "db"]]
    axes = Figure((12, 7), layout="constrained").subplot_mosaic(layout)
    for scale in ("linear", "db"):
        target = Volume(scale)
        takes = pjs.read(data, "train", target)[:4]
        ((training, test),) = split_takes(takes, "paper")
        truth, rmse = np.concatenate([take.values for take in test]), {}
        for name, contexts in CONTEXTS.items():
            row = rmse[name] = []
            for experts in EXPERTS:
                options = SINGLE_GP | {"experts": 1} if experts == 1 else {"experts": experts, "chains": 1, "draws": 4}
                model = learn_target(training, target, "paper", contexts, **options)
                singer = Singer((model,), "paper", tuple(take.name for take in training))
                means = [singer.predict(take.score).mean[take.frames.number] for take in test]
                row.append(float(np.sqrt(np.mean((truth - np.concatenate(means)) ** 2))))
                if (scale, contexts, experts) == ("linear", 3, 50):
                    plots.plot_assignments(singer, takes[0], axes["take"])
                    plots.plot_gate(singer, axes["gate"], inputs=(1, 2))
        rmse["constant"] = [float(np.sqrt(np.mean((truth - singer.fitted.centre) ** 2)))] * len(EXPERTS)
        print(f"{scale:7}default preset      {pjs.held_out(training, test, target, chains=1).rmse:.3f}")
        plots.plot_rmse(EXPERTS, rmse, axes[scale], target.unit)
        for name, row in rmse.items():
            print(
                f"{scale:7}{name:20}",
                *(f"R={r}: {value:.3f}" for r, value in zip(EXPERTS, row, strict=True)),
                flush=True,
            )
    plots.save(axes["take"], figure)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))

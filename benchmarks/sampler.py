"""The cost of a sweep of the paper's sampler, against the factorisations that it cannot do without. One thread.

python benchmarks/sampler.py DATA
"""

import sys
import timeit
from pathlib import Path

import numpy as np
import pjs
import torch

from mgpvol.singing.learning import learn_target

SWEEPS = 100


def main(data: Path) -> None:
    torch.set_num_threads(1)
    takes, singers = pjs.read(data, "train")[:4], []

    def fit(sweeps: int) -> None:
        singers.append(learn_target(takes, pjs.VOLUME, "paper", chains=1, sweeps=sweeps))

    fit(2)  # Loads the compiled code.
    sweep, samples = timeit.timeit(lambda: fit(SWEEPS), number=1) / SWEEPS, singers[-1].fitted.posterior
    kept = samples.sites["assignment"][0, ::10]
    matrices = [torch.eye(n).double() + 1 for z in kept for n in np.unique(z, return_counts=True)[1]]
    timings = timeit.repeat(lambda: [torch.linalg.cholesky(m).cholesky_inverse() for m in matrices], number=1, repeat=3)
    floor = min(timings) / len(kept)
    print(
        f"{kept.shape[1]} frames: {1000 * sweep:.0f} ms a sweep, {sweep / floor:.1f} times one inverse of each expert"
    )
    print(f"{samples.statistics['evaluations'].mean():.2f} experts evaluated in full for each frame")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""ArviZ's leave-one-out for a default singer's volume, against refits that really hold notes out.

python benchmarks/loo.py TAKES...

Figures are log densities for each step. Each of the refits holds out every tenth note.
"""

import sys
import warnings
from dataclasses import replace

import arviz
import numpy as np
from scipy.special import logsumexp

import mgpvol
from mgpvol.mixture.states.chain import forward
from mgpvol.mixture.states.design import StateDesign
from mgpvol.regression.fitted import FittedMixture

FOLDS = 10


def held_out(fitted: FittedMixture) -> float:
    data, model, total = fitted.posterior.data, fitted.model, 0.0
    assert data.groups is not None
    engine = replace(fitted.engine, sweeps=50, most_sweeps=0, thinning=1)
    for fold in range(FOLDS):
        training, test = data.rows(data.groups % FOLDS != fold), data.rows(data.groups % FOLDS == fold)
        refitted = FittedMixture.infer(model, training, engine, (0, 1), progress=False)
        chains = map(StateDesign(model, test.inputs, test.links).chain, refitted.posterior.parameters)
        by_note = [np.add.reduceat(forward(chain, test.y).log_density, np.flatnonzero(~test.links)) for chain in chains]
        total += logsumexp(by_note, axis=0, b=1 / len(by_note)).sum()
    return total / len(data) - np.log(fitted.scale)


def main(folders: list[str]) -> None:
    warnings.filterwarnings("ignore", "Estimated shape parameter")
    for folder in folders:
        singer = mgpvol.fit(folder, target="volume", progress=False)
        loo, steps = arviz.loo(singer.to_arviz(), pointwise=True), len(singer.fitted.y)
        print(
            f"{folder}: {loo.n_data_points} notes; training {(loo.elpd + loo.p) / steps:.2f}, "
            f"loo {loo.elpd / steps:.2f} ± {loo.se / steps:.2f}, held out {held_out(singer.fitted):.2f}; "
            f"Pareto shape above 0.7 for {float((loo.pareto_k > 0.7).mean()):.0%}"
        )


if __name__ == "__main__":
    main(sys.argv[1:])

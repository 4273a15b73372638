"""GPMixture on plain tables, beside one GP with learned lengthscales and boosted trees.

python benchmarks/tables.py TABLE.csv...

The last column is y. Figures are means over two splits that each hold out a fifth of the rows.
"""

import logging
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
from scipy.stats import norm

import mgpvol


def trees(X: np.ndarray, y: np.ndarray, new: np.ndarray, truth: np.ndarray) -> float:
    """The mean log density of a normal about the trees. A fifth of the rows sets their number and its scale."""
    aside, model = np.arange(len(y)) % 5 == 0, lightgbm.LGBMRegressor(n_estimators=1000, learning_rate=0.05)
    model.set_params(min_child_samples=5, early_stopping_round=30, verbose=-1)
    booster = model.fit(X[~aside], y[~aside], eval_X=X[aside], eval_y=y[aside]).booster_
    scale = np.sqrt(np.mean((booster.predict(X[aside]) - y[aside]) ** 2))
    return float(norm.logpdf(truth, booster.predict(new), scale).mean())


def figures(table: np.ndarray, seed: int) -> list[float]:
    """Negative log densities of the trees, one expert and the default; then the default's R-hat and CPU seconds."""
    test, train = np.split(np.random.default_rng(seed).permutation(table), [len(table) // 5])
    fitting, testing = (train[:, :-1], train[:, -1]), (test[:, :-1], test[:, -1])
    single = mgpvol.GPMixture(1, exact=False, sweeps=40, chains=1).fit(*fitting).score(*testing)
    start = time.process_time()
    model = mgpvol.GPMixture().fit(*fitting)
    score, seconds = model.score(*testing), time.process_time() - start
    return [-trees(*fitting, *testing), -single, -score, mgpvol.diagnose(model).checks[0].rhat, seconds]


if __name__ == "__main__":
    logging.getLogger("mgpvol").setLevel(logging.ERROR)
    print(f"{'':12}{'trees':>8}{'one GP':>8}{'default':>8}{'R-hat':>8}{'CPU s':>8}")
    for path in map(Path, sys.argv[1:]):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        row = np.mean([figures(table, seed) for seed in (0, 1)], axis=0)
        print(f"{path.stem:12}" + "".join(f"{value:8.2f}" for value in row), flush=True)

"""Simulation-based calibration of the default GPMixture on a plain table.

python benchmarks/sbc.py FIGURE.png [SIMULATIONS]

The prior is the one that the default builds for a table of 60 rows and 2 columns, with uneven noise. Each simulation
draws parameters and y from it, and ranks the truth among the posterior's draws. The sampler is given that prior, so its
ranks are uniform if it mixes. The whole fit sets lengthscales and variances anew from each y, so its ranks show what
that costs.
"""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binom, chisquare

import mgpvol
from mgpvol.inference.prior import draw_prior
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import Data
from mgpvol.regression.fitted import FittedMixture

ROWS, DRAWS, BINS = 60, 19, 5
SHORT: dict[str, Any] = {"chains": 1, "sweeps": 128, "warmup": 33 / 128}  # Every fifth of 95 is ranked.
QUANTITIES = "Mean at a row", "Standard deviation at a row", "Log likelihood"


def quantities(draw: Draw, data: Data, centre: float = 0.0, scale: float = 1.0) -> list[float]:
    predictive = draw.predict(data.inputs).transformed(centre, scale)
    return [predictive.mean[0], predictive.std[1], predictive.log_prob(data.y).sum()]


def ranks(fitted: FittedMixture, data: Data, truth: list[float]) -> np.ndarray:
    drawn = [quantities(draw, data, fitted.centre, fitted.scale) for draw in fitted.posterior.samples(DRAWS)]
    return np.sum(np.less(drawn, truth), axis=0)


def simulate(count: int) -> np.ndarray:
    """Ranks, as (the sampler and the whole fit, quantities, simulations)."""
    rng, found = np.random.default_rng(0), []
    X = rng.uniform(-2, 2, (ROWS, 2))
    y = np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] + 0.3 * np.exp(0.4 * X[:, 1]) * rng.standard_t(5, ROWS)
    reference = mgpvol.GPMixture(progress=False, **SHORT).fit(X, y).fitted
    model = reference.model
    print(mgpvol.GPMixture.from_fitted(reference))
    for seed in range(count):
        sites = {name: values[0] for name, values in draw_prior(model, reference.posterior.data, 1, rng).items()}
        data = Data.of(X, sites.pop("y"))
        truth = quantities(Draw(model, data.inputs, model.completed(sites)), data)
        sampler = FittedMixture.infer(model, data, mgpvol.EngineSettings(seed=seed, **SHORT), (0, 1), progress=False)
        whole = mgpvol.GPMixture(progress=False, seed=seed, **SHORT).fit(X, data.y).fitted
        found.append([ranks(fitted, data, truth) for fitted in (sampler, whole)])
    return np.moveaxis(found, 0, -1)


def main(path: str, count: int = 100) -> None:
    figure = Figure((9, 4.6), layout="constrained")
    edges, grid = np.linspace(0, DRAWS + 1, BINS + 1), figure.subplots(2, len(QUANTITIES), sharex=True, sharey=True)
    for name, axes, by_quantity in zip(("Sampler", "Whole fit"), grid, simulate(count), strict=True):
        for quantity, ax, found in zip(QUANTITIES, axes, by_quantity, strict=True):
            counts, _ = np.histogram(found, edges)
            print(f"{name}, {quantity.lower()}: {counts}, χ² p = {chisquare(counts).pvalue:.3f}")
            ax.axhspan(*binom.interval(0.99, count, 1 / BINS), color="0.9")
            ax.stairs(counts, edges, lw=2, zorder=3)
            ax.set_title(quantity, fontsize="medium")
        axes[0].set_ylabel(f"{name}: simulations")
    figure.supxlabel(f"Rank of the truth among {DRAWS} draws, over the 99% band of uniform ranks", fontsize="medium")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))

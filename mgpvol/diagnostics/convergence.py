"""Whether a fit can be trusted, read from its trace."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

AGREEING_RHAT = 1.05  # The usual bound for chains of modest length.
LEAST_DRAWS = 4  # R-hat splits each chain in two, and needs a variance of each half.
LARGEST_SHOWN = 99  # Stuck chains have an infinite R-hat.


@dataclass(frozen=True)
class Check:
    """The worst R-hat and the least bulk ESS over a label-free quantity. NaN where it never varies."""

    quantity: str
    rhat: float
    ess: float


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Print it for a report. The first check is of the predictions."""

    checks: tuple[Check, ...]
    verdict: tuple[str, ...]

    @property
    def predictions_agree(self) -> bool:
        """Whether every probe's R-hat is at most 1.05."""
        return bool(self.checks) and self.checks[0].rhat <= AGREEING_RHAT

    def __repr__(self) -> str:
        rows = [
            f"{check.quantity:34}{min(check.rhat, LARGEST_SHOWN):7.3f}{check.ess:7.0f}".replace("nan", "  -")
            for check in self.checks
        ]
        table = [f"{'':34}{'R-hat':>7}{'ESS':>7}", *rows, ""] if rows else []
        return "\n".join([*table, *self.verdict])


def diagnose(fit: Any) -> Diagnosis:
    """Judge a singer, a GPMixture or a trace of one, on quantities that do not depend on the experts' labels."""
    trace = fit.to_arviz(checks=False) if hasattr(fit, "to_arviz") else fit
    posterior, statistics = trace.posterior, trace.sample_stats
    if posterior.attrs["engine"] == "svi":
        return Diagnosis((), _variational_verdict(statistics))
    chains, draws = posterior["probe"].shape[:2]
    if draws < LEAST_DRAWS:
        return Diagnosis((), (f"Only {draws} draws a chain were kept, too few to judge; fit with more sweeps.",))
    checks = (
        _check(f"predictions, worst of {posterior['probe'].shape[2]} probes", posterior["probe"]),
        _check("log joint", statistics["lp"]),
        _check("occupied experts", posterior["occupied"]),
        _check("largest expert's share", posterior["share"][..., 0]),
    )
    verdict = list(_agreement(checks, chains))
    if posterior.attrs["after_warmup"] == "optimise":
        verdict.append("EM ran on every sweep, as in the paper, so this is stochastic EM and not posterior sampling.")
    return Diagnosis(checks, tuple(verdict))


def worst_rhat(values: Any) -> float:
    """The largest R-hat of (chain, draw) or (chain, draw, quantity). It is NaN if none varies, or with one chain."""
    return max((_rhat(series) for series in _varying(values) if len(series) > 1), default=np.nan)


def _rhat(series: np.ndarray) -> float:
    """The rank-normalised split R-hat of (chain, draw), as in ArviZ, whose import would double a short fit."""
    from scipy.stats import rankdata  # Slow to import, and predictions do not need it.

    half = series.shape[1] // 2
    if half < LEAST_DRAWS // 2:
        return np.nan
    halves, found = np.vstack([series[:, :half], series[:, -half:]]), []
    for values in (halves, np.abs(halves - np.median(halves))):  # The bulk, and the tails.
        scores = ndtri((rankdata(values).reshape(values.shape) - 3 / 8) / (values.size + 1 / 4))
        with np.errstate(divide="ignore", invalid="ignore"):  # Chains stuck at different values have an infinite R-hat.
            found.append(np.sqrt(scores.mean(axis=1).var(ddof=1) / scores.var(axis=1, ddof=1).mean() + 1 - 1 / half))
    return float(np.fmax(*found))


def _check(quantity: str, values: Any) -> Check:
    import arviz

    with np.errstate(divide="ignore", invalid="ignore"):
        ess = min((float(arviz.ess(series)) for series in _varying(values)), default=np.nan)
    return Check(quantity, worst_rhat(values), ess)


def _varying(values: Any) -> list[np.ndarray]:
    """The (chain, draw) series of each quantity that is not constant."""
    return [series for series in np.atleast_3d(np.asarray(values, float)).transpose(2, 0, 1) if np.ptp(series)]


def _agreement(checks: tuple[Check, ...], chains: int) -> tuple[str, ...]:
    if chains == 1:
        return ("One chain cannot show whether chains agree; fit with 4 chains to find out.",)
    if checks[0].rhat > AGREEING_RHAT:
        return (
            f"The chains do not agree: R-hat of their predictions is above {AGREEING_RHAT}.",
            "Predictions pool the chains, but may change with the seed. More sweeps and chains may help.",
        )
    if differing := [check.quantity for check in checks if check.rhat > AGREEING_RHAT]:
        return (
            f"The chains agree on predictions, but do not agree on: {', '.join(differing)}.",
            "They divide the frames differently, so do not read meaning into single experts.",
        )
    return (f"The chains agree: every R-hat is at most {AGREEING_RHAT}.",)


def _variational_verdict(statistics: Any) -> tuple[str, ...]:
    elbo, gain = (float(np.mean(np.asarray(statistics[name]))) for name in ("elbo", "elbo_gain"))
    return (
        f"ELBO {elbo:.3f} per frame, after rising by {gain:.3f} over the last quarter of the steps.",
        "Draws from a guide are independent, so there are no chains to compare.",
    )

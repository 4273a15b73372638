"""Several chains of the Gibbs kernel, each under its own pyro.infer.MCMC."""

from collections.abc import Callable
from dataclasses import dataclass

import joblib
import numpy as np
from pyro.infer import MCMC

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.progress import progress_bar
from mgpvol.inference.kernel import GibbsEM
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.model import MixtureModel

MOST_BYTES, MOST_HOURS = 4e9, 1.0
SECONDS_PER_CUBED_FRAME = 1e-10


@dataclass(frozen=True)
class Samples:
    """The model's latent sites and the engine's statistics, each as (chain, draw, ...)."""

    sites: dict[str, np.ndarray]
    statistics: dict[str, np.ndarray]


def run_chains(
    model: MixtureModel, settings: EngineSettings, data: tuple[np.ndarray, np.ndarray, np.ndarray | None], show: bool
) -> Samples:
    """Each chain's seed comes from its number, so the result is the same however many run at once."""
    seeds = np.random.SeedSequence(settings.seed).spawn(settings.chains)
    with progress_bar("Sampling", settings.chains * settings.sweeps, show) as advance:
        ticker = _Ticker(advance)
        try:
            # Threads suffice, as the sweep releases the GIL. joblib.parallel_config can send the chains elsewhere.
            parallel = joblib.Parallel(min(settings.chains, joblib.cpu_count()), prefer="threads")
            chains = parallel(joblib.delayed(_run_chain)(model, settings, data, seed, ticker) for seed in seeds)
        finally:
            ticker.stopped = True
    sites, statistics = ({name: np.stack([part[name] for part in parts]) for name in parts[0]} for parts in zip(*chains))
    return Samples(sites, statistics)


def check_cost(frames: int, experts: int, exact: bool, settings: EngineSettings) -> None:
    """Refuse at once a run that would not fit in memory or time."""
    kept = settings.chains * (settings.sweeps - settings.warmup_sweeps)
    if kept * frames * 8 > MOST_BYTES:
        most = int(MOST_BYTES / 8 / frames / settings.chains)
        raise InputError(f"{kept} draws of {frames} frames need over {MOST_BYTES / 1e9:.0f} GB; use sweeps={most}")
    # However many experts are on offer, the frames gather in about ten large ones.
    size = frames / min(experts, 10)
    memory = 8 * size * (frames + 3 * size) * min(settings.chains, joblib.cpu_count())
    hours = SECONDS_PER_CUBED_FRAME * frames * size**2 * settings.sweeps * settings.chains / 3600
    if exact and (memory > MOST_BYTES or hours > MOST_HOURS):
        raise InputError(
            f"exact experts on {frames} frames would need about {memory / 1e9:.1f} GB and {hours:.1f} hours, and the "
            f'limits are {MOST_BYTES / 1e9:.0f} and {MOST_HOURS:.0f}; use preset="default", whose cost is linear'
        )


class _Ticker:
    """MCMC's hook: it advances the bar, and ends a chain whose caller has been interrupted."""

    def __init__(self, advance: Callable[[int], None] | None = None) -> None:
        self.advance, self.stopped = advance, False

    def __call__(self, *_: object) -> None:
        if self.stopped:
            raise KeyboardInterrupt
        if self.advance:
            self.advance(1)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Ticker, ()  # Another process cannot reach the bar.


def _run_chain(
    model: MixtureModel,
    settings: EngineSettings,
    data: tuple[np.ndarray, np.ndarray, np.ndarray | None],
    seed: np.random.SeedSequence,
    ticker: _Ticker,
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    kernel, warmup = GibbsEM(model, settings, np.random.default_rng(seed)), settings.warmup_sweeps
    # disable_validation=None keeps MCMC from toggling Pyro's global switch, which threads would race for.
    mcmc = MCMC(kernel, settings.sweeps - warmup, warmup, hook_fn=ticker, disable_progbar=True, disable_validation=None)
    mcmc.run(*data)
    sites = {name: values.numpy() for name, values in mcmc.get_samples().items()}
    sites["assignment"] = sites["assignment"].astype(np.uint8)
    kept = kernel.statistics[warmup:]
    return sites, {name: np.array([row[name] for row in kept]) for name in kept[0]}

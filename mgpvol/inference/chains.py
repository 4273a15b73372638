"""Several chains of the Gibbs kernel, each under its own pyro.infer.MCMC."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from pyro.infer import MCMC
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from mgpvol.inference.checkpoint import Checkpoint
from mgpvol.inference.kernel import GibbsEM, Start
from mgpvol.inference.problem import Problem
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.sweep import Evidence

MOST_BYTES, MOST_HOURS = 4e9, 1.0
SECONDS_PER_CUBED_FRAME = 1e-10


@dataclass(frozen=True)
class Samples:
    """The model's latent sites and the engine's statistics, each as (chain, draw, ...)."""

    sites: dict[str, np.ndarray]
    statistics: dict[str, np.ndarray]


def run_chains(problem: Problem, settings: EngineSettings, show: bool, checkpoint: PathLike | None = None) -> Samples:
    """Each chain's seed comes from its number, so the result is the same however many run at once.

    Chains that run long keep their progress in files named after `checkpoint`, until all have finished.
    """
    files: list[Checkpoint | None] = [None] * settings.chains
    if checkpoint is not None:
        fingerprint = joblib.hash((settings, problem.fingerprint))
        files = [Checkpoint(Path(f"{checkpoint}.{number}"), fingerprint) for number in range(settings.chains)]
    seeds = np.random.SeedSequence(settings.seed).spawn(settings.chains)
    with progress_bar("Sampling", settings.chains * settings.sweeps, show) as advance:
        ticker = _Ticker(advance)
        jobs = (_Chain(problem, settings, seed, ticker, file) for seed, file in zip(seeds, files, strict=True))
        try:
            # Threads suffice, as the sweep releases the GIL. joblib.parallel_config can send the chains elsewhere.
            parallel = joblib.Parallel(min(settings.chains, joblib.cpu_count()), prefer="threads")
            chains = parallel(joblib.delayed(_Chain.run)(job) for job in jobs)
        finally:
            ticker.stopped = True
    for file in filter(None, files):
        file.path.unlink(missing_ok=True)
    return Samples(stacked([sites for sites, _ in chains]), stacked([statistics for _, statistics in chains]))


def stacked(rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Like-named values joined along a new first axis."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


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
    """It advances the bar, and ends a chain whose caller has been interrupted."""

    def __init__(self, advance: Callable[[int], None] | None = None) -> None:
        self.advance, self.stopped = advance, False

    def tick(self, sweeps: int) -> None:
        if self.stopped:
            raise KeyboardInterrupt
        if self.advance:
            self.advance(sweeps)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Ticker, ()  # Another process cannot reach the bar.


@dataclass
class _Chain:
    problem: Problem
    settings: EngineSettings
    seed: np.random.SeedSequence
    ticker: _Ticker
    checkpoint: Checkpoint | None
    draws: list[dict[str, np.ndarray]] = field(default_factory=list)  # The sites after each sweep.

    def run(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The sites and the statistics of the sweeps after the warm-up."""
        start, warmup = Start(self.problem, np.random.default_rng(self.seed)), self.settings.warmup_sweeps
        kernel = GibbsEM(self.problem.model, self.settings, start)
        if self.checkpoint and (found := self.checkpoint.read()):
            self._resume(start, *found)
        warmup_left, left = max(warmup - len(self.draws), 0), self.settings.sweeps - len(self.draws)
        if left:
            mcmc = MCMC(kernel, left - warmup_left, warmup_left, hook_fn=self._keep, disable_progbar=True)
            # MCMC.run installs a global effect handler, which threads cannot share. The hook keeps the draws instead.
            deque(mcmc.sampler.run(), maxlen=0)
        return stacked(self.draws[warmup:]), stacked(start.statistics[warmup:])

    def _keep(self, kernel: GibbsEM, params: dict[str, Tensor], stage: str, index: int) -> None:
        sites = {name: value.numpy() for name, value in params.items()}
        self.draws.append(sites | {"assignment": sites["assignment"].astype(np.uint8)})
        if self.checkpoint and self.checkpoint.due:
            evidence = {f"evidence {name}": value for name, value in kernel.evidence._asdict().items()}
            values = {"rng": kernel.rng.bit_generator.state, "statistics": kernel.statistics}
            self.checkpoint.write(values, stacked(self.draws) | evidence)
        self.ticker.tick(1)

    def _resume(self, start: Start, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        evidence = Evidence(*(arrays.pop(f"evidence {name}") for name in Evidence._fields))
        self.draws = [dict(zip(arrays, sites, strict=True)) for sites in zip(*arrays.values(), strict=True)]
        start.rng.bit_generator.state, start.statistics = values["rng"], values["statistics"]
        start.reached = self.draws[-1], evidence
        self.ticker.tick(len(self.draws))

"""Several chains of the Gibbs kernel, each under its own pyro.infer.MCMC."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from pyro.infer import MCMC

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from mgpvol.inference.gibbs.checkpoint import Checkpoint
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.inference.gibbs.kernel import GibbsEM, Reached, Start, joint_of
from mgpvol.inference.gibbs.states import StateJoint
from mgpvol.inference.posterior import Posterior, stacked, unstacked
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.states.posterior import StatePosterior
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.sites import SiteArrays, Sites, as_arrays

MOST_TRACE_BYTES = 4e9  # A trace has about 8 bytes for each frame of each draw.


def run_gibbs(
    joint: Joint | StateJoint,
    settings: EngineSettings,
    show: bool,
    checkpoint: PathLike | None = None,
    earlier: Posterior | StatePosterior | None = None,
) -> Posterior | StatePosterior:
    """Run the chains. Each one's seed comes from its number, so the result is the same however many run at once.

    Chains that run long keep their progress in files named after `checkpoint`, until all have finished. Given an
    `earlier` posterior, they go on from its last samples, and the result holds those too.
    """
    if settings.device not in ("cpu", "auto"):
        raise InputError(
            f'device={settings.device!r}: Gibbs sampling runs on the CPU; leave it out, or use engine="svi"'
        )
    kept = earlier.shape[1] if earlier else 0
    seeds = np.random.SeedSequence([settings.seed, kept] if earlier else settings.seed).spawn(settings.chains)
    fingerprint = None if checkpoint is None else joblib.hash((settings, kept, joint.fingerprint))
    with progress_bar("Sampling", settings.chains * settings.sweeps, show) as advance:
        ticker, chains = _Ticker(advance), []
        for number, seed in enumerate(seeds):
            file = Checkpoint(Path(f"{checkpoint}.{number}"), fingerprint) if fingerprint else None
            last = (_last(earlier.sites, number), _last(earlier.statistics, number)) if earlier else None
            chains.append(_Chain(joint, settings, seed, ticker, file, last))
        try:
            # Threads suffice, as the sweep releases the GIL. joblib.parallel_config can send the chains elsewhere.
            parallel = joblib.Parallel(settings.chains_at_once, prefer="threads")
            results = parallel(joblib.delayed(_Chain.run)(chain) for chain in chains)
        finally:
            ticker.stopped = True
    for chain in chains:
        if chain.checkpoint:
            chain.checkpoint.path.unlink(missing_ok=True)
    sites, statistics = map(stacked, zip(*results, strict=True))
    if earlier:
        sites, statistics = _appended(earlier.sites, sites), _appended(earlier.statistics, statistics)
    return joint.posterior(sites, statistics, settings.draws)


def posterior_of_mcmc(mcmc: MCMC, data: Data) -> Posterior | StatePosterior:
    """The posterior of chains of GibbsEM that a user ran on these data."""
    sites = as_arrays(mcmc.get_samples(group_by_chain=True))
    if sites["assignment"].shape[2] != len(data):
        raise InputError(f"the chains were run on {sites['assignment'].shape[2]} rows; give the same X and y")
    joint, sites["assignment"] = joint_of(mcmc.kernel.model, data), sites["assignment"].astype(np.uint8)
    log_joints = np.reshape([joint.log_density_at(row) for row in unstacked(sites)], sites["assignment"].shape[:2])
    return joint.posterior(sites, {"lp": log_joints}, mcmc.kernel.settings.draws)


def check_trace_size(frames: int, settings: EngineSettings) -> None:
    """Refuse at once a run whose trace would not fit in memory."""
    kept = settings.chains * (settings.sweeps - settings.warmup_sweeps)
    if kept * frames * 8 > MOST_TRACE_BYTES:
        most = int(MOST_TRACE_BYTES / 8 / frames / settings.chains)
        raise InputError(
            f"{kept} draws of {frames} frames need over {MOST_TRACE_BYTES / 1e9:.0f} GB; use sweeps={most}"
        )


def _last(samples: SiteArrays, chain: int) -> SiteArrays:
    return {name: values[chain, -1] for name, values in samples.items()}


def _appended(earlier: SiteArrays, later: SiteArrays) -> SiteArrays:
    return {name: np.concatenate([values, later[name]], axis=1) for name, values in earlier.items()}


class _Ticker:
    """It advances the bar, and ends a chain whose caller has been interrupted."""

    def __init__(self, advance: Callable[[int], None] | None = None) -> None:
        self.advance, self.stopped = advance, False

    def tick(self, sweeps: int) -> None:
        """Count some sweeps."""
        if self.stopped:
            raise KeyboardInterrupt
        if self.advance:
            self.advance(sweeps)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Ticker, ()  # Another process cannot reach the bar.


@dataclass
class _Chain:
    joint: Joint | StateJoint
    settings: EngineSettings
    seed: np.random.SeedSequence
    ticker: _Ticker
    checkpoint: Checkpoint | None
    after: Reached | None  # The last sample of an earlier run and its statistics, if this one goes on from it.
    rows: list[SiteArrays] = field(default_factory=list)  # The sites after each sweep.

    def run(self) -> tuple[SiteArrays, dict[str, np.ndarray]]:
        """The sites and the statistics of the sweeps after the warm-up."""
        start, warmup = (
            Start(self.joint, np.random.default_rng(self.seed), every_site=False),
            self.settings.warmup_sweeps,
        )
        kernel = GibbsEM(self.joint.model, self.settings, start)
        if self.checkpoint and (found := self.checkpoint.read()):
            self._resume(start, *found)
        else:
            start.reached = self.after
        warmup_left, left = max(warmup - len(self.rows), 0), self.settings.sweeps - len(self.rows)
        if left:
            mcmc = MCMC(kernel, left - warmup_left, warmup_left, hook_fn=self._keep, disable_progbar=True)
            # MCMC.run installs a global effect handler, which threads cannot share. The hook keeps the draws instead.
            deque(mcmc.sampler.run(), maxlen=0)
        return stacked(self.rows[warmup:]), stacked(start.statistics[warmup:])

    def _keep(self, kernel: GibbsEM, params: Sites, stage: str, index: int) -> None:
        sites = as_arrays(params)
        self.rows.append(
            {name: value.astype(np.uint8) if name == "assignment" else value for name, value in sites.items()}
        )
        if self.checkpoint and self.checkpoint.due:
            latest = {f"latest {name}": value for name, value in kernel.updates.carried().items()}
            values = {"rng": kernel.updates.rng.bit_generator.state, "statistics": kernel.statistics}
            self.checkpoint.write(values, stacked(self.rows) | latest)
        self.ticker.tick(1)

    def _resume(self, start: Start, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        latest = {name.removeprefix("latest "): arrays.pop(name) for name in list(arrays) if name.startswith("latest ")}
        self.rows = unstacked(stacked([arrays]))
        start.rng.bit_generator.state, start.statistics = values["rng"], values["statistics"]
        start.reached = self.rows[-1], latest
        self.ticker.tick(len(self.rows))

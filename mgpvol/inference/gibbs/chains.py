"""Several chains of the Gibbs kernel, each under its own pyro.infer.MCMC."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from pyro.infer import MCMC

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from mgpvol.inference.conjugate.coefficients import conditional
from mgpvol.inference.conjugate.problem import State
from mgpvol.inference.conjugate.statistics import SweepStatistics
from mgpvol.inference.gibbs.checkpoint import Checkpoint
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.inference.gibbs.kernel import GibbsEM, Start
from mgpvol.inference.posterior import Posterior, sampled_draw, stacked, unstacked
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import SiteArrays, Sites, as_arrays

MOST_TRACE_BYTES = 4e9  # A trace has about 8 bytes for each frame of each draw.


def run_gibbs(
    model: MixtureModel,
    data: Data,
    settings: EngineSettings,
    show: bool,
    checkpoint: PathLike | None = None,
    earlier: Posterior | None = None,
) -> Posterior:
    """Run the chains. Each one's seed comes from its number, so the result is the same however many run at once.

    Chains that run long keep their progress in files named after `checkpoint`, until all have finished. Given an
    `earlier` posterior, they go on from its last samples, and the result holds those too.
    """
    if settings.device not in ("cpu", "auto"):
        raise InputError(
            f'device={settings.device!r}: Gibbs sampling runs on the CPU; leave it out, or use engine="svi"'
        )
    joint, kept = Joint.checked(model, data), earlier.sites["assignment"].shape[1] if earlier else 0
    seeds = np.random.SeedSequence([settings.seed, kept] if earlier else settings.seed).spawn(settings.chains)
    fingerprint = None if checkpoint is None else joblib.hash((settings, kept, joint.fingerprint))
    with progress_bar("Sampling", settings.chains * settings.sweeps, show) as advance:
        ticker, chains = _Ticker(advance), []
        for number, seed in enumerate(seeds):
            file = Checkpoint(Path(f"{checkpoint}.{number}"), fingerprint) if fingerprint else None
            last = {name: values[number, -1] for name, values in earlier.sites.items()} if earlier else None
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
    return posterior_of(joint, sites, statistics, settings.draws)


def posterior_of(joint: Joint, sites: SiteArrays, statistics: dict[str, np.ndarray], draws: int) -> Posterior:
    """The posterior of samples that are (chain, draw, ...), of which this many predict."""
    chosen = _evenly_spaced(unstacked(sites), draws)
    return Posterior(joint.model, joint.data, sites, statistics, tuple(prediction_draw(joint, row) for row in chosen))


def posterior_of_mcmc(mcmc: MCMC, data: Data) -> Posterior:
    """The posterior of chains of GibbsEM that a user ran on these data."""
    joint, sites = Joint(mcmc.kernel.model, data), as_arrays(mcmc.get_samples(group_by_chain=True))
    if sites["assignment"].shape[2] != len(data):
        raise InputError(f"the chains were run on {sites['assignment'].shape[2]} rows; give the same X and y")
    sites["assignment"], log_joints = sites["assignment"].astype(np.uint8), []
    for row in unstacked(sites):
        state, gate_sites = joint.parted(row)
        log_joints.append(joint.log_density(state, gate_sites, joint.weigh(state)))
    statistics = {"lp": np.reshape(log_joints, sites["assignment"].shape[:2])}
    return posterior_of(joint, sites, statistics, mcmc.kernel.settings.draws)


def prediction_draw(joint: Joint, sites: SiteArrays) -> Draw:
    """One sample's draw with its coefficients integrated out, so that a few draws predict as well as many."""
    sites = joint.model.completed(sites)
    state = State.of(sites)
    if not len(state.coefficients):
        return sampled_draw(joint, sites)
    gaussian = conditional(joint, state)
    means = joint.sites(replace(state, coefficients=gaussian.mean)) | {"assignment": sites["assignment"]}
    return Draw(joint.model, joint.data.inputs, sites | means, gaussian.covariance())


def check_trace_size(frames: int, settings: EngineSettings) -> None:
    """Refuse at once a run whose trace would not fit in memory."""
    kept = settings.chains * (settings.sweeps - settings.warmup_sweeps)
    if kept * frames * 8 > MOST_TRACE_BYTES:
        most = int(MOST_TRACE_BYTES / 8 / frames / settings.chains)
        raise InputError(
            f"{kept} draws of {frames} frames need over {MOST_TRACE_BYTES / 1e9:.0f} GB; use sweeps={most}"
        )


def _appended(earlier: SiteArrays, later: SiteArrays) -> SiteArrays:
    return {name: np.concatenate([values, later[name]], axis=1) for name, values in earlier.items()}


def _evenly_spaced(rows: list[SiteArrays], count: int) -> list[SiteArrays]:
    """At most `count` of the rows, ending with the last."""
    ends = np.ceil(np.linspace(0, len(rows), count + 1)[1:]).astype(int)
    return [rows[end - 1] for end in np.unique(ends)]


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
    joint: Joint
    settings: EngineSettings
    seed: np.random.SeedSequence
    ticker: _Ticker
    checkpoint: Checkpoint | None
    after: SiteArrays | None  # The last sample of an earlier run, if this one goes on from it.
    rows: list[SiteArrays] = field(default_factory=list)  # The sites after each sweep.

    def run(self) -> tuple[SiteArrays, dict[str, np.ndarray]]:
        """The sites and the statistics of the sweeps after the warm-up."""
        start, warmup = Start(self.joint, np.random.default_rng(self.seed)), self.settings.warmup_sweeps
        kernel = GibbsEM(self.joint.model, self.settings, start)
        if self.checkpoint and (found := self.checkpoint.read()):
            self._resume(start, *found)
        elif self.after:
            state, _ = self.joint.parted(self.after)
            start.reached = self.after, self.joint.weigh(state)
        warmup_left, left = max(warmup - len(self.rows), 0), self.settings.sweeps - len(self.rows)
        if left:
            mcmc = MCMC(kernel, left - warmup_left, warmup_left, hook_fn=self._keep, disable_progbar=True)
            # MCMC.run installs a global effect handler, which threads cannot share. The hook keeps the draws instead.
            deque(mcmc.sampler.run(), maxlen=0)
        return stacked(self.rows[warmup:]), stacked(start.statistics[warmup:])

    def _keep(self, kernel: GibbsEM, params: Sites, stage: str, index: int) -> None:
        sites = as_arrays(params)
        self.rows.append(sites | {"assignment": sites["assignment"].astype(np.uint8)})
        if self.checkpoint and self.checkpoint.due:
            latest = {f"latest {name}": value for name, value in kernel.sweep_statistics._asdict().items()}
            values = {"rng": kernel.rng.bit_generator.state, "statistics": kernel.statistics}
            self.checkpoint.write(values, stacked(self.rows) | latest)
        self.ticker.tick(1)

    def _resume(self, start: Start, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        latest = SweepStatistics(*(arrays.pop(f"latest {name}") for name in SweepStatistics._fields))
        self.rows = unstacked(stacked([arrays]))
        start.rng.bit_generator.state, start.statistics = values["rng"], values["statistics"]
        start.reached = self.rows[-1], latest
        self.ticker.tick(len(self.rows))

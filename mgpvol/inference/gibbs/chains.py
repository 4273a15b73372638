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
    model: MixtureModel, data: Data, settings: EngineSettings, show: bool, checkpoint: PathLike | None = None
) -> Posterior:
    """Run the chains. Each one's seed comes from its number, so the result is the same however many run at once.

    Chains that run long keep their progress in files named after `checkpoint`, until all have finished.
    """
    joint = Joint.checked(model, data)
    files: list[Checkpoint | None] = [None] * settings.chains
    if checkpoint is not None:
        fingerprint = joblib.hash((settings, joint.fingerprint))
        files = [Checkpoint(Path(f"{checkpoint}.{number}"), fingerprint) for number in range(settings.chains)]
    seeds = np.random.SeedSequence(settings.seed).spawn(settings.chains)
    with progress_bar("Sampling", settings.chains * settings.sweeps, show) as advance:
        ticker = _Ticker(advance)
        jobs = (_Chain(joint, settings, seed, ticker, file) for seed, file in zip(seeds, files, strict=True))
        try:
            # Threads suffice, as the sweep releases the GIL. joblib.parallel_config can send the chains elsewhere.
            parallel = joblib.Parallel(settings.chains_at_once, prefer="threads")
            chains = parallel(joblib.delayed(_Chain.run)(job) for job in jobs)
        finally:
            ticker.stopped = True
    for file in filter(None, files):
        file.path.unlink(missing_ok=True)
    sites, statistics = map(stacked, zip(*chains, strict=True))
    draws = tuple(prediction_draw(joint, row) for row in _evenly_spaced(unstacked(sites), settings.draws))
    return Posterior(model, data, sites, statistics, draws)


def prediction_draw(joint: Joint, sites: SiteArrays) -> Draw:
    """One sample's draw with its coefficients integrated out, so that a few draws predict as well as many."""
    sites = joint.model.completed(sites)
    state = State.of(sites)
    if not len(state.coefficients):
        draw, _ = sampled_draw(joint, sites)
        return draw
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
    rows: list[SiteArrays] = field(default_factory=list)  # The sites after each sweep.

    def run(self) -> tuple[SiteArrays, dict[str, np.ndarray]]:
        """The sites and the statistics of the sweeps after the warm-up."""
        start, warmup = Start(self.joint, np.random.default_rng(self.seed)), self.settings.warmup_sweeps
        kernel = GibbsEM(self.joint.model, self.settings, start)
        if self.checkpoint and (found := self.checkpoint.read()):
            self._resume(start, *found)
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

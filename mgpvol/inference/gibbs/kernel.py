"""The Gibbs/EM hybrid as a Pyro MCMC kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from pyro.infer.mcmc.mcmc_kernel import MCMCKernel

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.inference.gibbs.collapsed import CollapsedUpdates, check_sampled
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.inference.gibbs.states import StateJoint, StateUpdates
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import SiteArrays, Sites, as_arrays
from mgpvol.mixture.states.model import StateModel

Reached = tuple[SiteArrays, Mapping[str, np.ndarray]]  # A chain's sites, and whatever else of its last sweep is known.


def joint_of(model: MixtureModel | StateModel, data: Data) -> Joint | StateJoint:
    """What all chains share. A model whose log joint is not the one that would be sampled is refused."""
    return StateJoint.checked(model, data) if isinstance(model, StateModel) else Joint.checked(model, data)


@dataclass
class Start:
    """A checked joint distribution and a random stream for one chain, with the point reached if it is resumed."""

    joint: Joint | StateJoint
    rng: np.random.Generator
    statistics: list[dict[str, float]] = field(default_factory=list)
    reached: Reached | None = None
    every_site: bool = True
    """Whether samples hold even the sites that can be drawn again from the others."""


class GibbsEM(MCMCKernel):
    """Samples a MixtureModel or a StateModel: `MCMC(GibbsEM(model), 50, warmup_steps=50).run(X, y, groups)`.

    Of `settings` it reads `update`, `after_warmup`, `large_moves` and `thinning`. Each chain takes its seed from torch.
    `statistics` gains a row of sampler statistics with each sweep. A `start` takes the place of the data and the seed.
    """

    def __init__(
        self, model: MixtureModel | StateModel, settings: EngineSettings | None = None, start: Start | None = None
    ) -> None:
        if not isinstance(model, MixtureModel | StateModel):
            raise InputError("the Gibbs kernel samples only a MixtureModel or a StateModel; use one of Pyro's engines")
        self.model, self.settings, self._start = model, settings or EngineSettings(), start
        if isinstance(model, MixtureModel):
            check_sampled(model, self.settings)
        self.transforms: dict[str, Any] = {}
        self.statistics: list[dict[str, float]] = []
        self._latest: Sites | None = None
        self._given_params: Sites | None = None

    def setup(self, warmup_steps: int, *data: Any, **named_data: Any) -> None:
        """Start a chain. The data are the model's X, y and, if there are any, groups."""
        with one_thread():
            start = self._start or self._start_on(*data, **named_data)
            self.statistics, self._warm_until = start.statistics, len(start.statistics) + warmup_steps
            self.updates: CollapsedUpdates | StateUpdates
            if isinstance(start.joint, StateJoint):
                self.updates = StateUpdates(start.joint, self.settings, start.rng, start.every_site)
            else:
                self.updates = CollapsedUpdates(start.joint, self.settings, start.rng)
            if start.reached:
                self.updates.restore(*start.reached)
            else:
                self.updates.begin()
            self._latest = self._params()

    @property
    def initial_params(self) -> Sites | None:
        """Where Pyro starts the chain."""
        return self._given_params or self._latest

    @initial_params.setter
    def initial_params(self, params: Sites | None) -> None:
        self._given_params = params

    def sample(self, params: Sites) -> Sites:
        """The sites after one sweep from `params`."""
        if params is not self._latest:
            self.updates.restore(as_arrays(params), {})
        self.statistics.append(self.updates.sweep(warming_up=len(self.statistics) < self._warm_until))
        self._latest = self._params()
        return self._latest

    def logging(self) -> dict[str, str]:
        """What Pyro's progress bar shows."""
        return {"log joint": f"{self.statistics[-1]['lp']:.1f}"} if self.statistics else {}

    def _start_on(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Start:
        joint = joint_of(self.model, Data.of(X, y, groups, self.model.columns))
        return Start(joint, np.random.default_rng(int(torch.randint(2**62, ()))))

    def _params(self) -> Sites:
        return {name: torch.tensor(value, dtype=torch.float64) for name, value in self.updates.sites().items()}

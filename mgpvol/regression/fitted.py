"""A fitted mixture: its posterior, and the way back to the units of y."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mgpvol.backbone.compiled import announcing_compilation, one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.diagnostics.convergence import AGREEING_RHAT, worst_rhat
from mgpvol.inference.empirical_bayes import tuned_to
from mgpvol.inference.gibbs.chains import check_trace_size, run_gibbs
from mgpvol.inference.gibbs.joint import Joint
from mgpvol.inference.gibbs.kernel import joint_of
from mgpvol.inference.gibbs.states import StateJoint
from mgpvol.inference.posterior import Posterior
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.states.posterior import StatePosterior
from mgpvol.inference.svi.engine import run_svi
from mgpvol.inference.svi.states import run_state_svi
from mgpvol.mixture.experts.on_basis import BasisExperts
from mgpvol.mixture.inputs import Data, Inputs, links_of
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.states.model import StateModel
from mgpvol.regression.outliers import with_outlier_expert
from mgpvol.storage.schema import stored

log = logging.getLogger(__name__)

DISAGREEMENT = (
    "%sAfter %d sweeps the chains do not agree: the worst R-hat of their predictions is %.2f, above %.2f. "
    "Predictions may change with the seed; raise most_sweeps, or give sweeps."
)
GROWTH = 0.3  # The share by which the kept samples grow, each time that the chains are found to disagree.
LEAST_NOISE = 1e-6  # Of y's variance. It keeps covariances invertible.

_SUBJECT = ContextVar("subject", default="")


@contextmanager
def named_in_warnings(name: str) -> Iterator[None]:
    """A fit knows only X and y, so its caller says what it is of, such as a singer and then a target."""
    token = _SUBJECT.set(f"{_SUBJECT.get()}{name}: ")
    try:
        yield
    finally:
        _SUBJECT.reset(token)


@stored("fitted mixture", "posterior", "engine", "centre", "scale")
@dataclass(frozen=True, eq=False)
class FittedMixture[Kind: Posterior | StatePosterior]:
    """The posterior of a model of (y − centre) / scale. `model(X, y, groups)` is the Pyro model on its data."""

    posterior: Kind
    engine: EngineSettings
    centre: float
    scale: float

    @classmethod
    def fit(
        cls,
        model: MixtureModel,
        data: Data,
        engine: EngineSettings,
        progress: bool = True,
        checkpoint: PathLike | None = None,
        typical: Data | None = None,
    ) -> FittedMixture[Posterior]:
        """Standardise y, tune the model to the data, and run the engine.

        If there are outliers, the data without them are `typical`. Those set the units and tune the model.
        """
        check_trace_size(len(data), engine)
        model.experts.check_cost(data.inputs, engine.sweeps * engine.chains, engine.chains_at_once)
        usual = (typical or data).y
        centre, scale = float(usual.mean()), float(usual.std()) if np.ptp(usual) else 1.0
        data, tuning = (Data(data.inputs, (y - centre) / scale, data.groups) for y in (data.y, usual))
        with one_thread():
            model = _with_noise_floor(tuned_to(tuning, model), data.y)
        if typical:
            model = with_outlier_expert(model, data.y - tuning.y)
        return cls.infer(model, data, engine, (centre, scale), progress, checkpoint)

    @classmethod
    def infer(
        cls,
        model: MixtureModel | StateModel,
        data: Data,
        engine: EngineSettings,
        units: tuple[float, float],
        progress: bool = True,
        checkpoint: PathLike | None = None,
    ) -> FittedMixture[Any]:
        """Run the engine on a model that covers the data. `units` are the centre and the scale that y was given."""
        check_trace_size(len(data), engine)
        posterior: Posterior | StatePosterior
        with one_thread(), announcing_compilation(progress):
            if engine.engine == "gibbs":
                posterior = _sample_until_agreed(joint_of(model, data), engine, progress, checkpoint)
            elif isinstance(model, StateModel):
                posterior = run_state_svi(model, data, engine, progress)
            else:
                posterior = run_svi(model, data, engine, progress)
        data.inputs.evaluated.clear()  # The bases at the training frames are large, and predicting needs none of them.
        return FittedMixture[Any](posterior, engine, *units)

    def extended(self, sweeps: int, progress: bool = True, checkpoint: PathLike | None = None) -> Self:
        """The fit after this many more sweeps of each chain."""
        if self.engine.engine != "gibbs":
            raise InputError("only Gibbs chains can go on; fit again with more steps")
        with one_thread():
            joint = joint_of(self.model, self.posterior.data)
            posterior: Any = _further(joint, self.posterior, self.engine, sweeps, progress, checkpoint)
        return replace(self, posterior=posterior)

    @property
    def kept(self) -> int:
        """The samples of each chain."""
        return self.posterior.shape[1]

    @property
    def model(self) -> Any:
        """The Pyro model: a `MixtureModel` or a `StateModel`."""
        return self.posterior.model

    @property
    def X(self) -> np.ndarray:
        """The training inputs, as (frames, columns). `model.columns` names them."""
        return self.posterior.data.inputs.values

    @property
    def y(self) -> np.ndarray:
        """The training outputs, standardised."""
        return self.posterior.data.y

    @property
    def groups(self) -> np.ndarray | None:
        """The group of each training frame."""
        return self.posterior.data.groups

    def in_units(self, standardised: np.ndarray) -> np.ndarray:
        """Values of the model's y, in the units of the data."""
        return self.centre + self.scale * standardised

    def predict(self, inputs: Inputs, groups: np.ndarray | None) -> Predictive:
        """The distribution of y in its own units, for groups that were not seen in training."""
        with one_thread():
            predictive = self.posterior.predict(inputs, links_of(groups, len(inputs)))
        return predictive.transformed(self.centre, self.scale)


def _sample_until_agreed(
    joint: Joint | StateJoint, engine: EngineSettings, progress: bool, checkpoint: PathLike | None
) -> Posterior | StatePosterior:
    """Add samples until the chains agree on predictions, and say so if `most_sweeps` comes first."""
    if engine.chains == 1 or not engine.most_sweeps:
        return run_gibbs(joint, engine, progress, checkpoint)
    trial = replace(engine, draws=1)  # Draws that predict are costly, and only the last round's are wanted.
    posterior = run_gibbs(joint, trial, progress, checkpoint)
    probes = posterior.probe_means()
    while (rhat := worst_rhat(probes)) > AGREEING_RHAT:
        _, kept = posterior.shape
        if (made := engine.warmup_sweeps + kept) >= engine.most_sweeps:
            log.warning(DISAGREEMENT, _SUBJECT.get(), made, rhat, AGREEING_RHAT)
            break
        sweeps = min(math.ceil(GROWTH * kept), engine.most_sweeps - made)
        posterior = _further(joint, posterior, trial, sweeps, progress, checkpoint)
        added = replace(posterior, sites={name: values[:, kept:] for name, values in posterior.sites.items()})
        probes = np.concatenate([probes, added.probe_means()], axis=1)
    return joint.posterior(posterior.sites, posterior.statistics, engine.draws)


def _further(
    joint: Joint | StateJoint,
    earlier: Posterior | StatePosterior,
    engine: EngineSettings,
    sweeps: int,
    progress: bool,
    checkpoint: PathLike | None,
) -> Posterior | StatePosterior:
    further = replace(engine, sweeps=sweeps, warmup=0)
    check_trace_size(len(joint.data), replace(further, sweeps=earlier.shape[1] + sweeps))
    return run_gibbs(joint, further, progress, checkpoint, earlier)


def _with_noise_floor(model: MixtureModel, y: np.ndarray) -> MixtureModel:
    """Keep learned noise from shrinking onto tied values, whose density would grow without bound.

    Ties show that y was rounded. At the floor, the highest density times the rounding step is a probability of 1.
    """
    prior, distinct = model.likelihood.noise_prior, np.unique(y)
    if len(distinct) == len(y):
        return model
    step = np.diff(distinct).min() if len(distinct) > 1 else 0.0
    floor = float(max(step**2 / (2 * np.pi), LEAST_NOISE, prior.floor))
    if isinstance(model.experts, BasisExperts) and (gp := model.experts.noise_gp).basis.terms:
        floored = replace(gp, least=max(gp.least, floor / float(prior.start.min())))
        model = replace(model, experts=replace(model.experts, noise_gp=floored))
    if prior.learned:
        model = replace(model, likelihood=model.likelihood.with_noise(replace(prior, floor=floor)))
    return model

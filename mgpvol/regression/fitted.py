"""A fitted mixture: its posterior, and the way back to the units of y."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.diagnostics.convergence import AGREEING_RHAT, worst_rhat
from mgpvol.inference.empirical_bayes import tuned_to
from mgpvol.inference.gibbs.chains import check_trace_size, run_gibbs
from mgpvol.inference.posterior import Posterior
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.svi.engine import run_svi
from mgpvol.mixture.inputs import Data, Inputs, links_of
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive
from mgpvol.regression.probes import probe_means
from mgpvol.storage.schema import stored

log = logging.getLogger(__name__)

DISAGREEMENT = (
    "After %d sweeps the chains do not agree: the worst R-hat of their predictions is %.2f, above %.2f. "
    "Predictions may change with the seed; raise most_sweeps, or call extend."
)
LEAST_NOISE = 1e-6  # Of y's variance. It keeps covariances invertible.


@stored("fitted mixture", "posterior", "engine", "centre", "scale")
@dataclass(frozen=True, eq=False)
class FittedMixture:
    """The posterior of a model of (y − centre) / scale. `model(X, y, groups)` is the Pyro model on its data."""

    posterior: Posterior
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
    ) -> "FittedMixture":
        """Standardise y, tune the model to the data, and run the engine."""
        check_trace_size(len(data), engine)
        model.experts.check_cost(data.inputs, engine.sweeps * engine.chains, engine.chains_at_once)
        centre, scale = float(data.y.mean()), float(data.y.std()) if np.ptp(data.y) else 1.0
        data = Data(data.inputs, (data.y - centre) / scale, data.groups)
        with one_thread():
            model = _with_noise_floor(tuned_to(data, model), data.y)
            if engine.engine == "svi":
                posterior = run_svi(model, data, engine, progress)
            else:
                posterior = run_gibbs(model, data, engine, progress, checkpoint)
        fitted = cls(posterior, engine, centre, scale)._until_agreed(progress, checkpoint)
        data.inputs.evaluated.clear()  # The bases at the training frames are large, and predicting needs none of them.
        return fitted

    def extended(self, sweeps: int, progress: bool = True, checkpoint: PathLike | None = None) -> "FittedMixture":
        """The fit after this many more sweeps of each chain."""
        if self.engine.engine != "gibbs":
            raise InputError("only Gibbs chains can go on; fit again with more steps")
        further, earlier = replace(self.engine, sweeps=sweeps, warmup=0), self.posterior
        check_trace_size(len(self.y), replace(further, sweeps=self.kept + sweeps))
        with one_thread():
            return replace(self, posterior=run_gibbs(self.model, earlier.data, further, progress, checkpoint, earlier))

    @property
    def kept(self) -> int:
        """The samples of each chain."""
        return self.posterior.sites["assignment"].shape[1]

    def _until_agreed(self, progress: bool, checkpoint: PathLike | None) -> "FittedMixture":
        """Double the samples until the chains agree on predictions, and say so if `most_sweeps` comes first."""
        fitted, engine = self, self.engine
        if engine.engine != "gibbs" or engine.chains == 1 or not engine.most_sweeps:
            return fitted
        while (rhat := worst_rhat(probe_means(fitted.posterior))) > AGREEING_RHAT:
            made = engine.warmup_sweeps + fitted.kept
            if made >= engine.most_sweeps:
                log.warning(DISAGREEMENT, made, rhat, AGREEING_RHAT)
                break
            fitted = fitted.extended(min(fitted.kept, engine.most_sweeps - made), progress, checkpoint)
        return fitted

    @property
    def model(self) -> MixtureModel:
        """The Pyro model."""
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


def _with_noise_floor(model: MixtureModel, y: np.ndarray) -> MixtureModel:
    """Keep learned noise from shrinking onto tied values, whose density would grow without bound.

    Ties show that y was rounded. At the floor, the highest density times the rounding step is a probability of 1.
    """
    prior, distinct = model.likelihood.noise_prior, np.unique(y)
    if not prior.learned or len(distinct) == len(y):
        return model
    step = np.diff(distinct).min() if len(distinct) > 1 else 0.0
    floor = max(step**2 / (2 * np.pi), LEAST_NOISE, prior.floor)
    return replace(model, likelihood=model.likelihood.with_noise(replace(prior, floor=float(floor))))

"""A fitted mixture: its posterior, and the way back to the units of y."""

from dataclasses import dataclass

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.files import PathLike
from mgpvol.inference.empirical_bayes import tuned_to
from mgpvol.inference.gibbs.chains import check_trace_size, run_gibbs
from mgpvol.inference.posterior import Posterior
from mgpvol.inference.settings import EngineSettings
from mgpvol.inference.svi.engine import run_svi
from mgpvol.mixture.inputs import Data, Inputs, links_of
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive
from mgpvol.storage.schema import stored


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
            model = tuned_to(data, model)
            if engine.engine == "svi":
                posterior = run_svi(model, data, engine, progress)
            else:
                posterior = run_gibbs(model, data, engine, progress, checkpoint)
        data.inputs.evaluated.clear()  # The bases at the training frames are large, and predicting needs none of them.
        return cls(posterior, engine, centre, scale)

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

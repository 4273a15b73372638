"""The estimator on plain X, y."""

from dataclasses import replace
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from pyro.infer import MCMC

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.diagnostics.trace import to_arviz
from mgpvol.inference.gibbs.chains import posterior_of_mcmc
from mgpvol.mixture.experts.base import Experts
from mgpvol.mixture.inputs import Data, Inputs, as_matrix, group_numbers
from mgpvol.mixture.states.model import StateModel
from mgpvol.regression.effects import Effects, effects_of
from mgpvol.regression.fitted import FittedMixture
from mgpvol.regression.outliers import without_outliers
from mgpvol.regression.prediction import Prediction
from mgpvol.regression.presets import preset_values
from mgpvol.regression.settings import describes_model, fit_with
from mgpvol.regression.tracing import trace_of
from mgpvol.storage.saving import save_object


class GPMixture:
    """A mixture of Gaussian-process experts: `GPMixture(experts=8, seed=0).fit(X, y).predict(X_new)`.

    `preset` is "default", "paper", or None for the bare settings. Any field of ModelSettings or EngineSettings
    overrides it, and so do a `gate`, `experts` or `likelihood` of your own. y is standardised for the model, and
    predictions are in its own units. With a `checkpoint` path, a long fit that was interrupted resumes.
    """

    def __init__(
        self,
        experts: int | Literal["auto"] | Experts | None = None,
        *,
        preset: str | None = "default",
        progress: bool = True,
        checkpoint: PathLike | None = None,
        **settings: Any,
    ) -> None:
        self.preset, self.progress, self.checkpoint = preset, progress, checkpoint
        self.overrides: dict[str, Any] = settings if experts is None else settings | {"experts": experts}
        self._fitted: FittedMixture | None = None

    def __repr__(self) -> str:
        if self._fitted is None:
            return f"<GPMixture: not fitted, with {', '.join(self.overrides) or 'no settings'} given>"
        model, rows = self.fitted.model, len(self.fitted.y)
        if isinstance(model, StateModel):
            return f"<GPMixture: {model.expert_count} Markov states; {rows} rows, by {self.fitted.engine.engine}>"
        parts = f"{model.experts.count} {type(model.experts).__name__}, {type(model.gate).__name__}"
        return f"<GPMixture: {parts}, {type(model.likelihood).__name__}; {rows} rows, by {self.fitted.engine.engine}>"

    @property
    def fitted(self) -> FittedMixture:
        """The Pyro model, its data and its posterior."""
        if self._fitted is None:
            raise InputError("this GPMixture has not been fitted; call fit(X, y) first")
        return self._fitted

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """X is a data frame, or an array of (rows, columns) or (rows,).

        Rows of one group are adjacent, and share a residual GP.
        """
        if self.preset is None and not self.overrides:
            raise InputError("this GPMixture has no settings to fit with, as after loading; make a new one")
        data = Data.of(X, y, groups)
        is_default_model = self.preset == "default" and not describes_model(self.overrides)
        typical = without_outliers(data) if is_default_model else None
        preset = {} if self.preset is None else preset_values(self.preset, typical or data, self.overrides)
        self._fitted = fit_with(data, preset, self.overrides, self.progress, self.checkpoint, typical)
        return self

    def predict(self, X: Any, groups: ArrayLike | None = None) -> Prediction:
        """The distribution of y at each row, for groups not seen in training.

        A data frame's columns are found by name. One that only `Term`s use may hold NaN, which is averaged over.
        """
        inputs = Inputs.of(X, self.fitted.model.columns)
        self.fitted.model.check_known(inputs)
        return Prediction.of(self.fitted, inputs, group_numbers(groups, len(inputs)))

    def effects(self) -> Effects:
        """What each term of the trend adds to y, with 90% intervals."""
        return effects_of(self.fitted)

    def extend(self, sweeps: int) -> Self:
        """Run each chain on for this many more sweeps."""
        self._fitted = self.fitted.extended(sweeps, self.progress, self.checkpoint)
        return self

    def score(self, X: Any, y: ArrayLike) -> float:
        """The mean log density of y, by which scikit-learn's model selection compares settings."""
        return float(self.predict(X).log_prob(as_matrix(y, "y")).mean())

    def to_arviz(self, checks: bool = True) -> Any:
        """The trace, as an xarray DataTree for ArviZ.

        Without `checks` it leaves out the log likelihood, the replicates and the prior, which take most of the time.
        """
        return to_arviz(trace_of(self.fitted, checks))

    def save(self, path: PathLike) -> None:
        """Write one file, which `mgpvol.load` opens."""
        save_object(path, self.fitted)

    @classmethod
    def from_fitted(cls, fitted: FittedMixture) -> Self:
        """An estimator that predicts from a fit which was made, or saved, elsewhere."""
        mixture = cls(preset=None)
        mixture._fitted = fitted
        return mixture

    @classmethod
    def from_mcmc(cls, mcmc: MCMC, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """An estimator of the chains of `GibbsEM` that you ran on these data. It predicts y in the units given."""
        with one_thread():
            posterior = posterior_of_mcmc(mcmc, Data.of(X, y, groups, mcmc.kernel.model.columns))
        engine = replace(mcmc.kernel.settings, chains=posterior.shape[0])
        return cls.from_fitted(FittedMixture(posterior, engine, centre=0.0, scale=1.0))

    # scikit-learn's protocol. Its BaseEstimator cannot take keyword settings, and is slow to import.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"preset": self.preset, "progress": self.progress, "checkpoint": self.checkpoint} | self.overrides

    def set_params(self, **values: Any) -> Self:
        """Change some of the constructor's arguments, for the next fit."""
        changed = type(self)(**self.get_params() | values)
        vars(self).update(vars(changed), _fitted=self._fitted)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

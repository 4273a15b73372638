"""GPMixture."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.inference.chains import check_cost, run_chains
from mgpvol.inference.first_stage import TREND_SPREAD, TREND_VALUE, FirstStage
from mgpvol.inference.posterior import prediction_draws
from mgpvol.inference.sites import checked_problem
from mgpvol.inference.svi import run_svi
from mgpvol.inference.trace import to_arviz
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.gate import NormalWishart
from mgpvol.mixture.model import MixtureModel, as_array, as_matrix
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.settings import ModelSettings
from mgpvol.regression.fitted import Fitted
from mgpvol.regression.presets import preset_values, split_settings
from mgpvol.regression.storage import write_object
from mgpvol.regression.tracing import record_of


class GPMixture:
    """A mixture of Gaussian-process experts: `GPMixture(experts=8, seed=0).fit(X, y).predict(X_new)`.

    `preset` is "default", "paper", or None for the bare settings. Any field of ModelSettings or EngineSettings
    overrides it. y is standardised for the model, and predictions are in its own units. With a `checkpoint` path, a
    long fit that was interrupted resumes.
    """

    def __init__(
        self,
        experts: int | Literal["auto"] | None = None,
        *,
        preset: str | None = "default",
        progress: bool = True,
        checkpoint: PathLike | None = None,
        **settings: Any,
    ) -> None:
        self.preset, self.progress, self.checkpoint = preset, progress, checkpoint
        self.overrides: dict[str, Any] = settings if experts is None else settings | {"experts": experts}
        self._fitted: Fitted | None = None

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise InputError("this GPMixture has not been fitted; call fit(X, y) first")
        return self._fitted

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """X is (rows, columns) or (rows,). Rows of one group are adjacent, and share a take term."""
        if self.preset is None and not self.overrides:
            raise InputError("this GPMixture has no settings to fit with, as after loading; make a new one")
        names, X, y = _column_names(X), _matrix(X, "X"), _matrix(y, "y")
        groups = _group_numbers(groups, len(X))
        if y.shape != (len(X), 1) or np.isnan(y).any():
            raise InputError(f"y has shape {y.shape} and {np.isnan(y).sum()} NaN; give one number for each row of X")
        if len(X) < 2:
            raise InputError("X has one row; give at least two")
        settings, engine = split_settings(preset_values(self.preset, X, groups is not None, self.overrides))
        if settings.experts != "auto" and settings.slots > len(X):
            raise InputError(f"{settings.slots} experts are more than the {len(X)} frames; use {len(X)} or fewer")
        check_cost(len(X), settings.slots, settings.exact, engine)
        _check_unknowns(X, settings)
        centre, scale = float(y.mean()), float(y.std()) if np.ptp(y) else 1.0
        y = (y[:, 0] - centre) / scale
        with one_thread():
            model, X, first_stage = _set_up(settings, X, y, groups)
            problem = checked_problem(model, X, y, groups)
            if engine.engine == "svi":
                samples = run_svi(problem, engine, self.progress)
            else:
                samples = run_chains(problem, engine, self.progress, self.checkpoint)
            draws = prediction_draws(problem, samples.sites, engine.draws)
        absorbed = float(np.quantile(problem.trend.unexplained + model.expert_basis.design(X).unexplained, 0.9))
        self._fitted = Fitted(model, engine, X, y, groups, centre, scale, first_stage, samples, draws, absorbed, names)
        return self

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> Predictive:
        """The distribution of y at each row, for groups not seen in training.

        A column that only `Term`s use may hold NaN, which is averaged over.
        """
        if self.fitted.names and _column_names(X) not in ((), self.fitted.names):
            raise InputError(
                f"X has other columns than in training; give {', '.join(self.fitted.names)}, in that order"
            )
        X, columns = _matrix(X, "X"), self.fitted.given_X.shape[1]
        if X.shape[1] != columns:
            raise InputError(f"X has {X.shape[1]} columns; give the {columns} that the model was fitted on")
        _check_unknowns(X, self.fitted.model.settings)
        with one_thread():
            return self.fitted.predict(X, _group_numbers(groups, len(X)))

    def to_arviz(self) -> Any:
        """The trace, as InferenceData under ArviZ 0.x and a DataTree under 1.x."""
        return to_arviz(record_of(self.fitted))

    def save(self, path: PathLike) -> None:
        """Write one file, which `mgpvol.load` opens."""
        write_object(path, self.fitted, self.fitted)

    @classmethod
    def from_fitted(cls, fitted: Fitted) -> Self:
        mixture = cls(preset=None)
        mixture._fitted = fitted
        return mixture


def _set_up(
    settings: ModelSettings, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None
) -> tuple[MixtureModel, np.ndarray, FirstStage | None]:
    """The model and its inputs. With a trend, `signal` and `noise` become shares of what the trend leaves."""
    if not settings.trend:
        return MixtureModel.for_inputs(X, settings), X, None
    first = FirstStage.fit(settings, X, y, groups)
    gate_columns = settings.gate_columns or tuple(range(X.shape[1]))
    signal, noise, X = (
        settings.signal * first.error,
        settings.noise * first.error,
        first.extend(X, first.trend.design(X)),
    )
    settings = replace(settings, gate_columns=gate_columns, signal=signal, noise=noise)
    gate = NormalWishart.around(settings.gate_inputs(X), settings)
    return MixtureModel(settings, gate, first.trend, Basis.covering(settings.expert_terms, X)), X, first


def _matrix(values: ArrayLike, name: str) -> np.ndarray:
    try:
        matrix = as_matrix(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table of numbers ({error}); convert it first") from error
    if matrix.ndim != 2 or not matrix.size or np.isinf(matrix).any():
        raise InputError(f"{name} has shape {matrix.shape}; give one or more rows of finite numbers")
    return matrix


def _column_names(X: ArrayLike) -> tuple[str, ...]:
    return tuple(map(str, getattr(X, "columns", ())))


def _group_numbers(groups: ArrayLike | None, rows: int) -> np.ndarray | None:
    if groups is None:
        return None
    if (labels := as_array(groups)).shape != (rows,):
        raise InputError(f"groups has shape {labels.shape}; give one label for each of the {rows} rows")
    return np.unique(labels, return_inverse=True)[1]


def _check_unknowns(X: np.ndarray, settings: ModelSettings) -> None:
    """Only the trend's and the experts' terms can do without a value."""
    appended = (TREND_VALUE, TREND_SPREAD) if settings.trend else ()
    used = [column for column in settings.gate_columns or range(X.shape[1]) if column not in appended]
    if outside := [column for column in used if column not in range(X.shape[1])]:
        raise InputError(f"gate_columns has {outside[0]}; give columns of X, from 0 to {X.shape[1] - 1}")
    for term in (*settings.trend, *settings.expert_terms):
        if any(column >= X.shape[1] for factor in term.factors for column in factor.columns):
            raise InputError(f"the term {term.name!r} names a column beyond X; give columns 0 to {X.shape[1] - 1}")
    needed = range(X.shape[1]) if settings.exact else [settings.position, *used]
    for row, column in np.argwhere(np.isnan(X[:, needed])):
        raise InputError(f"X is NaN in row {row}, column {needed[column]}; fill it in or drop the row")

"""A model and its data, laid out for the compiled loops."""

from dataclasses import dataclass
from functools import cached_property

import joblib
import numpy as np

from mgpvol.inference.conjugate.expert_state import LOG_2PI, ExpertState, Spans
from mgpvol.inference.conjugate.independent import IndependentRows
from mgpvol.inference.conjugate.statistics import SweepStatistics, weigh
from mgpvol.inference.conjugate.tables import KernelTables
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.noise_gp import NOISE_COEFFICIENTS
from mgpvol.mixture.sites import SiteArrays


@dataclass
class State:
    """The assignments and the experts' parameters at one point of a chain."""

    assignment: np.ndarray  # (frames,)
    variances: np.ndarray  # (experts, kernels + 1): the kernel weights, then the noise.
    coefficients: np.ndarray  # The trend's, then each expert's.
    noise_factors: np.ndarray | None = None  # (frames,), under a likelihood that is a scale mixture.
    noise_coefficients: np.ndarray | None = None  # Of the noise GP, if there is one.

    @classmethod
    def of(cls, sites: SiteArrays) -> State:
        """From the model's sites, the fixed ones included."""
        variances = np.column_stack([sites["weights"], sites["noise"]]).astype(float)
        coefficients = np.r_[sites["trend"], sites["expert_coefficients"].ravel()].astype(float)
        of_noise = sites.get("noise_factor"), sites.get(NOISE_COEFFICIENTS)
        return cls(sites["assignment"].astype(np.int64), variances, coefficients, *of_noise)


class Problem:
    """All that stays fixed while a model's experts are fitted to one data set. Chains share it, and only read it.

    `features` are the bases at the frames, `tables` the kernels between their distinct inputs, and `spans` the
    stretches that kernels join. `medians`, `floors`, `spreads` and `learned` give the prior on each of an expert's
    variances: its kernel weights, and then its noise.
    """

    def __init__(self, model: MixtureModel, data: Data) -> None:
        experts, inputs = model.experts, model.inputs(data.inputs)
        self.model, self.data, self.inputs, self.count = model, data, inputs, experts.count
        self.features, self.noise_features = experts.features(inputs), experts.noise_gp.features(inputs)
        positions, contexts = experts.tables(inputs, inputs)
        self.tables = KernelTables(positions.values, contexts.values, positions.rows, contexts.rows, np.ones(len(data)))
        bounds = experts.spans(inputs, data.groups)
        span_of_frame = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        self.spans = Spans(bounds, np.lexsort((positions.rows, span_of_frame)).astype(np.uint32), span_of_frame)

        priors = [experts.weight_prior] * experts.kernel_count + [model.likelihood.noise_prior]
        self.medians = np.column_stack([np.broadcast_to(prior.median, self.count) for prior in priors])
        self.floors = np.array([prior.floor for prior in priors])
        self.spreads = np.array([prior.spread or np.inf for prior in priors])  # Infinite where there is no prior.
        self.learned = np.array([prior.learned for prior in priors], bool)

    @property
    def fingerprint(self) -> str:
        """A hash of all that the experts' posterior depends on."""
        priors = self.medians, self.floors, self.spreads, self.learned
        return joblib.hash((self.data.y, self.features, self.noise_features, self.tables, self.spans, priors))

    @cached_property
    def independent_rows(self) -> IndependentRows | None:
        """The bases written out, if no kernel joins rows and no term has contexts to make them large."""
        trend, _ = self.model.experts.bases
        if self.model.experts.kernel_count or any(term.contexts for term in trend.terms):
            return None
        return IndependentRows(self.features.trend.dense(), self.features.own, self.count)

    def initial_state(self, assignment: np.ndarray) -> State:
        """These assignments, with every parameter where it starts."""
        return State.of(self.model.starting_sites | {"assignment": assignment})

    def sites(self, state: State) -> SiteArrays:
        """A copy of the state under the names of the model's sites: the inverse of `State.of`."""
        trend, own = self._split(state.coefficients.copy())
        optional = {"noise_factor": state.noise_factors, NOISE_COEFFICIENTS: state.noise_coefficients}
        return {name: values.copy() for name, values in optional.items() if values is not None} | {
            "assignment": state.assignment.copy(),
            "weights": state.variances[:, :-1].copy(),
            "noise": state.variances[:, -1].copy(),
            "trend": trend,
            "expert_coefficients": own,
        }

    def tables_at(self, state: State) -> KernelTables:
        """The tables, with the state's factors on each frame's noise: the noise GP's, times the likelihood's."""
        factors = self.smooth_factors(state)
        if state.noise_factors is not None:
            factors = factors * state.noise_factors
        return self.tables._replace(noise_factors=factors)

    def smooth_factors(self, state: State) -> np.ndarray:
        """The noise GP's factor on each frame's noise."""
        if state.noise_coefficients is None:
            return self.tables.noise_factors
        return self.model.experts.noise_gp.factors(state.noise_coefficients, self.noise_features)

    def expert_state(self, state: State, residuals: np.ndarray | None = None) -> ExpertState:
        """What the compiled loops need of the experts. `residuals` are y less their means, if those are known."""
        if residuals is None:
            residuals = self.data.y[:, None] - self.features.means(*self._split(state.coefficients))
        return ExpertState(self.tables_at(state), self.spans, state.variances, residuals)

    def weigh(self, state: State) -> SweepStatistics:
        """The statistics of a state as it stands."""
        return weigh(self.expert_state(state), state.assignment)

    def log_variance_prior(self, variances: np.ndarray) -> np.ndarray:
        """The log-normal prior's log density, for each expert."""
        has_prior = self.learned & np.isfinite(self.spreads)
        excess, spreads = (variances - self.floors)[:, has_prior], self.spreads[has_prior]
        score = np.log(excess / self.medians[:, has_prior]) / spreads
        return -(0.5 * (score**2 + LOG_2PI) + np.log(spreads * excess)).sum(axis=1)

    def log_joint(self, state: State, statistics: SweepStatistics) -> float:
        """log p(y, variances, coefficients | assignments)"""
        standard = np.r_[state.coefficients, () if state.noise_coefficients is None else state.noise_coefficients]
        coefficients = -0.5 * np.sum(standard**2 + LOG_2PI)
        return float(coefficients + self.log_variance_prior(state.variances).sum() + statistics.log_likelihood.sum())

    def _split(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shared = self.features.trend.size
        return coefficients[:shared], coefficients[shared:].reshape(self.count, -1)

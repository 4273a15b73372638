"""A model and its data, laid out for the compiled loops."""

from dataclasses import dataclass

import joblib
import numpy as np
from scipy.special import multigammaln

from mgpvol.backbone.errors import InputError
from mgpvol.inference.gating import GatePrior, Gates, gate_log_joint, gates_of, moments, sticky_bonus
from mgpvol.inference.sweep import LOG_2PI, Evidence, Spans, Target, sweep
from mgpvol.inference.tables import Tables
from mgpvol.mixture.gate import NormalWishart
from mgpvol.mixture.kernels import KernelTable, distinct_rows
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.partition import Urn, links_of, spans_of

MOST_TABLE_BYTES = 2e9


@dataclass
class State:
    """One point of a chain, with the gate's parameters integrated out."""

    assignment: np.ndarray
    variances: np.ndarray  # (experts, kernels + 1): the kernel weights, then the noise.
    coefficients: np.ndarray  # The trend's, then each expert's.


class Problem:
    """It is only read, so chains can share it."""

    def __init__(self, model: MixtureModel, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> None:
        self.model, self.settings, self.X, self.y, self.groups = model, model.settings, X, y, groups
        self.trend = model.trend.design(X)
        self.expert_features = model.expert_basis.design(X).dense()
        self.tables = self._tables()
        bounds = spans_of(self.settings, groups, self.trend.runs)
        span = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        self.spans = Spans(bounds, np.lexsort((self.tables.position_of, span)).astype(np.uint32))
        self.prior = self._gate_prior()

    def initial_state(self, assignment: np.ndarray) -> State:
        R = self.settings.slots
        coefficients = np.zeros(self.trend.size + R * self.expert_features.shape[1])
        return State(assignment.astype(np.int64), np.tile(self.settings.initial_variances, (R, 1)), coefficients)

    @property
    def fingerprint(self) -> str:
        """A hash of all that the posterior depends on."""
        priors = self.settings.initial_variances, self.settings.weight_spread, self.learned
        return joblib.hash((self.y, self.trend, self.expert_features, self.tables, self.spans, self.prior, priors))

    @property
    def learned(self) -> np.ndarray:
        """Which of an expert's variances are inferred."""
        return np.r_[np.ones(self.settings.kernel_count, bool), self.settings.learn_noise]

    def residuals(self, coefficients: np.ndarray) -> np.ndarray:
        """y less each expert's mean, as (frames, experts)."""
        shared, own = np.split(coefficients, [self.trend.size])
        means = self.expert_features @ own.reshape(self.settings.slots, -1).T
        return np.subtract((self.y - self.trend.evaluate(shared))[:, None], means, out=means)

    def gates(self, assignment: np.ndarray) -> Gates:
        return gates_of(self.prior, assignment, self.settings.slots)

    def gate_posterior(self, assignment: np.ndarray) -> NormalWishart:
        total, root = moments(self.prior.inputs, assignment, self.settings.slots), self._gate_root
        return self.model.gate.updated(total[:, 0, 0], total[:, 0, 1:] @ root.T, root @ total[:, 1:, 1:] @ root.T)

    def weigh(self, state: State) -> Evidence:
        """The evidence of a state as it stands."""
        return sweep(self.target(state), self.gates(state.assignment), state.assignment, np.empty((0, 0)))

    def target(self, state: State) -> Target:
        return Target(self.tables, self.spans, self.prior, state.variances, self.residuals(state.coefficients))

    def log_variance_prior(self, variances: np.ndarray) -> np.ndarray:
        """The log-normal prior's log density, for each expert."""
        if (spread := self.settings.weight_spread) is None:
            return np.zeros(len(variances))
        score = np.log(variances / self.settings.initial_variances) / spread
        return -(0.5 * (score**2 + LOG_2PI) + np.log(spread * variances))[:, self.learned].sum(axis=1)

    def log_joint(self, state: State, evidence: Evidence) -> float:
        """log p(x, y, z, variances, coefficients)"""
        z = state.assignment
        gate = gate_log_joint(self.prior, self.gates(z)) + sticky_bonus(self.prior, z, 0, len(z))
        coefficients = -0.5 * np.sum(state.coefficients**2 + LOG_2PI)
        return float(
            gate + coefficients + self.log_variance_prior(state.variances).sum() + evidence.log_likelihood.sum()
        )

    @property
    def _gate_root(self) -> np.ndarray:
        return np.linalg.cholesky(self.model.gate.scatter)

    def _tables(self) -> Tables:
        kernels = self.settings.kernel_families
        pairs = list(zip(kernels, self.settings.kernel_inputs(self.X), strict=True))
        size = sum(8 * (len(family) + 3) * len(distinct_rows(inputs)[0]) ** 2 for family, inputs in pairs)
        if size > MOST_TABLE_BYTES:
            remedy = 'use preset="default"' if self.settings.exact else "round the position column to a grid"
            raise InputError(f"kernels between so many distinct inputs need {size / 1e9:.0f} GB; {remedy}")
        position, context = (KernelTable(family, inputs, inputs) for family, inputs in pairs)
        return Tables(position.values, context.values, position.rows, context.rows)

    def _gate_prior(self) -> GatePrior:
        gate, root, (T, D) = self.model.gate, self._gate_root, self.settings.gate_inputs(self.X).shape
        whitened = np.linalg.solve(root, (self.settings.gate_inputs(self.X) - gate.mean).T).T
        sizes = np.arange(T + 1)
        strength, freedom = gate.strength + sizes, gate.freedom + sizes
        # |S| is the strength times the determinant of the scatter, hence the power of the strength here.
        evidence = multigammaln(freedom / 2, D) + (freedom - D) / 2 * np.log(strength)
        evidence -= multigammaln(gate.freedom / 2, D) - D / 2 * np.log(gate.strength)
        evidence -= sizes * (D / 2 * np.log(np.pi) + np.log(root.diagonal()).sum())
        by_size, by_occupied = Urn(self.settings).tables(T)
        inputs, links = np.ascontiguousarray(np.c_[np.ones(T), whitened]), links_of(self.groups, T)
        numbers = float(gate.strength), float(gate.freedom), float(self.settings.stickiness)
        return GatePrior(inputs, links, by_size + evidence, by_occupied, *numbers)

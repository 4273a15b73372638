"""The trend fitted alone, before sampling. It sets each term's variance, and gives the gate two more inputs."""

from dataclasses import dataclass, replace

import numpy as np

from mgpvol.inference.coefficients import Gaussian, normal_equations
from mgpvol.inference.problem import Problem
from mgpvol.mixture.basis import Basis, Design
from mgpvol.mixture.gate import NormalWishart
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.settings import ModelSettings

TREND_VALUE, TREND_SPREAD = -2, -1  # The columns that `FirstStage.extend` appends.
ROUNDS = 6
PRIOR_WEIGHT = 1.0  # A term's given variance counts as this many well-determined coefficients.
LEAST_FREEDOM = 1.0  # A term that the data determine less than this is dropped.
SMALLEST_ERROR = 1e-4


@dataclass(frozen=True)
class FirstStage:
    """`value` and `spread` are coefficients on `trend` for y and for the size of the trend's error.

    `error` is the variance that the trend leaves.
    """

    trend: Basis
    value: np.ndarray
    spread: np.ndarray
    error: float

    @classmethod
    def fit(cls, settings: ModelSettings, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> "FirstStage":
        """Generalised least squares under one expert's initial covariance, with variances by evidence."""
        alone = replace(settings, experts=1, gate_columns=(settings.position,))
        gate = NormalWishart.around(alone.gate_inputs(X), alone)
        trend = Basis.covering(settings.trend, X)
        problem = Problem(MixtureModel(alone, gate, trend, Basis()), X, y, groups)
        if not trend.size:
            return cls(trend, np.zeros(0), np.zeros(0), 1.0)
        _, gains, freedom, _ = _regress(problem, y, ROUNDS)
        kept = [
            replace(term, variance=term.variance * gain)
            for term, gain, determined in zip(trend.terms, gains, freedom, strict=True)
            if determined > min(LEAST_FREEDOM, freedom.max() / 2) or term.novelty
        ]
        model = replace(problem.model, trend=Basis(tuple(kept)))
        problem = Problem(model, X, y, groups)
        value, _, _, error = _regress(problem, y, 1)
        size = np.sqrt(np.abs(y - problem.trend.evaluate(value)))
        spread, *_ = _regress(problem, (size - size.mean()) / max(size.std(), 1e-9), ROUNDS // 2)
        return cls(model.trend, value, spread, error)

    def extend(self, X: np.ndarray, design: Design) -> np.ndarray:
        """X with the trend's value and spread appended. They are frozen, so the mixture may treat them as data."""
        return np.column_stack([X, design.evaluate(self.value), design.evaluate(self.spread)])


def _regress(problem: Problem, y: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The coefficients, the factor by which to scale each term's variance, each term's degrees of freedom, and
    the error variance, after some rounds of MacKay's updates."""
    owners, T = problem.model.trend.owners, len(y)
    state = problem.initial_state(np.zeros(T))
    state.variances /= state.variances.sum()
    gram, shift = normal_equations(problem, state, y)
    gains, error = np.ones(owners.max() + 1), 0.5
    for _ in range(rounds):
        posterior = Gaussian.from_precision(gram / error + np.diag(1 / gains[owners]), shift / error)
        freedom = np.bincount(owners, 1 - posterior.covariance().diagonal() / gains[owners])
        gains = (np.bincount(owners, posterior.mean**2) + PRIOR_WEIGHT) / (freedom + PRIOR_WEIGHT)
        squares = np.sum((y - problem.trend.evaluate(posterior.mean)) ** 2)
        error = max(float(squares / max(T - freedom.sum(), 1)), SMALLEST_ERROR)
    return posterior.mean, gains, freedom, error

"""The trend fitted alone, before sampling. It sets each term's variance, and gives the gate two more inputs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgpvol.inference.conjugate.coefficients import Gaussian, normal_equations
from mgpvol.inference.conjugate.problem import Problem
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.experts.on_basis import BasisExperts
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.model import MixtureModel, TrendColumns

ROUNDS = 6  # Of MacKay's updates, after which the variances hardly move.
PRIOR_WEIGHT = 1.0  # A term's given variance counts as this many well-determined coefficients.
LEAST_FREEDOM = 1.0  # An optional term that the data determine less than this is dropped.
FIRST_ERROR, SMALLEST_ERROR = 0.5, 1e-4  # Variances of what the trend leaves of standardised y.


class _Regression(NamedTuple):
    coefficients: np.ndarray
    gains: np.ndarray  # The factor by which to scale each term's variance.
    freedom: np.ndarray  # Each term's well-determined coefficients.
    error: float  # The variance that is left.


def tuned_to(data: Data, model: MixtureModel) -> MixtureModel:
    """The model covering the data and, if it has a trend, with that trend's variances set by their evidence.

    The priors on the kernel weights and the noise then become shares of the variance that the trend leaves.
    """
    experts = model.experts
    if not (isinstance(experts, BasisExperts) and Basis.of(experts.trend).terms):
        return model.covering(data.inputs)
    alone = replace(experts, count=1, own=()).covering(data.inputs)
    trend, columns, error = _fit_trend(replace(model, experts=alone, columns=data.inputs.names), data)
    extended = columns.appended_to(data.inputs, trend.design(data.inputs))
    gate = model.gate.seeing(data.inputs.names) if model.gate.columns is None else model.gate
    return replace(
        model,
        gate=gate.covering(extended),
        experts=replace(experts, position=alone.position, weights=experts.weights.scaled(error)).covering(
            extended, trend
        ),
        likelihood=model.likelihood.with_noise(model.likelihood.noise_prior.scaled(error)),
        columns=data.inputs.names,
        trend_columns=columns,
    )


def _fit_trend(model: MixtureModel, data: Data) -> tuple[Basis, TrendColumns, float]:
    """The terms that the data determine, the columns that they give, and the variance that they leave."""
    full, _ = model.experts.bases
    if not full.size:
        return full, TrendColumns(np.zeros(0), np.zeros(0)), 1.0
    found = _regress(Problem(model, data), data.y, ROUNDS)
    least = min(LEAST_FREEDOM, found.freedom.max() / 2)
    terms = [
        replace(term, variance=term.variance * gain)
        for term, gain, freedom in zip(full.terms, found.gains, found.freedom, strict=True)
        if freedom > least or term.novelty or not term.optional
    ]
    del data.inputs.evaluated[full]  # Its design is large, and of no further use.
    trend = Basis(tuple(terms))
    problem = Problem(replace(model, experts=replace(model.experts, trend=trend)), data)  # type: ignore[call-arg]
    value = _regress(problem, data.y, 1)
    size = np.sqrt(np.abs(data.y - problem.features.trend @ value.coefficients))  # The root makes it nearly normal.
    spread = _regress(problem, (size - size.mean()) / max(size.std(), 1e-9), ROUNDS // 2)
    return trend, TrendColumns(value.coefficients, spread.coefficients), value.error


def _regress(problem: Problem, y: np.ndarray, rounds: int) -> _Regression:
    """Generalised least squares under one expert's starting covariance, with some rounds of MacKay's updates."""
    trend, _ = problem.model.experts.bases
    state = problem.initial_state(np.zeros(len(y)))
    state.variances /= state.variances.sum()
    gram, shift = normal_equations(problem, state, y)
    gains, error = np.ones(len(trend.terms)), FIRST_ERROR
    for _ in range(rounds):
        prior_variance = gains[trend.owners]
        posterior = Gaussian.from_precision(gram / error + np.diag(1 / prior_variance), shift / error)
        freedom = np.bincount(trend.owners, 1 - posterior.covariance().diagonal() / prior_variance)
        gains = (np.bincount(trend.owners, posterior.mean**2) + PRIOR_WEIGHT) / (freedom + PRIOR_WEIGHT)
        squares = np.sum((y - problem.features.trend @ posterior.mean) ** 2)
        error = max(float(squares / max(len(y) - freedom.sum(), 1)), SMALLEST_ERROR)
    return _Regression(posterior.mean, gains, freedom, error)

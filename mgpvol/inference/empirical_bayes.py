"""The trend fitted alone, before sampling. It sets each term's variance, and gives the gate two more inputs."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgpvol.inference.conjugate.coefficients import Gaussian, normal_equations
from mgpvol.inference.conjugate.problem import Problem
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.design import Design
from mgpvol.mixture.experts.base import EVEN_NOISE
from mgpvol.mixture.experts.on_basis import BasisExperts
from mgpvol.mixture.inputs import Data, Inputs
from mgpvol.mixture.model import TREND_VALUE, MixtureModel, TrendColumns
from mgpvol.mixture.noise_gp import NoiseGP

ROUNDS = 6  # Of MacKay's updates, after which the variances hardly move.
PRIOR_WEIGHT = 1.0  # A term's given variance counts as this many well-determined coefficients.
LEAST_FREEDOM = 1.0  # An optional term that the data determine less than this is dropped.
FIRST_ERROR, SMALLEST_ERROR = 0.5, 1e-4  # Variances of what the trend leaves of standardised y.
NOISE_ROUNDS, NOISE_PRIOR_WEIGHT = 12, 0.03  # Most columns leave the noise alone, and their terms should vanish.
SOFTENING = 0.1  # Of the median squared error. It keeps an error near 0 from counting as a very small noise.
NOISE_ALLOWANCE = 2.0  # That, and errors that were fitted with even noise, understate how much the noise changes.
# The largest squared errors are on average 15 times the median one if they are normal, and up to 60 in common tables.
TAIL_SHARE, GROSS_TAIL = 0.02, 90


class _Regression(NamedTuple):
    coefficients: np.ndarray
    gains: np.ndarray  # The factor by which to scale each term's variance.
    freedom: np.ndarray  # Each term's well-determined coefficients.
    error: float  # The variance that is left.


def tuned_to(data: Data, model: MixtureModel) -> MixtureModel:
    """The model covering the data and, if it has a trend, with that trend's variances set by their evidence.

    The priors on the kernel weights and the noise then become shares of the variance that the trend leaves. A noise
    GP gets its variances too.
    """
    experts = model.experts
    if not (isinstance(experts, BasisExperts) and Basis.of(experts.trend).terms):
        return model.covering(data.inputs)
    alone = replace(experts, count=1, own=(), noise_gp=EVEN_NOISE).covering(data.inputs)
    noise = model.likelihood.noise_prior
    likelihood = model.likelihood.with_noise(replace(noise, median=float(np.min(noise.median))))
    trend, columns, error = _fit_trend(MixtureModel(model.gate, alone, likelihood, data.inputs.names), data)
    extended = columns.appended_to(data.inputs, trend.design(data.inputs))
    if experts.noise_gp.basis.terms:
        errors = data.y - extended.select([TREND_VALUE])[:, 0]
        noise_gp, has_outliers = _fit_noise(experts.noise_gp, extended, errors)
        experts = replace(experts, noise_gp=noise_gp)
        if has_outliers and noise.learned_for_outliers:
            noise = replace(noise, learned=True)
    gate = model.gate.seeing(data.inputs.names) if model.gate.columns is None else model.gate
    return replace(
        model,
        gate=gate.covering(extended),
        experts=replace(experts, position=alone.position, weights=experts.weights.scaled(error)).covering(
            extended, trend
        ),
        likelihood=model.likelihood.with_noise(noise.scaled(error)),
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


def _fit_noise(gp: NoiseGP, inputs: Inputs, errors: np.ndarray) -> tuple[NoiseGP, bool]:
    """The GP with the variances of its optional terms set by a regression of the trend's log squared errors.

    Also whether some errors are far beyond the noise of their places.
    """
    basis, squares = gp.basis.covering(inputs), errors**2
    sizes = np.log(squares + SOFTENING * np.median(squares) + SMALLEST_ERROR**2)
    sizes, design = sizes - sizes.mean(), basis.design(inputs).dense()
    found = _mackay(design.T @ design, sizes @ design, design, sizes, basis, NOISE_ROUNDS, NOISE_PRIOR_WEIGHT)
    terms = [
        replace(term, variance=term.variance * gain * NOISE_ALLOWANCE) if term.optional else term
        for term, gain in zip(basis.terms, found.gains, strict=True)
    ]
    relative = np.sort(squares / np.exp(design @ found.coefficients) + SMALLEST_ERROR**2)
    tail = relative[-math.ceil(TAIL_SHARE * len(relative)) :].mean() / np.median(relative)
    return replace(gp, terms=terms), bool(tail > GROSS_TAIL)


def _regress(problem: Problem, y: np.ndarray, rounds: int) -> _Regression:
    """Generalised least squares on the trend's basis, under one expert's starting covariance."""
    trend, _ = problem.model.experts.bases
    state = problem.initial_state(np.zeros(len(y)))
    state.variances /= state.variances.sum()
    gram, shift = normal_equations(problem, state, y)
    return _mackay(gram, shift, problem.features.trend, y, trend, rounds, PRIOR_WEIGHT)


def _mackay(
    gram: np.ndarray,
    shift: np.ndarray,
    design: Design | np.ndarray,
    y: np.ndarray,
    basis: Basis,
    rounds: int,
    prior_weight: float,
) -> _Regression:
    """Rounds of MacKay's updates, from the normal equations."""
    gains, error = np.ones(len(basis.terms)), FIRST_ERROR
    for _ in range(rounds):
        prior_variance = gains[basis.owners]
        posterior = Gaussian.from_precision(gram / error + np.diag(1 / prior_variance), shift / error)
        freedom = np.bincount(basis.owners, 1 - posterior.covariance().diagonal() / prior_variance)
        gains = (np.bincount(basis.owners, posterior.mean**2) + prior_weight) / (freedom + prior_weight)
        squares = np.sum((y - design @ posterior.mean) ** 2)
        error = max(float(squares / max(len(y) - freedom.sum(), 1)), SMALLEST_ERROR)
    return _Regression(posterior.mean, gains, freedom, error)

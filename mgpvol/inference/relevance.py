"""Automatic relevance determination: each column's lengthscale, by the evidence of one Matérn GP."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from mgpvol.inference.conjugate.lapack import cholesky, invert

MOST_ROWS = 800  # The evidence is cubic in the rows, and this many settle a dozen lengthscales.
MOST_STEPS = 30
# Bounds, in units of standardised inputs and outputs.
LENGTHSCALES, SIGNALS, NOISES = (0.03, 300.0), (0.01, 100.0), (1e-5, 2.0)
PRIOR_SPREAD = 3.0  # Of each log value about its start. It only keeps a handful of rows from running to a bound.


@dataclass(frozen=True)
class Relevance:
    """y ~ GP(0, signal · Matérn 5/2) + noise. A column that does not matter has a very long lengthscale."""

    lengthscales: np.ndarray
    signal: float
    noise: float
    errors: np.ndarray
    """Of predicting each of the rows that were used from the others."""

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray) -> Relevance:
        """The most probable values, for standardised x of (rows, columns) and standardised y."""
        from scipy.optimize import minimize  # Slow to import, and not needed to predict.

        rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
        x, y, width = x[rows], y[rows], x.shape[1]
        bounds = np.log([*[LENGTHSCALES] * width, SIGNALS, NOISES])
        start = np.log([*[np.sqrt(width)] * width, 1.0, 0.1])

        def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = log_evidence(logs, x, y)
            score = (logs - start) / PRIOR_SPREAD
            return (0.5 * score @ score - value) / len(y), (score / PRIOR_SPREAD - gradient) / len(y)

        found = minimize(objective, start, jac=True, bounds=bounds, options={"maxfun": MOST_STEPS, "ftol": 1e-4})
        *lengthscales, signal, noise = np.exp(found.x)
        return cls(np.array(lengthscales), float(signal), float(noise), _held_out_errors(found.x, x, y))


def log_evidence(logs: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """log p(y | x) up to a constant, and its gradient, at the logs of the lengthscales, the signal and the noise.

    The gradient is ½ tr((v vᵀ − C⁻¹) ∂C), written out because automatic differentiation takes four times as long.
    """
    scaled, (signal, noise) = x / np.exp(logs[:-2]), np.exp(logs[-2:])
    gram, distance, decay = _matern(scaled, signal)

    factor = gram + noise * np.eye(len(y))
    log_determinant = cholesky(factor)
    solved = scipy.linalg.cho_solve((factor, True), y, check_finite=False)
    invert(factor)
    pull = np.outer(solved, solved) - np.tril(factor) - np.tril(factor, -1).T

    # ∂k/∂log l_d = (5/3)(1 + distance) · decay · (the scaled difference in column d)².
    weights = pull * (1 + distance) * decay * (5 / 3)
    by_column = weights.sum(axis=1) @ scaled**2 - np.sum(scaled * (weights @ scaled), axis=0)
    gradient = np.r_[by_column, 0.5 * np.vdot(pull, gram), 0.5 * noise * np.trace(pull)]
    return float(-0.5 * (y @ solved + log_determinant)), gradient


def _matern(scaled: np.ndarray, signal: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The covariance of x over its lengthscales; and the distance and the decay, which its gradient needs too."""
    squares = np.sum(scaled**2, axis=1)
    distance = np.sqrt(5 * np.maximum(squares[:, None] + squares - 2 * scaled @ scaled.T, 0))
    decay = signal * np.exp(-distance)
    return (1 + distance + distance**2 / 3) * decay, distance, decay


def _held_out_errors(logs: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    signal, noise = np.exp(logs[-2:])
    gram, _, _ = _matern(x / np.exp(logs[:-2]), signal)
    precision = np.linalg.inv(gram + noise * np.eye(len(y)))
    return precision @ y / precision.diagonal()

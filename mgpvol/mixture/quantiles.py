"""Quantiles of mixtures of normals, by Halley's method in compiled code."""

import numpy as np
from scipy.special import ndtr

from mgpvol.backbone.compiled import compiled, compiled_leaf

# The normal's CDF and density are tabulated over ±REACH. Taylor steps from there are exact to 1e-11, and beat erf.
REACH, NODES_PER_UNIT = 9, 128
_NODES = np.linspace(-REACH, REACH, 2 * REACH * NODES_PER_UNIT + 1)
_NORMAL = np.column_stack([ndtr(_NODES), np.exp(-0.5 * _NODES**2) / np.sqrt(2 * np.pi)])

NEGLIGIBLE_WEIGHT = 1e-13
LAST_STEP = 2e-3  # Of the narrowest component's scale. The error after such a step is about its cube.
NARROWEST_BRACKET = 1e-9  # Of that scale too. Between two distant components the CDF is flat, and any point will do.
MOST_STEPS, BISECT_EVERY = 200, 8  # Regular bisection stops Halley's method from cycling.


def mixture_quantiles(
    weights: np.ndarray, means: np.ndarray, scales: np.ndarray, levels: np.ndarray, guesses: np.ndarray
) -> np.ndarray:
    """For each row of components, its quantiles at a row of ascending `levels`, from a guess at the first."""
    # One layout, so that numba compiles one version.
    weights, means, scales, levels = map(np.ascontiguousarray, (weights, means, scales, levels))
    return _solve(weights, means, scales, levels, guesses, _NORMAL)


@compiled
def _solve(
    weights: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    levels: np.ndarray,
    guesses: np.ndarray,
    normal: np.ndarray,
) -> np.ndarray:
    quantiles, components = np.empty_like(levels), np.empty((weights.shape[1], 3))
    for t in range(len(levels)):
        count = 0
        for c in range(weights.shape[1]):
            if weights[t, c] > NEGLIGIBLE_WEIGHT:
                components[count, 0], components[count, 1] = weights[t, c], means[t, c]
                components[count, 2] = 1 / scales[t, c]
                count += 1
        _solve_row(components[:count], levels[t], guesses[t], normal, quantiles[t])
    return quantiles


@compiled_leaf
def _solve_row(components: np.ndarray, levels: np.ndarray, x: float, normal: np.ndarray, quantiles: np.ndarray) -> None:
    """Halley's method within a shrinking bracket, with each level starting from the last.

    A row of `components` is a weight, a mean, and one over a scale.
    """
    low, top, narrowest = np.inf, -np.inf, np.inf
    for c in range(len(components)):
        mean, scale = components[c, 1], 1 / components[c, 2]
        low, top, narrowest = min(low, mean - REACH * scale), max(top, mean + REACH * scale), min(narrowest, scale)
    cdf, density, slope = _mixture_at(x, components, normal)
    for k in range(len(levels)):
        high, root = top, x
        for attempt in range(1, MOST_STEPS + 1):
            miss = cdf - levels[k]
            low, high = (max(low, x), high) if miss < 0 else (low, min(high, x))
            step = -miss / density / max(1 - 0.5 * miss * slope / density**2, 0.5)
            root = x + step
            if abs(step) < LAST_STEP * narrowest and abs(step * slope) <= 2 * LAST_STEP * density:
                break
            x = root if low < root < high and attempt % BISECT_EVERY else 0.5 * (low + high)
            if high - low < NARROWEST_BRACKET * narrowest:
                root = x
                break
            cdf, density, slope = _mixture_at(x, components, normal)
        quantiles[k] = max(root, quantiles[k - 1]) if k else root


@compiled_leaf
def _mixture_at(x: float, components: np.ndarray, normal: np.ndarray) -> tuple[float, float, float]:
    """The CDF and its first two derivatives."""
    cdf = density = slope = 0.0
    for c in range(len(components)):
        weight, precision = components[c, 0], components[c, 2]
        score = min(max((x - components[c, 1]) * precision, -REACH), REACH)
        node = np.uint32((score + REACH) * NODES_PER_UNIT + 0.5)
        z = node / NODES_PER_UNIT - REACH
        d, height = score - z, weight * normal[node, 1]
        curve = 0.5 * (z * z - 1) * d * d
        cdf += weight * normal[node, 0] + height * d * (1 - 0.5 * z * d + curve * (1 / 3))
        height *= (1 - z * d + curve) * precision
        density += height
        slope -= height * score * precision
    return cdf, density, slope

"""The Fisher information of a state model, from the gradients of data that are simulated from it."""

from collections.abc import Sequence

import joblib
import numpy as np

from mgpvol.inference.conjugate.coefficients import BATCH_ENTRIES, add_run_grams
from mgpvol.inference.states.density import slopes
from mgpvol.mixture.design import Family
from mgpvol.mixture.states.chain import (
    CORRELATION,
    LOG_ODDS,
    LOG_SCALE,
    PARAMETERS,
    STICKINESS,
    VARYING,
    forward,
    replicate,
)
from mgpvol.mixture.states.design import StateDesign


def information(
    design: StateDesign, points: Sequence[np.ndarray], rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each block, the places of its parameters, and the lower triangle of their information averaged over `points`.

    Runs are independent, so the information is the sum over runs of the gradient's expected outer product.
    """
    gradients = []
    for chain in map(design.chain, points):
        gradients.append(design.by_run(slopes(chain, forward(chain, replicate(chain, rng)))))
    by_run = np.stack(gradients, axis=1)  # (runs, points, loadings and offsets)
    blocks = _blocks(len(design.model.states))
    parallel = joblib.Parallel(min(len(blocks), joblib.cpu_count()), require="sharedmem")
    return parallel(joblib.delayed(_of_block)(design, by_run, block) for block in blocks)


def _of_block(design: StateDesign, by_run: np.ndarray, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places, columns, families = _layout(design, block)
    gram, step = np.zeros((len(places), len(places))), max(BATCH_ENTRIES // len(columns) ** 2, 1)
    for first in range(0, len(by_run), step):
        batch = slice(first, first + step)
        some = np.ascontiguousarray(by_run[batch][..., columns], float)
        add_run_grams(gram, families, np.ascontiguousarray(some.swapaxes(1, 2)) @ some, batch)
    return places, gram / by_run.shape[1]


def _blocks(states: int) -> list[np.ndarray]:
    """Masks of (PARAMETERS, states) for the means, the spreads, and each gate. These say little about each other."""
    numbers = np.zeros((PARAMETERS, states), int)
    numbers[[LOG_SCALE, CORRELATION]] = 1
    numbers[[LOG_ODDS, STICKINESS]] = 2 + np.arange(states).clip(max=max(states - 2, 0))  # The last state has no gate.
    return [numbers == number for number in np.unique(numbers)]


def _layout(design: StateDesign, block: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Family]]:
    """A block's parameters, its columns of a run's gradient, and the families of Kronecker products that they form."""
    factors = design.factors
    shape_count, coefficient_count = factors.shapes.shape[1], len(factors.sizes)
    gp, shape = np.divmod(factors.loading, max(shape_count, 1))
    in_block = np.array([(latent.acts_on * block[:VARYING]).any() for latent in design.model.latents], bool)
    members = []
    for j in np.flatnonzero(in_block):
        for part in design.parts:
            if len(own := np.flatnonzero((gp == j) & (shape >= part.start) & (shape < part.stop))):
                of_first_shape = own[shape[own] == part.start]
                contexts = factors.contexts[factors.context[of_first_shape]].T * factors.sizes[of_first_shape]
                members.append((own, np.unique(factors.loading[own]), np.ascontiguousarray(contexts)))
    offsets = np.flatnonzero(block)
    constant = np.ones((len(factors.runs) - 1, 1))
    members.append((coefficient_count + offsets, len(factors.acts_on) * shape_count + offsets, constant))

    families, place, column = [], 0, 0
    for places, columns, contexts in members:
        families.append(Family(slice(column, column + len(columns)), slice(place, place + len(places)), contexts))
        place, column = place + len(places), column + len(columns)
    return np.concatenate([one[0] for one in members]), np.concatenate([one[1] for one in members]), families

"""The usual kernels in NumPy, so that a saved singer can perform without the seconds that importing torch takes.

Fits always use GPyTorch. `kernels.closed_form` reads one of these off a GPyTorch kernel.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mgpvol.storage.schema import stored

Form = Literal["rbf", "matern", "linear"]


@stored("closed form", "parts")
@dataclass(frozen=True, eq=False)
class ClosedForm:
    """A product of `parts`. Each has its form, the places of its columns or None for all, and their lengthscales."""

    parts: tuple[tuple[Form, tuple[int, ...] | None, tuple[float, ...]], ...]

    def __call__(self, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
        """k(first, second) as a matrix or, without `second`, k(x, x) for each row of `first`."""
        left, right = (first, first) if second is None else (first[:, None], second[None])
        product = np.ones(np.broadcast_shapes(left.shape, right.shape)[:-1])
        for form, places, lengthscales in self.parts:
            columns = slice(None) if places is None else list(places)
            product *= _part(form, left[..., columns] / lengthscales, right[..., columns] / lengthscales)
        return product


def _part(form: Form, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if form == "linear":
        return (left * right).sum(axis=-1)
    squares = np.square(left - right).sum(axis=-1)
    if form == "rbf":
        return np.exp(-squares / 2)
    distance = np.sqrt(5 * squares)  # Matérn 5/2.
    return (1 + distance + distance**2 / 3) * np.exp(-distance)

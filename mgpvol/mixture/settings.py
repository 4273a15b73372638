"""Everything that defines the model. Variances are those of standardised y."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Term
from mgpvol.mixture.kernels import in_double, rbf

MOST_EXPERTS = 200
AUTO_EXPERTS = 24


@dataclass(frozen=True)
class ModelSettings:
    """The symbols are those of models.md."""

    experts: int | Literal["auto"] = 8
    """R. With "auto" a Dirichlet process decides, up to 24."""
    concentration: float = 1.0
    """α."""
    stickiness: float = 0.0
    """The log odds that a frame gains by sharing its neighbour's expert. Above 0 assignments are Markov."""

    gate_columns: tuple[int, ...] | None = None
    """The columns of X that the gate generates, or None for all."""
    gate_strength: float = 0.1
    """β0."""
    gate_freedom: float = 1.0
    """ν0 − D."""
    gate_scale: float = 1.0
    """An expert's expected spread, as a share of the covariance of all inputs."""

    exact: bool = False
    """Whether the kernels join all of an expert's frames, at cubic cost, or only those of one group: the take term."""
    position: int = 0
    """The column that position kernels see. Context kernels, which only exact experts have, see all the others."""
    position_kernels: tuple[Kernel, ...] = ()
    context_kernels: tuple[Kernel, ...] = ()
    signal: float = 1.0
    """w²: the sum of an expert's kernel weights at the start, and their prior median."""
    noise: float = 0.1
    """η² at the start, and its prior median."""
    learn_noise: bool = False
    weight_spread: float | None = 1.0
    """The standard deviation of the prior on log weights and log noise. None makes them free parameters."""

    trend: tuple[Term, ...] = ()
    """The additive GP that all experts share."""
    expert_terms: tuple[Term, ...] = ()
    """The additive GP of which each expert has its own."""

    def __post_init__(self) -> None:
        for name in ("position_kernels", "context_kernels"):
            kernels = getattr(self, name)
            object.__setattr__(self, name, tuple(map(in_double, [kernels] if isinstance(kernels, Kernel) else kernels)))
        if self.gate_columns is not None:
            object.__setattr__(self, "gate_columns", tuple(np.ravel(self.gate_columns).tolist()))
        is_count = isinstance(self.experts, int | np.integer) and 1 <= self.experts <= MOST_EXPERTS
        if not (is_count or self.experts == "auto"):
            raise InputError(f"experts={self.experts!r}: give a whole number from 1 to {MOST_EXPERTS}, or auto")
        positive = ("concentration", "gate_strength", "gate_freedom", "gate_scale", "signal", "noise", "weight_spread")
        for name in positive:
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise InputError(f"{name}={value!r}: give a number above 0")
        if not 0 <= self.stickiness <= 20:
            raise InputError(f"stickiness={self.stickiness!r}: give a number from 0 to 20")
        if self.exact and (self.trend or self.expert_terms):
            raise InputError("exact experts take no trend or expert_terms; set those to () or set exact=False")
        if self.exact and not self.position_kernels:
            raise InputError("exact experts need position_kernels; give at least one")
        if not self.exact and self.context_kernels:
            raise InputError("only exact experts have context_kernels; put contexts in expert_terms or set exact=True")

    @property
    def slots(self) -> int:
        """The number of experts, occupied or not."""
        return AUTO_EXPERTS if self.experts == "auto" else int(self.experts)

    @cached_property
    def kernel_families(self) -> tuple[tuple[Kernel, ...], tuple[Kernel, ...]]:
        """The position kernels, and the context kernels or else a single RBF."""
        return self.position_kernels, self.context_kernels or (rbf(1.0),)

    @property
    def kernel_count(self) -> int:
        """M. Kernel m is position kernel m % P times context kernel m // P."""
        return len(self.position_kernels) * len(self.kernel_families[1])

    @property
    def initial_variances(self) -> np.ndarray:
        """One expert's M kernel weights, then its noise."""
        return np.r_[np.full(self.kernel_count, self.signal / max(self.kernel_count, 1)), self.noise]

    def kernel_inputs(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the position kernels see, and what the context kernels see."""
        position = X[:, [self.position] if self.position_kernels else []]
        return position, np.delete(X, self.position, axis=1) if self.exact else X[:, :0]

    def gate_inputs(self, X: np.ndarray) -> np.ndarray:
        return X if self.gate_columns is None else X[:, self.gate_columns]

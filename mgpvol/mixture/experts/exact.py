"""The paper's experts: exact GPs, whose kernels join all of their frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.experts.base import NO_CONTEXT, ExpertForecast, Experts, draw_normal, own_copies
from mgpvol.mixture.inputs import Inputs
from mgpvol.mixture.kernels import KernelTable, check_table_size
from mgpvol.storage.schema import stored

if TYPE_CHECKING:
    from mgpvol.mixture.draws import Draw

MOST_BYTES, MOST_HOURS = 4e9, 1.0
SECONDS_PER_CUBED_FRAME = 1e-10  # Of one sweep, as measured on one core.
LARGE_EXPERTS = 10  # However many experts are on offer, the frames gather in about this many.
ONE_SWAP_FRAMES, MOST_SWAPS = 170, 4  # On this many frames, one swap costs about what Python's share of a sweep does.
MOST_JOINT_FRAMES = 3000  # Their covariance is tabulated and factorised.
NEGLIGIBLE_GATE = 1e-10  # An expert is not consulted about frames that it is less likely than this to own.


@stored("exact experts", "count", "position", "position_kernels", "weights", "context_kernels")
@dataclass(frozen=True, kw_only=True)
class ExactExperts(Experts):
    """Zero-mean GPs, at a cost that is cubic in each one's frames. `context_kernels` see every column but `position`.

    ExactExperts(count=3, position_kernels=[MaternKernel(), PeriodicKernel()])
    """

    context_kernels: Sequence[Kernel] = ()
    enumerable: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "context_kernels", own_copies(self.context_kernels))
        if not self.position_kernels:
            raise InputError("exact experts need position_kernels; give at least one")

    @property
    def kernel_families(self) -> tuple[Sequence[Kernel], Sequence[Kernel]]:
        return self.position_kernels, self.context_kernels or NO_CONTEXT

    def kernel_inputs(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        contexts = tuple(name for name in inputs.names if inputs.place(name) != inputs.place(self.position))
        return inputs.known((self.position,)), inputs.known(contexts)

    def spans(self, inputs: Inputs, groups: np.ndarray | None) -> np.ndarray:
        return np.array([0, len(inputs)])

    def forecast(self, inputs: Inputs, training: Inputs) -> ExpertForecast:
        return ExactForecast(self, inputs, training)

    def retained(self, solve: Callable[[], np.ndarray]) -> np.ndarray:
        return solve()

    def check_replayable(self) -> None:
        raise InputError(
            "exact experts' samples do not hold their GPs, so this would draw from the prior; "
            "use GPMixture.from_mcmc(mcmc, X, y).predict(X_new)"
        )

    def prediction_bytes(self, draw: Draw) -> int:
        return 8 * int(np.sum(np.bincount(draw.sites["assignment"]) ** 2))

    def swaps_per_sweep(self, frames: int) -> int:
        return int(np.clip((ONE_SWAP_FRAMES / frames) ** 3, 1, MOST_SWAPS))

    def check_cost(self, inputs: Inputs, sweeps: int, chains_at_once: int) -> None:
        frames = len(inputs)
        size = frames / min(self.count, LARGE_EXPERTS)
        memory = 8 * size * (frames + 3 * size) * chains_at_once  # Every expert's inverse, and room to factorise one.
        hours = SECONDS_PER_CUBED_FRAME * frames * size**2 * sweeps / 3600
        remedy = 'use preset="default", whose cost is linear'
        if memory > MOST_BYTES or hours > MOST_HOURS:
            raise InputError(
                f"exact experts on {frames} frames would need about {memory / 1e9:.1f} GB and {hours:.1f} hours, "
                f"and the limits are {MOST_BYTES / 1e9:.0f} and {MOST_HOURS:.0f}; {remedy}"
            )
        check_table_size(self.kernel_families, self.kernel_inputs(inputs), remedy)


class ExactForecast(ExpertForecast):
    """Equation 15: the mean is kᵀC⁻¹y, and the variance k(x, x) − kᵀC⁻¹k."""

    def __init__(self, experts: ExactExperts, inputs: Inputs, training: Inputs) -> None:
        self.experts, self.inputs, self.training = experts, inputs, training
        self.tables = experts.tables(inputs, training)

    def means(self, draw: Draw, gate: np.ndarray) -> np.ndarray:
        means = np.zeros(gate.shape)
        for expert, asked, _, mean in self._consultations(draw, gate):
            means[asked, expert] = mean
        return means

    def moments(self, draw: Draw, gate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, variances = np.zeros(gate.shape), self._prior_variances @ draw.sites["weights"].T
        for expert, asked, cross, mean in self._consultations(draw, gate):
            means[asked, expert] = mean
            variances[asked, expert] -= self._whitened(draw, expert, cross).square().sum(0).numpy()
        return means, np.maximum(variances, 0)

    def sample(
        self, draw: Draw, groups: np.ndarray | None, assignment: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        if len(assignment) > MOST_JOINT_FRAMES:
            raise InputError(f"exact experts draw at most {MOST_JOINT_FRAMES} rows jointly; ask for fewer")
        values, owned = np.zeros(len(assignment)), np.eye(self.experts.count)[assignment]
        explained = {}
        for expert, asked, cross, mean in self._consultations(draw, owned):
            whitened = self._whitened(draw, expert, cross)
            values[asked], explained[expert] = mean, whitened.T @ whitened
        for expert in np.unique(assignment).tolist():
            (rows,) = torch.where(torch.from_numpy(assignment) == expert)
            prior = self.experts.covariance(torch.tensor(draw.sites["weights"][expert]), self._own_tables, rows, rows)
            values[rows.numpy()] += draw_normal((prior - explained.get(expert, 0)).numpy(), rng)
        return values

    def _whitened(self, draw: Draw, expert: int, cross: Tensor) -> Tensor:
        return torch.linalg.solve_triangular(self._factor(draw, expert), cross.T, upper=False)

    def _consultations(self, draw: Draw, gate: np.ndarray) -> Iterator[tuple[int, np.ndarray, Tensor, np.ndarray]]:
        """For each occupied expert: the frames that it is asked about, their covariance with its own, and its means."""
        assert draw.solved is not None
        for expert in np.unique(draw.sites["assignment"]).tolist():
            asked, members = np.flatnonzero(gate[:, expert] > NEGLIGIBLE_GATE), _members(draw, expert)
            if len(asked):
                cross = self._covariance(draw, expert, self.tables, asked)
                yield expert, asked, cross, cross.numpy() @ draw.solved[members]

    def _factor(self, draw: Draw, expert: int) -> Tensor:
        """The Cholesky factor of C = K + η²I, which the draw keeps for the other chunks of a prediction."""
        if expert not in draw.workspace:
            members = _members(draw, expert)
            factors = draw.sites.get("noise_factor", np.ones(len(self.training)))[members]
            gram = self._covariance(draw, expert, self._training_tables, members)
            gram.diagonal().add_(torch.from_numpy(draw.sites["noise"][expert] * factors))
            draw.workspace[expert] = torch.linalg.cholesky(gram)
        return draw.workspace[expert]

    def _covariance(self, draw: Draw, expert: int, tables: Sequence[KernelTable], rows: np.ndarray) -> Tensor:
        weights, members = torch.tensor(draw.sites["weights"][expert]), torch.from_numpy(_members(draw, expert))
        return self.experts.covariance(weights, tables, torch.from_numpy(rows), members)

    @cached_property
    def _training_tables(self) -> Sequence[KernelTable]:
        return self.experts.tables(self.training, self.training)

    @cached_property
    def _own_tables(self) -> Sequence[KernelTable]:
        return self.experts.tables(self.inputs, self.inputs)

    @cached_property
    def _prior_variances(self) -> np.ndarray:
        return self.experts.prior_variances(self.inputs)


def _members(draw: Draw, expert: int) -> np.ndarray:
    return np.flatnonzero(draw.sites["assignment"] == expert)

"""The generative model of states, in Pyro. Its methods import that themselves, as predictions do without it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.basis import Basis, Term
from mgpvol.mixture.inputs import Columns, Inputs, as_matrix, group_numbers, links_of
from mgpvol.mixture.states.chain import CORRELATION, LEAST_SCALE, LOG_ODDS, LOG_SCALE, MEAN, STICKINESS, VARYING, Chain
from mgpvol.mixture.states.state import Latent, Sizes, State
from mgpvol.storage.schema import stored

if TYPE_CHECKING:
    import torch

    from mgpvol.mixture.sites import SiteArrays, Sites

# The sites that move each state from its anchor, in the order of the chain's parameters, and their prior sds.
OFFSETS = {
    "mean_offset": 0.3,
    "scale_offset": 0.2,  # Of the log.
    "gate_offset": 0.3,
    "stickiness_offset": 0.5,
    "correlation_offset": 0.15,  # Of the inverse tanh.
}


@stored("state model", "states", "terms", "trend", "scale", "stickiness", "columns")
@dataclass(frozen=True, eq=False, repr=False)
class StateModel:
    """A Pyro model of y (rows,) at the inputs X, with one Markov chain in each group: `model(X, y, groups)`.

        z_t | z_{t−1} ∝ exp(log_odds_k + gate_k(x_t) + stickiness_k · [k = z_{t−1}])
        y_t = mean_k + trend(x_t) + own_k(x_t) + scale_k · exp(scale(x_t)) · residual_t,   where k = z_t

    Each GP is a sum of some of the `terms`, times the sizes that it gives them. Call `covering(X)` before use.
    """

    states: tuple[State, ...]
    terms: Basis | Iterable[Term] = ()
    trend: Sizes = field(default_factory=dict)
    scale: Sizes = field(default_factory=dict)
    stickiness: float = 1.5
    columns: Columns = ()
    """The names of the columns of X. They are set by `covering`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", Basis.of(self.terms))
        for names in ([state.name for state in self.states], [term.name for term in self.basis.terms]):
            for name in {name for name in names if names.count(name) > 1}:
                raise InputError(f"two states or terms are named {name!r}; give each a name of its own")

    def __repr__(self) -> str:
        return f"<StateModel: {', '.join(state.name for state in self.states)}; {len(self.basis.terms)} terms>"

    def covering(self, X: Any) -> Self:
        """The model with a basis that covers X."""
        inputs = Inputs.of(X)
        return replace(self, terms=self.basis.covering(inputs), columns=inputs.names)

    def __call__(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> torch.Tensor:
        """Observe y or, without it, draw it."""
        import pyro
        import torch

        from mgpvol.mixture.states.distributions import Autoregressive, MarkovStates

        inputs = self.inputs(X)
        links = torch.from_numpy(links_of(group_numbers(groups, len(inputs)), len(inputs)))
        chain = self.chain(self.sample_parameters(), torch.from_numpy(self.basis.design(inputs).dense()), links)
        z = pyro.sample("assignment", MarkovStates(chain)).long()
        stays, rows = links & (z == z.roll(1)), torch.arange(len(z))
        values = Autoregressive(chain.means[rows, z], chain.scales[rows, z], stays * chain.correlation[z])
        return pyro.sample("y", values, obs=None if y is None else torch.from_numpy(as_matrix(y, "y")).ravel())

    def sample_parameters(self, device: torch.device | None = None) -> Sites:
        """Every GP's coefficients, and the states' offsets. All are standard normal."""
        import pyro
        import pyro.distributions as dist
        import torch

        zero = torch.zeros((), dtype=torch.float64, device=device)
        return {
            name: pyro.sample(name, dist.Normal(zero, 1).expand([place.stop - place.start]).to_event())
            for name, place in self.places.items()
        }

    def chain(self, sites: Sites, features: torch.Tensor, links: torch.Tensor) -> Chain:
        """The chain as tensors, at rows whose basis functions are `features`."""
        import torch

        tensor = features.new_tensor
        varying = features.new_zeros(len(features), VARYING, len(self.states))
        for latent in self.latents:
            values = features[:, latent.functions] @ (tensor(latent.sizes) * sites[latent.name])
            varying = varying + values[:, None, None] * tensor(latent.acts_on)
        levels = tensor(self.anchors) + torch.stack([spread * sites[name] for name, spread in OFFSETS.items()])
        varying = varying + levels[:VARYING]
        scales, gate = LEAST_SCALE + varying[:, LOG_SCALE].exp(), varying[:, LOG_ODDS].softmax(-1)
        parts: Any = varying[:, MEAN], scales, gate, links, levels[STICKINESS].exp(), levels[CORRELATION].tanh()
        return Chain(*parts)

    def inputs(self, X: Any) -> Inputs:
        """X with its columns named."""
        if not self.columns:
            raise InputError("this model has not seen any inputs; call its covering(X) first")
        return Inputs.of(X, self.columns)

    def check_known(self, inputs: Inputs) -> None:
        """Any column may be NaN, and is then averaged over."""

    @property
    def expert_count(self) -> int:
        """The number of states."""
        return len(self.states)

    @property
    def basis(self) -> Basis:
        """The terms."""
        return Basis.of(self.terms)

    @cached_property
    def anchors(self) -> np.ndarray:
        """The prior centre of the states' parameters, as (PARAMETERS, states)."""
        return np.transpose(
            [
                (state.mean, np.log(state.scale), state.log_odds, self.stickiness, np.arctanh(state.correlation))
                for state in self.states
            ]
        )

    @cached_property
    def latents(self) -> tuple[Latent, ...]:
        """The GPs that have any terms."""
        every = slice(None)
        listed = [("trend", self.trend, MEAN, every), ("scale", self.scale, LOG_SCALE, every)]
        for k, state in enumerate(self.states):
            listed.append((f"own_{state.name}", state.own, MEAN, slice(k, k + 1)))
            listed.append((f"gate_{state.name}", state.gate, LOG_ODDS, slice(k, k + 1)))
        latents = []
        for name, by_term, parameter, states in listed:
            sizes = np.array([by_term.get(term.name, 0.0) for term in self.basis.terms])[self.basis.owners]
            acts_on = np.zeros((VARYING, len(self.states)))
            acts_on[parameter, states] = 1
            if sizes.any():
                latents.append(Latent(name, acts_on, np.flatnonzero(sizes), sizes[sizes > 0]))
        return tuple(latents)

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where each site stands in the vector of all parameters."""
        widths = {latent.name: len(latent.sizes) for latent in self.latents} | dict.fromkeys(OFFSETS, len(self.states))
        ends = np.cumsum(list(widths.values())).tolist()
        return {name: slice(end - width, end) for (name, width), end in zip(widths.items(), ends, strict=True)}

    @property
    def size(self) -> int:
        """The number of parameters."""
        return max(place.stop for place in self.places.values())

    def joined(self, sites: Mapping[str, np.ndarray]) -> np.ndarray:
        """The sites as one vector of parameters, or as (..., parameters)."""
        return np.concatenate([sites[name] for name in self.places], axis=-1, dtype=float)

    def parted(self, parameters: np.ndarray) -> SiteArrays:
        """The inverse of `joined`."""
        return {name: parameters[..., place] for name, place in self.places.items()}

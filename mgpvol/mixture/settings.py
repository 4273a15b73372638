"""The model's parts, chosen by flat settings. Variances are those of standardised y."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError, check_positive
from mgpvol.mixture.basis import Term
from mgpvol.mixture.experts.base import Experts
from mgpvol.mixture.experts.exact import ExactExperts
from mgpvol.mixture.experts.on_basis import BasisExperts
from mgpvol.mixture.gates.base import Gate
from mgpvol.mixture.gates.normal_wishart import NormalWishartGate
from mgpvol.mixture.inputs import Column, Columns
from mgpvol.mixture.likelihoods.base import Likelihood
from mgpvol.mixture.likelihoods.normal import NormalLikelihood
from mgpvol.mixture.noise_gp import NoiseGP
from mgpvol.mixture.priors import VariancePrior

AUTO_EXPERTS = 24  # A Dirichlet process's room: twice the most that it has been seen to use.

# The settings that describe each part. They have no meaning where the part itself is given.
DESCRIBING = {
    "gate": ("concentration", "stickiness", "gate_columns", "gate_strength", "gate_freedom", "gate_scale"),
    "experts": (
        "exact",
        "position",
        "position_kernels",
        "context_kernels",
        "signal",
        "trend",
        "extra_terms",
        "expert_terms",
        "noise_terms",
    ),
}


@dataclass(frozen=True)
class ModelSettings:
    """A gate, experts and a likelihood: each given as an object, or described. The symbols are those of models.md."""

    experts: int | Literal["auto"] | Experts = 8
    """R. With "auto" a Dirichlet process decides, up to 24."""
    concentration: float = 1.0
    """α."""
    stickiness: float = 0.0
    """The log odds that a frame gains by sharing its neighbour's expert. Above 0 assignments are Markov."""

    gate_columns: Columns | None = None
    """The columns of X that the gate generates, or None for all."""
    gate_strength: float = 0.1
    """β0."""
    gate_freedom: float = 1.0
    """ν0 − D."""
    gate_scale: float = 1.0
    """An expert's expected spread, as a share of the covariance of all inputs."""

    exact: bool = False
    """Whether the kernels join all of an expert's frames, at cubic cost, or only those of one group."""
    position: Column = 0
    """The column that position kernels see. Context kernels, which only exact experts have, see all the others."""
    position_kernels: Sequence[Kernel] = ()
    context_kernels: Sequence[Kernel] = ()
    signal: float = 1.0
    """w²: the sum of an expert's kernel weights at the start, and their prior median."""
    noise: float | tuple[float, ...] = 0.1
    """η² at the start, and its prior median: one for all experts, or one for each."""
    learn_noise: bool | Literal["for outliers"] = False
    """With `noise_terms`, "for outliers" learns it only if some errors are gross."""
    weight_spread: float | None = 1.0
    """The standard deviation of the prior on log weights and log noise. None makes them free parameters."""

    trend: Sequence[Term] = ()
    """The additive GP that all experts share."""
    extra_terms: Sequence[Term] = ()
    """Further terms of the trend, which add to a preset's without restating them."""
    expert_terms: Sequence[Term] = ()
    """The additive GP of which each expert has its own."""
    noise_terms: Sequence[Term] = ()
    """The additive GP by which the log of every expert's η² changes with the inputs."""

    gate: Gate | None = None
    """In place of the Normal-Wishart gate."""
    likelihood: Likelihood | None = None
    """In place of normal noise."""

    def __post_init__(self) -> None:
        positive = ("gate_strength", "gate_freedom", "gate_scale", "signal", "weight_spread")
        check_positive(**{name: getattr(self, name) for name in positive})
        for noise in np.ravel(self.noise).tolist():
            check_positive(noise=noise)
        for name, kind in {"gate": Gate, "likelihood": Likelihood}.items():
            if not isinstance(getattr(self, name), kind | None):
                raise InputError(f"{name}={getattr(self, name)!r}: give an instance of a subclass of {kind.__name__}")
        defaults = {field.name: field.default for field in fields(self)}
        refuse_superseded(vars(self), lambda name: getattr(self, name) != defaults[name])
        if self.gate is not None and self.experts == "auto":
            raise InputError('experts="auto" needs the Normal-Wishart gate; give a number with your own gate')
        self.parts()  # Each part checks its own values.

    def parts(self) -> tuple[Gate, Experts, Likelihood]:
        """The three parts, before they have seen any inputs."""
        likelihood = self.likelihood or NormalLikelihood()
        if likelihood.noise is None:
            if self.learn_noise == "for outliers":
                noise = VariancePrior(self.noise, self.weight_spread, learned=False, learned_for_outliers=True)
            else:
                noise = VariancePrior(self.noise, self.weight_spread, bool(self.learn_noise))
            likelihood = likelihood.with_noise(noise)
        return self.gate or self._described_gate(), self._experts(), likelihood

    def _described_gate(self) -> Gate:
        return NormalWishartGate(
            self.gate_columns,
            self.concentration,
            self.stickiness,
            self.gate_strength,
            self.gate_freedom,
            self.gate_scale,
            dirichlet_process=self.experts == "auto",
        )

    def _experts(self) -> Experts:
        if isinstance(self.experts, Experts):
            return self.experts
        shared: dict[str, Any] = {
            "count": AUTO_EXPERTS if self.experts == "auto" else self.experts,
            "position": self.position,
            "position_kernels": self.position_kernels,
            "weights": VariancePrior(self.signal, self.weight_spread),
        }
        if self.exact and (self.trend or self.extra_terms or self.expert_terms or self.noise_terms):
            raise InputError(
                "exact experts take no trend, expert_terms or noise_terms; set those to () or set exact=False"
            )
        if self.exact:
            return ExactExperts(**shared, context_kernels=self.context_kernels)
        if self.context_kernels:
            raise InputError("only exact experts have context_kernels; put contexts in expert_terms or set exact=True")
        trend = (*self.trend, *self.extra_terms)
        return BasisExperts(**shared, trend=trend, own=self.expert_terms, noise_gp=NoiseGP(self.noise_terms))


def superseded(settings: Mapping[str, Any]) -> dict[str, str]:
    """The settings that describe a part which is given as an object, each with the name of that part."""
    given = [part for part in DESCRIBING if isinstance(settings.get(part), Gate | Experts)]
    found = {name: part for part in given for name in DESCRIBING[part]}
    if getattr(settings.get("likelihood"), "noise", None) is not None:
        found |= dict.fromkeys(("noise", "learn_noise"), "likelihood its own noise prior")
    return found


def refuse_superseded(settings: Mapping[str, Any], is_set: Callable[[str], bool]) -> None:
    """Refuse a setting that `is_set` although its part is given as an object."""
    for name, part in superseded(settings).items():
        if is_set(name):
            raise InputError(f"{name} would have no effect, as you give the {part}; set it on that object")

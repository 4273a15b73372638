"""The generative model, in Pyro."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from pyro import poutine
from torch import Tensor

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.design import Design
from mgpvol.mixture.experts.base import Experts, MeanFeatures
from mgpvol.mixture.gates.base import Gate
from mgpvol.mixture.inputs import Columns, Inputs, as_matrix, group_numbers, links_of
from mgpvol.mixture.likelihoods.base import Likelihood
from mgpvol.mixture.noise_gp import NOISE_COEFFICIENTS
from mgpvol.mixture.settings import ModelSettings
from mgpvol.mixture.sites import SiteArrays, Sites
from mgpvol.storage.schema import stored

TREND_VALUE, TREND_SPREAD = "trend_value", "trend_spread"


@stored("trend columns", "value", "spread")
@dataclass(frozen=True)
class TrendColumns:
    """Two further columns of X, as coefficients on the trend's basis: a first estimate of y, and of its error's size.

    They are frozen before sampling, so the mixture may treat them as data.
    """

    value: np.ndarray
    spread: np.ndarray

    def appended_to(self, inputs: Inputs, trend: Design) -> Inputs:
        """The inputs with the two columns."""
        return inputs.appended({TREND_VALUE: trend @ self.value, TREND_SPREAD: trend @ self.spread})


@stored("mixture model", "gate", "experts", "likelihood", "columns", "trend_columns")
@dataclass(frozen=True)
class MixtureModel:
    """A Pyro model of y (frames,) at the inputs X (frames, columns): call it as `model(X, y, groups)`.

    Make one with `MixtureModel(gate, experts, likelihood).covering(X)`, or with `for_inputs` from settings. Its sites
    are `assignment`, `y`, and those of its parts. It takes y as it is given, so standardise that first.
    """

    gate: Gate
    experts: Experts
    likelihood: Likelihood
    columns: Columns = ()
    """The names of the columns of X. They are set by `covering`."""
    trend_columns: TrendColumns | None = None

    def __post_init__(self) -> None:
        if self.likelihood.noise is None:
            _, _, likelihood = ModelSettings(likelihood=self.likelihood).parts()
            object.__setattr__(self, "likelihood", likelihood)
        if np.shape(noise := self.likelihood.noise_prior.median) not in ((), (self.experts.count,)):
            raise InputError(
                f"noise has {np.size(noise)} values; give one, or {self.experts.count}: one for each expert"
            )

    @classmethod
    def for_inputs(cls, X: Any, settings: ModelSettings) -> Self:
        """The model that the settings describe, covering X."""
        return cls(*settings.parts()).covering(X)

    def covering(self, X: Any) -> Self:
        """The model with its priors centred on X, and with bases that cover it."""
        inputs = Inputs.of(X)
        gate, experts = self.gate.covering(inputs), self.experts.covering(inputs)
        return replace(self, gate=gate, experts=experts, columns=inputs.names, trend_columns=None)

    def __call__(
        self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None, draw_inputs: bool = False
    ) -> Tensor:
        """Observe y or, without it, draw it. With `draw_inputs`, the gate's columns are drawn too, as the site `x`."""
        inputs = self.inputs(X)
        groups = group_numbers(groups, len(inputs))
        if y is None and self.gate.joins_frames:
            raise InputError("Markov assignments cannot be drawn from the prior; set stickiness=0 for this")
        observed = None if y is None else torch.from_numpy(as_matrix(y, "y")).ravel()

        with poutine.trace() as gate:
            z, inputs = self.gate.assign(inputs, links_of(groups, len(inputs)), self.experts.count, draw_inputs)
        if y is None and gate.trace.nodes["assignment"]["is_observed"]:
            self.experts.check_replayable()
        sites = self.sample_experts_and_noise()
        trend, own = self.experts.features(inputs)
        means = self.experts.means(sites, MeanFeatures(torch.from_numpy(trend.dense()), torch.from_numpy(own)))
        blocks = list(self.experts.blocks(sites, inputs, groups, z))
        noise = self.experts.noise_gp.noise(sites, torch.from_numpy(self.experts.noise_gp.features(inputs)))
        frames = torch.arange(len(z))
        return self.likelihood.observe(sites, means[frames, z], blocks, noise[frames, z], observed)

    def sample_experts_and_noise(self, device: torch.device | None = None) -> Sites:
        """The parameters of the experts and of the likelihood. Those that are fixed are returned too."""
        noise = self.likelihood.noise_prior.sample("noise", (self.experts.count,), device)
        return self.experts.sample(device) | {"noise": noise} | self.likelihood.sample()

    def inputs(self, X: Any) -> Inputs:
        """X with its columns named, and with the trend's two if the model has them."""
        if not self.columns:
            raise InputError("this model has not seen any inputs; call its covering(X) first")
        inputs, (trend, _) = Inputs.of(X, self.columns), self.experts.bases
        return self.trend_columns.appended_to(inputs, trend.design(inputs)) if self.trend_columns else inputs

    def check_known(self, inputs: Inputs) -> None:
        """Refuse NaN in a column of X that the kernels see, or that the gate generates. Any other is averaged over."""
        if self.gate.models_inputs:
            inputs.known(tuple(column for column in self.gate.columns or () if column in inputs.names))
        self.experts.kernel_inputs(inputs)

    @property
    def expert_count(self) -> int:
        """R."""
        return self.experts.count

    @property
    def starting_sites(self) -> SiteArrays:
        """The variances at their prior medians, and the coefficients at 0. A fixed parameter keeps this value."""
        experts, (trend, own) = self.experts, self.experts.bases
        noise = experts.noise_gp.basis
        return ({NOISE_COEFFICIENTS: np.zeros(noise.size)} if noise.terms else {}) | {
            "weights": np.full((experts.count, experts.kernel_count), experts.weight_prior.start),
            "noise": np.full(experts.count, self.likelihood.noise_prior.start),
            "trend": np.zeros(trend.size),
            "expert_coefficients": np.zeros((experts.count, own.size)),
        }

    def inferred(self, sites: SiteArrays) -> SiteArrays:
        """The sites without those that are fixed or empty, and so no random variables."""
        learned = {"weights": self.experts.weights.learned, "noise": self.likelihood.noise_prior.learned}
        return {name: value for name, value in sites.items() if value.size and learned.get(name, True)}

    def completed(self, sites: SiteArrays) -> SiteArrays:
        """The inverse of `inferred`, with any parameter that the gate had integrated out."""
        return self.gate.completed(self.starting_sites | sites, self.experts.count)

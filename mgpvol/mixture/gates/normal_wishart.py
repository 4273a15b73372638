"""The paper's gate: each expert generates its inputs from a Gaussian."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor, nn

from mgpvol.backbone.compiled import compiled
from mgpvol.backbone.errors import InputError, check_positive
from mgpvol.mixture.gates.base import Gate, kmeans
from mgpvol.mixture.gates.collapsed import CollapsedSampler
from mgpvol.mixture.gates.urn import Assignments, Urn
from mgpvol.mixture.gates.wishart import NormalWishart, NormalWishartGuide
from mgpvol.mixture.inputs import Inputs
from mgpvol.mixture.sites import SiteArrays, Sites
from mgpvol.storage.schema import stored

MOST_STICKINESS = 20  # Beyond this no frame would ever leave its neighbour.
STARTING_SHARE = 1 / 3  # Of a Dirichlet process's room. The rest is left empty, for it to grow into.


@stored(
    "normal-wishart gate",
    *("columns", "concentration", "stickiness", "strength", "freedom", "scale", "dirichlet_process", "prior"),
)
@dataclass(frozen=True)
class NormalWishartGate(Gate):
    """shares ~ Dirichlet(α/R), z ~ shares and x | z ~ N(μ_z, Λ_z⁻¹), under a Normal-Wishart prior: equations 7 to 9."""

    concentration: float = 1.0
    """α."""
    stickiness: float = 0.0
    """The log odds that a frame gains by sharing its neighbour's expert. Above 0 assignments are Markov."""
    strength: float = 0.1
    """β0."""
    freedom: float = 1.0
    """ν0 − D."""
    scale: float = 1.0
    """An expert's expected spread, as a share of the covariance of all inputs."""
    dirichlet_process: bool = False
    """Whether the data decide how many of the experts are used."""
    prior: NormalWishart | None = None
    """Set by `covering`."""
    models_inputs: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_positive(concentration=self.concentration, strength=self.strength, freedom=self.freedom, scale=self.scale)
        if not 0 <= self.stickiness <= MOST_STICKINESS:
            raise InputError(f"stickiness={self.stickiness!r}: give a number from 0 to {MOST_STICKINESS}")

    def covering(self, inputs: Inputs) -> Self:
        gate = super().covering(inputs)
        return replace(gate, prior=NormalWishart.around(gate.features(inputs), self.strength, self.freedom, self.scale))

    def sample(self, experts: int, x: Tensor) -> Sites:
        shares = pyro.sample("shares", dist.Dirichlet(x.new_full((experts,), self.concentration / experts)))
        return {"shares": shares} | self._prior.sample(experts, x.device)

    def logits(self, sites: Sites, x: Tensor) -> Tensor:
        """log share_r + log N(x; μ_r, Λ_r⁻¹), which is log p(z = r, x): equation 14."""
        root = torch.linalg.cholesky(sites["gate_precision"])
        whitened = torch.einsum("...rd,rde->...re", x[..., None, :] - sites["gate_mean"], root)
        log_height = root.diagonal(dim1=1, dim2=2).log().sum(1) - x.shape[-1] / 2 * math.log(2 * math.pi)
        return sites["shares"].log() + log_height - 0.5 * whitened.square().sum(-1)

    def choose(self, sites: Sites, x: Tensor) -> Tensor:
        """p(z, x), as p(x) times p(z | x)."""
        logits = self.logits(sites, x)
        pyro.factor("x", logits.logsumexp(-1))
        return pyro.sample("assignment", dist.Categorical(logits=logits))

    def assign(self, inputs: Inputs, links: np.ndarray, experts: int, draw_inputs: bool) -> tuple[Tensor, Inputs]:
        """With the shares integrated out, which is what allows a Dirichlet process."""
        z = pyro.sample("assignment", Assignments(self.urn(experts), len(inputs))).long()
        if self.stickiness:
            agreeing = (z[1:] == z[:-1])[torch.from_numpy(links[1:])]
            pyro.factor("stickiness", self.stickiness * agreeing.double().sum())
        sites = self._prior.sample(experts)
        with pyro.plate("frame", len(inputs)):
            gaussians = dist.MultivariateNormal(sites["gate_mean"][z], precision_matrix=sites["gate_precision"][z])
            x = pyro.sample("x", gaussians, obs=None if draw_inputs else torch.from_numpy(self.features(inputs)))
        assert self.columns is not None
        return z, inputs.replaced(self.columns, x.numpy()) if draw_inputs else inputs

    def probabilities(self, sites: SiteArrays, x: np.ndarray, links: np.ndarray) -> np.ndarray:
        alone = super().probabilities(sites, x, links)
        if not self.stickiness:
            return alone
        smoothed = _forward_backward(np.ascontiguousarray(alone), links, np.expm1(self.stickiness))
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    @property
    def joins_frames(self) -> bool:
        return self.stickiness > 0

    @property
    def enumerable(self) -> bool:
        return not (self.joins_frames or self.dirichlet_process)

    def completed(self, sites: SiteArrays, experts: int) -> SiteArrays:
        """The shares that the assignments lead one to expect, unless the draw has its own."""
        return {"shares": self.urn(experts).shares(np.bincount(sites["assignment"], minlength=experts))} | sites

    def start(self, x: np.ndarray, experts: int, rng: np.random.Generator) -> np.ndarray:
        clusters = max(round(STARTING_SHARE * experts), 1) if self.dirichlet_process else experts
        return kmeans((x - self._prior.mean) / np.sqrt(self._prior.scatter.diagonal()), clusters, rng)

    def sampler(self, x: np.ndarray, links: np.ndarray, experts: int) -> CollapsedSampler:
        return CollapsedSampler(self._prior, self.urn(experts), self.stickiness, x, links)

    def guide(self, x: Tensor, assignment: np.ndarray, experts: int) -> nn.Module:
        unlinked = np.zeros(len(x), bool)
        start = self.sampler(x.cpu().numpy(), unlinked, experts).posterior(assignment)
        return NormalWishartGuide(self._prior, start, x.device)

    def urn(self, experts: int) -> Urn:
        """The prior on assignments."""
        return Urn(experts, self.concentration, self.dirichlet_process)

    @property
    def _prior(self) -> NormalWishart:
        assert self.prior is not None
        return self.prior


@compiled
def _forward_backward(weight: np.ndarray, links: np.ndarray, bonus: float) -> np.ndarray:
    """Unnormalised marginals of a chain in which linked frames that agree count (1 + bonus) times."""
    forward, backward = weight.copy(), np.ones_like(weight)
    for t in range(1, len(weight)):
        if links[t]:
            forward[t] *= 1 + bonus * forward[t - 1] / forward[t - 1].sum()
    for t in range(len(weight) - 1, 0, -1):
        if links[t]:
            message = weight[t] * backward[t]
            backward[t - 1] = 1 + bonus * message / message.sum()
    return forward * backward

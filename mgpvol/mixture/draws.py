"""Draws from the posterior, and the predictive distribution that each gives at new inputs (equations 13 to 16)."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgpvol.backbone.errors import InputError
from mgpvol.mixture.inputs import Inputs, group_numbers, links_of
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.predictive import Predictive, choose_components
from mgpvol.mixture.sites import SiteArrays
from mgpvol.storage.schema import stored


@stored("draw", "model", "training", "sites", "covariance", "solved")
@dataclass(frozen=True, eq=False)
class Draw:
    """One value of every parameter of a `model` that was fitted at the inputs `training`."""

    model: MixtureModel = field(repr=False)
    training: Inputs = field(repr=False)
    sites: SiteArrays
    covariance: np.ndarray | None = field(default=None, repr=False)
    """Of the trend's and the experts' coefficients, if they are integrated out. The sites then hold their means."""
    solved: np.ndarray | None = field(default=None, repr=False)
    """C⁻¹ times the training residuals, from which exact experts predict."""
    workspace: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """Factorisations that the chunks of one prediction share. A prediction works on a copy, so none outlives it."""

    def predict(self, X: Any, groups: ArrayLike | None = None) -> Predictive:
        """The distribution of the model's y at each row of X."""
        inputs = Inputs.of(X, self.model.columns)
        links = links_of(group_numbers(groups, len(inputs)), len(inputs))
        return Forecast(self.model, self.training, inputs, links).predictive(replace(self))


class Forecast:
    """New inputs, made ready once for any number of draws of one model."""

    def __init__(self, model: MixtureModel, training: Inputs, inputs: Inputs, links: np.ndarray) -> None:
        inputs = model.inputs(inputs)
        self.model, self.links = model, links
        self._gate_features, self._experts = model.gate.features(inputs), model.experts.forecast(inputs, training)
        self._noise_features = model.experts.noise_gp.features(inputs)

    def gate(self, draw: Draw) -> np.ndarray:
        """Each expert's probability, as (frames, experts)."""
        return self.model.gate.probabilities(draw.sites, self._gate_features, self.links)

    def mean(self, draw: Draw) -> np.ndarray:
        """The mean of the experts' latent values, as (frames,)."""
        gate = self.gate(draw)
        return np.einsum("tr,tr->t", gate, self._experts.means(draw, gate))

    def predictive(self, draw: Draw) -> Predictive:
        """The experts' predictions with their noise, weighted by the gate: equation 13."""
        return self.model.likelihood.predictive(draw.sites, self.latent(draw), self.noise(draw))

    def noise(self, draw: Draw) -> np.ndarray:
        """Each expert's η², as (frames, experts)."""
        return self.model.experts.noise_gp.noise(draw.sites, self._noise_features)

    def latent(self, draw: Draw) -> Predictive:
        """The same without the noise."""
        gate = self.gate(draw)
        means, variances = self._experts.moments(draw, gate)
        return Predictive(gate, means, np.sqrt(variances))

    def sample(self, draw: Draw, groups: np.ndarray | None, rng: np.random.Generator, latent: bool) -> np.ndarray:
        """One y, or one `latent` value, at all the frames together."""
        if self.model.gate.joins_frames:
            raise InputError("Markov assignments cannot be drawn jointly; set stickiness=0 for this")
        assignment = choose_components(self.gate(draw), rng)
        values = self._experts.sample(draw, groups, assignment, rng)
        if latent:
            return values
        return with_noise(self.model, draw.sites, values, self.noise(draw)[np.arange(len(values)), assignment], rng)


def with_noise(
    model: MixtureModel, sites: SiteArrays, latent: np.ndarray, noise: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A y about each latent value, where `noise` is η²."""
    known = Predictive(np.ones((len(latent), 1)), latent[:, None], np.zeros((len(latent), 1)))
    return model.likelihood.predictive(sites, known, noise[:, None]).draw(rng)

"""A prediction that can go back to its posterior, for the latent function and for joint draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.inference.posterior import Posterior
from mgpvol.mixture.inputs import Inputs, links_of
from mgpvol.mixture.predictive import Predictive, check_sample_size
from mgpvol.regression.fitted import FittedMixture


@dataclass(frozen=True, repr=False)
class Prediction(Predictive):
    """The distribution of y at each row of the `inputs`."""

    fitted: FittedMixture
    inputs: Inputs
    groups: np.ndarray | None

    @classmethod
    def of(cls, fitted: FittedMixture, inputs: Inputs, groups: np.ndarray | None) -> Prediction:
        """For groups that were not seen in training."""
        found = fitted.predict(inputs, groups)
        return cls(found.weights, found.means, found.scales, fitted, inputs, groups)

    def __getitem__(self, frames: slice | np.ndarray) -> Predictive:
        return Predictive(self.weights, self.means, self.scales)[frames]

    @cached_property
    def latent(self) -> Predictive:
        """The distribution of y without its noise: the function of whichever expert a row falls to."""
        with one_thread():
            latent = self._posterior.predict(self.inputs, links_of(self.groups, len(self)), latent=True)
        return latent.transformed(self.fitted.centre, self.fitted.scale)

    def sample_jointly(self, count: int = 1, seed: int | None = None, latent: bool = False) -> np.ndarray:
        """(count, rows). All the rows of a sample share one draw of the functions. `latent` leaves out the noise."""
        check_sample_size(count, len(self), seed)
        with one_thread():
            drawn = self._posterior.sample(self.inputs, self.groups, count, np.random.default_rng(seed), latent)
        return self.fitted.in_units(drawn)

    @property
    def _posterior(self) -> Posterior:
        if not isinstance(self.fitted.posterior, Posterior):
            raise InputError("a model of states has no separate noise; use a singer's curve for phrasing and samples")
        return self.fitted.posterior

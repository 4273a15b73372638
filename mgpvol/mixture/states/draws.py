"""Some draws of a state model, which predict for themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from mgpvol.backbone.compiled import compiled
from mgpvol.mixture.basis import Basis
from mgpvol.mixture.inputs import Column, Inputs
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.states.chain import Chain, marginals
from mgpvol.mixture.states.design import StateDesign
from mgpvol.mixture.states.model import StateModel
from mgpvol.storage.schema import stored

LEAST_WEIGHT = 1e-12  # So that a state which no draw expects still has a mean.


@stored("state draws", "model", "parameters", "stand_ins")
@dataclass(frozen=True, eq=False, repr=False)
class StateDraws:
    """`parameters` is (draws, the model's size). Each row of `stand_ins` has a training value for every column of X."""

    model: StateModel
    parameters: np.ndarray
    stand_ins: np.ndarray

    def __len__(self) -> int:
        return len(self.parameters)

    def in_closed_form(self) -> StateDraws:
        """The same draws, which predict without torch if their kernels are the usual ones."""
        return replace(self, model=replace(self.model, terms=self.model.basis.in_closed_form()))

    def predict(self, inputs: Inputs, links: np.ndarray) -> Predictive:
        """Each row's distribution, as one normal for each state that matches its mean and variance over the draws."""
        sums = np.zeros((3, len(inputs), len(self.model.states)))
        for chain in self.chains(inputs, links):
            _add_moments(chain, marginals(chain), sums)
        means = sums[1] / sums[0]
        return Predictive(sums[0] / len(self), means, np.sqrt(sums[2] / sums[0] - means**2))

    def chains(self, inputs: Inputs, links: np.ndarray) -> Iterator[Chain]:
        """Each draw's chain. Draws fill in unknown inputs differently, which averages over them."""
        fills = self.stand_ins[: len(self) if self.lacking(inputs) else 1]
        for first, fill in enumerate(fills):
            yield from map(self.design(inputs, links, fill).chain, self.parameters[first :: len(fills)].astype(float))

    def design(self, inputs: Inputs, links: np.ndarray, fill: np.ndarray) -> StateDesign:
        """The model at the inputs, with `fill` in place of any that are unknown."""
        if not (lacking := self.lacking(inputs)):
            return StateDesign(self.model, inputs, links)

        def unaffected(evaluated: dict[Any, Any]) -> dict[Any, Any]:
            return {part: value for part, value in evaluated.items() if lacking.isdisjoint(part.columns)}

        # Only the parts that see a lacking column need to be evaluated again for another fill.
        filled = replace(inputs.filled(fill), evaluated=unaffected(inputs.evaluated))
        design = StateDesign(self.model, filled, links)
        inputs.evaluated.update(unaffected(filled.evaluated))
        return design

    def lacking(self, inputs: Inputs) -> set[Column]:
        """The columns that are unknown on some row, and were known in training."""
        return set(compress(inputs.names, np.isnan(inputs.values).any(axis=0) & ~np.isnan(self.stand_ins[0])))

    def novelty(self, inputs: Inputs) -> np.ndarray:
        """The variance that a local basis misses away from the training inputs, where it would grow more certain."""
        return self._novel.design(inputs).unexplained

    @cached_property
    def _novel(self) -> Basis:
        return Basis(tuple(replace(term, variance=term.novelty) for term in self.model.basis.terms if term.novelty))


@compiled
def _add_moments(chain: Chain, weights: np.ndarray, sums: np.ndarray) -> None:
    for t in range(weights.shape[0]):
        for k in range(weights.shape[1]):
            weight = weights[t, k] + LEAST_WEIGHT
            sums[0, t, k] += weight
            sums[1, t, k] += weight * chain.means[t, k]
            sums[2, t, k] += weight * (chain.means[t, k] ** 2 + chain.scales[t, k] ** 2)

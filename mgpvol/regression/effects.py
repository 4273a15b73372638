"""What each term of the trend adds to y, in its own unit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.inference.states.posterior import StatePosterior
from mgpvol.mixture.basis import Basis, Term
from mgpvol.mixture.inputs import Inputs
from mgpvol.regression.fitted import FittedMixture

if TYPE_CHECKING:
    import pandas

MOST_ROWS = 2000  # Enough to trace any term, in little memory.
LEVELS = (0.05, 0.5, 0.95)
SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """One term at some training rows, less its mean over them, which the data cannot tell from other terms' means."""

    term: Term
    inputs: Inputs
    draws: np.ndarray
    """(samples, rows)"""

    def __repr__(self) -> str:
        low, middle, high = self.size
        return f"<Effect: {self.term.name}, of size {middle:.3g} ({low:.3g} to {high:.3g})>"

    @property
    def mean(self) -> np.ndarray:
        """(rows,)"""
        return self.draws.mean(axis=0)

    @property
    def band(self) -> np.ndarray:
        """The 90% interval, as (2, rows)."""
        return np.quantile(self.draws, LEVELS[::2], axis=0)

    @property
    def size(self) -> np.ndarray:
        """The 5%, 50% and 95% quantiles of its standard deviation over the rows."""
        return np.quantile(self.draws.std(axis=1), LEVELS)


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Mapping[str, Effect]):
    """Each term's `Effect` by name, the largest first. Print it for a table of their sizes."""

    by_name: dict[str, Effect]
    unit: str

    def __getitem__(self, name: str) -> Effect:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def __repr__(self) -> str:
        table = self.table().head(SHOWN).to_string(float_format="{:.3g}".format, index_names=False)
        rest = [f"and {len(self) - SHOWN} smaller terms"] if len(self) > SHOWN else []
        return "\n".join([f"Each term's standard deviation in {self.unit}, with its 90% interval", table, *rest])

    def table(self) -> pandas.DataFrame:
        """A row for each term, with its `size` and that size's `low` and `high` ends."""
        import pandas

        sizes = [effect.size for effect in self.values()]
        table = pandas.DataFrame(sizes, pandas.Index(list(self), name="term"), ["low", "size", "high"])
        return table[["size", "low", "high"]]


def effects_of(fitted: FittedMixture, unit: str = "units of y") -> Effects:
    """The effects of the trend, which all experts or states share. Terms of one name are summed."""
    basis, functions, coefficients = _trend(fitted)
    rows = np.sort(np.random.default_rng(0).permutation(len(fitted.y))[:MOST_ROWS])
    inputs = Inputs(fitted.X[rows], fitted.model.columns)
    features = basis.design(inputs.rows(slice(None))).dense()[:, functions]
    features = fitted.scale * (features - features.mean(axis=0))
    names = np.array([term.name for term in basis.terms])[basis.owners[functions]]
    effects = []
    for name, term in {term.name: term for term in basis.terms if term.factors}.items():
        if (own := names == name).any():
            effects.append(Effect(term, inputs, (coefficients[:, own] @ features[:, own].T).astype(np.float32)))
    if not effects:
        raise InputError("this model has no trend, and so no terms to show; fit with exact=False, or give a trend")
    effects.sort(key=lambda effect: -effect.size[1])
    return Effects({effect.term.name: effect for effect in effects}, unit)


def _trend(fitted: FittedMixture) -> tuple[Basis, np.ndarray, np.ndarray]:
    """The basis, which of its functions the trend has, and their coefficients as (samples, functions)."""
    model, posterior = fitted.model, fitted.posterior
    if "trend" not in posterior.sites:
        return Basis(), np.zeros(0, int), np.zeros((0, 0))
    coefficients = np.concatenate(posterior.sites["trend"])
    if isinstance(posterior, StatePosterior):
        (trend,) = (latent for latent in model.latents if latent.name == "trend")
        return model.basis, trend.functions, trend.sizes * coefficients
    basis, _ = model.experts.bases
    return basis, np.arange(basis.size), coefficients

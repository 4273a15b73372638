"""The default preset: the target's states and terms, with a user's settings in place of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.inference.settings import EngineSettings
from mgpvol.mixture.basis import Basis, Term
from mgpvol.mixture.states.model import StateModel
from mgpvol.mixture.states.state import Sizes, State
from mgpvol.regression.settings import split_settings
from mgpvol.singing.presets import Material
from mgpvol.singing.terms import extra_terms, listed_terms, term_name

ENGINE = {"warmup": 0.2, "draws": 32}
# Two moves make a sweep nearly independent of the last, so a file stays under 5 MB even if the cap is reached.
UNTIL_AGREED = {"sweeps": 60, "warmup": 1 / 6, "thinning": 2, "most_sweeps": 200}
GIVEN_SIZES = 1, 0.5, 0, 4  # A `trend` of a user's own stands for the whole table, with these factors for its columns.
NARROWER = 0.6  # Each state beyond the target's own copies the usual one, with this share of the last's scale.


def state_model(material: Material, settings: Mapping[str, Any]) -> StateModel:
    """The model, before it has seen any inputs."""
    target = material.target
    if "trend" in settings:
        terms, table = _tabulated(settings["trend"], GIVEN_SIZES)
    else:
        terms, table = _tabulated(extra_terms(material.extras), (1, 0, 0, 0))
        terms = [*listed_terms(target.sizes, target.novelty), *terms]
        table |= {term_name(row): sizes for row, sizes in target.sizes.items()}
    added, added_table = _tabulated(settings.get("extra_terms", ()), (1, 0, 0, 0))
    terms, table = terms + added, table | added_table
    trend, scale, own, gate = ({name: sizes[k] for name, sizes in table.items() if sizes[k]} for k in range(4))
    if "expert_terms" in settings:
        owned, owned_table = _tabulated(settings["expert_terms"], (1, 0, 0, 0), prefix="own ")
        terms, own = terms + owned, {name: sizes[0] for name, sizes in owned_table.items()}
    states = _states(target.states, settings.get("experts", len(target.states)), own, gate)
    model = StateModel(states, terms, trend, scale)
    return replace(model, stickiness=settings.get("stickiness", model.stickiness))


def state_engine(settings: Mapping[str, Any]) -> EngineSettings:
    """Unless `sweeps` is given, the chains run until they agree."""
    _, engine = split_settings(ENGINE | ({} if "sweeps" in settings else UNTIL_AGREED) | dict(settings))
    return engine


def _tabulated(
    given: Sequence[Term], factors: tuple[float, ...], prefix: str = ""
) -> tuple[list[Term], dict[str, tuple[float, ...]]]:
    """Terms with a variance of 1, and a table of the sizes that make up for it."""
    terms = [replace(term, name=prefix + term.name) for term in Basis.of(given).terms]
    table = {term.name: tuple(np.sqrt(term.variance).item() * factor for factor in factors) for term in terms}
    return [replace(term, variance=1.0) for term in terms], table


def _states(usual: tuple[State, ...], count: int, own: Sizes, gate: Sizes) -> tuple[State, ...]:
    """The last `count` of the target's states, after any further ones. All but the last have GPs of their own."""
    if count < 1:
        raise InputError(f"experts={count!r}: give a whole number, 1 or more")
    *others, last = usual
    for k in range(1, count - len(usual) + 1):
        others.append(replace(last, name=f"{last.name}_{k + 1}", scale=last.scale * NARROWER**k, log_odds=-1.0))
    return *(replace(state, own=own, gate=gate) for state in others[len(others) + 1 - count :]), last

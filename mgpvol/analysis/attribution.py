"""Who sang each of some takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mgpvol.alignment.takes import Take
from mgpvol.analysis.identification import Identifier
from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import naming
from mgpvol.singing.habits.summary import Habits, take_manner
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.base import Target


@dataclass(frozen=True)
class Attribution:
    """One take against each singer. Either measure is empty where it cannot be had."""

    singer: str | None
    """The nearest in manner, or None for none of these. Without distances, the one whose model fits best."""
    distance: dict[str, float]
    """Of its manner from theirs, where 1 is usual for a new song of their own."""
    log_density: dict[str, float]
    """The mean over its frames, under their model."""


def attribute(
    takes: Sequence[Take], habits: Mapping[str, Habits], models: Mapping[str, Singer], target: Target | None
) -> dict[str, Attribution]:
    """By take. With a `target`, which needs `models` of all the singers, there are log densities too."""
    identifier, found = Identifier.of(habits), {}
    for take in takes:
        passages = take_manner(take)
        densities = _log_densities(take, models, target) if target else {}
        if identifier and passages:
            distances = identifier.distances(passages)
            found[take.name] = Attribution(identifier.singer(distances), distances, densities)
        elif densities:
            found[take.name] = Attribution(max(densities, key=densities.__getitem__), {}, densities)
        else:
            raise InputError(
                f"{take.path}: there is too little singing to tell whose it is; "
                "give a take of a few seconds, 10 s or more of each singer, and models that were fitted with pitch"
            )
    return found


def shared_target(singers: Mapping[str, Singer], name: str | None) -> Target:
    """The target of that name, or else the first singer's first, which all must model alike."""
    first = next(iter(singers))
    with naming(first):
        target = singers[first].model(name).target
    for other, singer in singers.items():
        with naming(other):
            unit = singer.model(target.name).target.unit
        if unit != target.unit:
            raise InputError(f"{other}: its {target.name} is in {unit}, and {first}'s in {target.unit}; fit them alike")
    return target


def _log_densities(take: Take, singers: Mapping[str, Singer], target: Target) -> dict[str, float]:
    sung, densities = target.observe(take), {}
    for name, singer in singers.items():
        curve = singer.predict(take.score, target=target.name)
        densities[name] = float(curve.at(sung.frames.number).log_prob(sung.values).mean())
    return densities

"""The targets that can be asked for by name."""

from collections.abc import Sequence

from mgpvol.audio.volume import Scale
from mgpvol.backbone.errors import InputError
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.brightness import Brightness
from mgpvol.singing.targets.loudness import Loudness
from mgpvol.singing.targets.pitch import Pitch
from mgpvol.singing.targets.volume import Volume

TargetChoice = str | Target | Sequence[str | Target]


def chosen_targets(choice: TargetChoice, scale: Scale = "db") -> tuple[Target, ...]:
    """One target or several, each a name or an object. `scale` is that of the volume."""
    known = {target.name: target for target in (Volume(scale), Pitch(), Loudness(), Brightness())}
    targets = []
    for one in choice if isinstance(choice, Sequence) and not isinstance(choice, str) else [choice]:
        if not (isinstance(one, Target) or one in known):
            raise InputError(f"target={one!r}: choose {', '.join(known)}, or give a Target of your own")
        targets.append(one if isinstance(one, Target) else known[one])
    names = [target.name for target in targets]
    if not names or len(set(names)) < len(names):
        raise InputError(f"target={names}: give one or more targets, each with a name of its own")
    return tuple(targets)

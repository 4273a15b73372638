"""The options of a fit, which `fit` and `evaluate` share."""

from dataclasses import dataclass, fields
from typing import Any

import spice
from mgpvol.alignment.takes import Reading, Take, read_takes
from mgpvol.audio.volume import Scale
from mgpvol.backbone.files import PathLike
from mgpvol.regression.settings import check_names, choose_preset, split_settings
from mgpvol.singing.presets import PRESETS, Contexts
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.choice import TargetChoice, chosen_targets

INDEPENDENT_SETTINGS = ("experts", "sweeps", "chains", "seed")  # These can be checked without the preset's values.


@dataclass(frozen=True)
class Plan:
    """What to model, how to read the takes, and the arguments of `learn_target`."""

    targets: tuple[Target, ...]
    reading: Reading
    progress: bool
    learning: dict[str, Any]

    @classmethod
    def of(
        cls,
        preset: str = "default",
        *,
        target: TargetChoice = ("volume", "pitch"),
        scale: Scale = "db",
        contexts: Contexts = 3,
        progress: bool = True,
        **settings: Any,
    ) -> Plan:
        """Sort the options that `fit` describes. Mistakes in them are found here, before any audio is read."""
        choose_preset(preset, PRESETS)
        reading = {field.name: settings.pop(field.name) for field in fields(Reading) if field.name in settings}
        check_names(settings)
        split_settings({name: settings[name] for name in INDEPENDENT_SETTINGS if name in settings})
        learning = {"preset": preset, "contexts": contexts, **settings}
        return cls(chosen_targets(target, scale), Reading(**reading), progress, learning)

    def read(self, folder: PathLike) -> list[Take]:
        """The folder's takes, read and aligned once for all the targets."""
        measures = {target.name: target.measure for target in self.targets}
        return read_takes(folder, spice.estimate, measures, self.reading, self.progress)

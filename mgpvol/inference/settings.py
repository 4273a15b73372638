"""How the posterior is found."""

from dataclasses import dataclass
from typing import Literal, get_args, get_type_hints

import joblib
import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.storage.schema import stored


@stored(
    "engine settings",
    *("engine", "sweeps", "warmup", "chains", "update", "after_warmup", "large_moves", "thinning", "draws"),
    *("steps", "device", "seed", "most_sweeps"),
)
@dataclass(frozen=True)
class EngineSettings:
    """Which engine finds the posterior, and for how long it runs."""

    engine: Literal["gibbs", "svi"] = "gibbs"
    sweeps: int = 200
    """Gibbs sweeps in each chain, warm-up included."""
    warmup: float = 0.25
    """The share of the sweeps that are warm-up."""
    chains: int = 2
    update: Literal["em", "multiplicative"] = "multiplicative"
    """The step that raises the likelihood of the kernel weights."""
    after_warmup: Literal["optimise", "freeze", "sample"] = "sample"
    """What happens to the kernel weights once the warm-up is over."""
    large_moves: bool = True
    """Whether to offer swaps of whole runs, splits and merges."""
    thinning: int = 1
    """How many times each sweep repeats all of its updates."""
    draws: int = 8
    """How many of the kept draws, evenly spaced, a prediction averages."""
    steps: int = 400
    """SVI's gradient steps."""
    device: str = "cpu"
    """Where SVI runs."""
    seed: int = 0
    most_sweeps: int = 0
    """If above `sweeps`, the chains go on until they agree on predictions, or until they have made this many."""

    def __post_init__(self) -> None:
        counts = dict.fromkeys(["sweeps", "chains", "thinning", "draws", "steps"], 1) | {"seed": 0, "most_sweeps": 0}
        for name, least in counts.items():
            if not isinstance(value := getattr(self, name), int | np.integer) or value < least:
                raise InputError(f"{name}={value!r}: give a whole number, {least} or more")
        for name, hint in get_type_hints(type(self)).items():
            if get_args(hint) and getattr(self, name) not in get_args(hint):
                raise InputError(f"{name}={getattr(self, name)!r}: choose one of {', '.join(get_args(hint))}")
        if not 0 <= self.warmup < 1:
            raise InputError(f"warmup={self.warmup!r}: give a share from 0 up to, but not including, 1")

    @property
    def warmup_sweeps(self) -> int:
        """The sweeps of each chain that are not kept."""
        return int(self.warmup * self.sweeps)

    @property
    def chains_at_once(self) -> int:
        """How many chains run in parallel on this machine."""
        return min(self.chains, joblib.cpu_count())

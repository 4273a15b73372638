"""What a singer does to the pitch of a whole note, which a model of frames does not know."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from mgpvol.singing.quantile_maps import QuantileMaps
from mgpvol.singing.vibrato_habit import VibratoHabit
from mgpvol.storage.schema import stored

SETTLED = 0.39  # Seconds. From this length on, a note's middle shows the singer's aim.
LEVELS = np.linspace(0.025, 0.975, 20)  # Of the quantiles of intonation that are kept.
USUAL_CENTS = 12.0  # The standard deviation of intonation, where too few notes show the singer's.


@stored("ornaments", "intonation", "vibrato", "gains", "maps")
@dataclass(frozen=True, eq=False)
class Ornaments:
    """`rehearsal.rehearsed` learns them, and a `Melody` sings them."""

    intonation: np.ndarray = field(default_factory=lambda: USUAL_CENTS * ndtri(LEVELS))
    """Quantiles of how many cents a held note's middle lies above its prediction."""
    vibrato: VibratoHabit | None = None
    gains: tuple[float, float] = (1.0, 1.0)
    """The factors on a note's swings, early and late, at which takes swing as widely as the singer."""
    maps: QuantileMaps | None = None

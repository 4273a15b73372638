"""One vocal line."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Score:
    """Notes in time order that never overlap: seconds, MIDI pitch, and a lyric each ("" where there is none).

    `extra` holds further numbers for each note, by lower-case name, NaN where a note has none. Written dynamics
    are `extra["dynamic"]`, in steps from mf: p is −2, mp −1, f 1, and hairpins lie in between.
    """

    onset: np.ndarray
    duration: np.ndarray
    pitch: np.ndarray
    lyric: tuple[str, ...] = ()
    extra: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.onset)

    @property
    def offset(self) -> np.ndarray:
        return self.onset + self.duration

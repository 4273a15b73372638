"""A chain's progress on disk, so that an interrupted fit goes on from where it was."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.modelfile import read_model, write_model

log = logging.getLogger(__name__)

KIND, VERSION = "mgpvol checkpoint", 1
SECONDS_BETWEEN = 20.0  # Little is lost to an interruption, and a short fit writes nothing.


class Checkpoint:
    """The file of one chain. `fingerprint` stands for the data and settings, and only a match is resumed."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self.fingerprint, self._written = path, fingerprint, time.monotonic()

    @property
    def due(self) -> bool:
        """Whether it is time to write again."""
        return time.monotonic() - self._written > SECONDS_BETWEEN

    def write(self, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        """Replace the file. `values` must fit in JSON."""
        write_model(self.path, KIND, VERSION, {"fingerprint": self.fingerprint, **values}, arrays)
        self._written = time.monotonic()

    def read(self) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
        """What was written for this very fit, if anything."""
        try:
            values, arrays = read_model(self.path, KIND, VERSION)
        except InputError:
            return None
        if values["fingerprint"] != self.fingerprint:
            return None
        log.info("%s: Resuming an interrupted fit.", self.path)
        return values, arrays

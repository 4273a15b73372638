"""A trained encoder with the line that turns its heights into pitch, and the file that holds them."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import torch

from mgpvol.backbone.device import find_device, seeded
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.backbone.modelfile import read_model, write_model
from spice.encoder import Encoder
from spice.harmonic.encoder import HarmonicEncoder
from spice.paper.networks import PaperEncoder

KIND, VERSION = "spice", 1
SHIPPED = Path(__file__).parent / "weights" / "default.spice"
ENCODERS: dict[str, type[Encoder]] = {encoder.name: encoder for encoder in (HarmonicEncoder, PaperEncoder)}


@dataclass(frozen=True)
class Model:
    """pitch = slope · height + intercept, in MIDI numbers."""

    encoder: Encoder
    slope: float = 1.0
    intercept: float = 0.0
    sources: tuple[Path, ...] = field(default=(), repr=False)  # The files learned from, which saving must not replace.

    def pitch(self, height: np.ndarray) -> np.ndarray:
        return self.slope * height + self.intercept

    def height(self, pitch: np.ndarray) -> np.ndarray:
        return (pitch - self.intercept) / self.slope

    def save(self, path: PathLike) -> None:
        check_writable(path, inputs=self.sources)
        encoder = self.encoder
        settings = {"encoder": encoder.name, "width": encoder.width, "slope": self.slope, "intercept": self.intercept}
        write_model(path, KIND, VERSION, settings, {k: v.cpu().numpy() for k, v in encoder.state_dict().items()})


ModelLike = Model | PathLike | None


def load(path: PathLike | None = None, device: str = "cpu") -> Model:
    """Read a model file, or the shipped model."""
    settings, arrays = read_model(SHIPPED if path is None else path, KIND, VERSION)
    try:
        with seeded(0):  # Building layers draws random numbers, which must not be the caller's.
            encoder = ENCODERS[settings["encoder"]](settings["width"]).float()
        encoder.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        line = float(settings["slope"]), float(settings["intercept"])
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: this release does not know the network in it; upgrade, or train again") from error
    return Model(encoder.to(find_device(device)).eval(), *line)


def as_model(model: ModelLike) -> Model:
    if model is None:
        return _shipped()
    return model if isinstance(model, Model) else load(model)


@cache
def _shipped() -> Model:
    return load()

"""A trained encoder with the line that turns its heights into pitch, and the file that holds them."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mgpvol.backbone.device import find_device, seeded
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.backbone.modelfile import read_model, write_model
from spice.encoder import Encoder
from spice.harmonic.encoder import HarmonicEncoder
from spice.paper.networks import PaperEncoder

KIND, VERSION = "spice", 2
SHIPPED = Path(__file__).parent / "weights" / "default.spice"
ENCODERS: dict[str, type[Encoder]] = {encoder.name: encoder for encoder in (HarmonicEncoder, PaperEncoder)}
# What an encoder's settings are where its file is silent. Format 1 stated only the width, as these were fixed.
FORMAT_1_NETWORKS: dict[str, dict[str, Any]] = {
    "harmonic": {
        "bands_per_octave": 48,
        "stride": 1,
        "partial_width": 8,
        "harmonic_width": 24,
        "octaves_above": 3,
        "near_semitones": 3,
        "compares_octaves": True,
        "skips": [2, 5],
        "leak": 0.0,
    },
    "paper": {},
}


@dataclass(frozen=True)
class Model:
    """A pitch tracker, as `load`, `train` and `calibrate` give it, for the `model` argument of the other calls.

    The `encoder` is a network whose output is a height. The line pitch = `slope` · height + `intercept` turns that
    into a MIDI number: semitones, with 69 at 440 Hz.
    """

    encoder: Encoder
    slope: float = 1.0
    intercept: float = 0.0
    sources: tuple[Path, ...] = field(default=(), repr=False)  # The files learned from, which saving must not replace.

    def pitch(self, height: np.ndarray) -> np.ndarray:
        """The MIDI pitch of each of the encoder's heights, in an array of any shape."""
        return self.slope * height + self.intercept

    def height(self, pitch: np.ndarray) -> np.ndarray:
        """The encoder's height for each MIDI pitch, in an array of any shape."""
        return (pitch - self.intercept) / self.slope

    def save(self, path: PathLike) -> None:
        """Write one file, which `spice.load` opens."""
        check_writable(path, inputs=self.sources)
        settings = {
            "encoder": self.encoder.name,
            "network": self.encoder.settings,
            "slope": self.slope,
            "intercept": self.intercept,
        }
        weights = {name: tensor.cpu().numpy() for name, tensor in self.encoder.state_dict().items()}
        write_model(path, KIND, VERSION, settings, weights)


ModelLike = Model | PathLike | None


def load(path: PathLike | None = None, device: str = "cpu") -> Model:
    """Read a model file, or the shipped model, onto a `device`: cpu, cuda, mps or auto."""
    settings, weights = read_model(SHIPPED if path is None else path, KIND, VERSION)
    try:
        with seeded(0):  # Building layers draws random numbers, which must not be the caller's.
            encoder = ENCODERS[settings["encoder"]](**_network(settings)).float()
        encoder.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        slope, intercept = float(settings["slope"]), float(settings["intercept"])
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: this release does not know the network in it; upgrade, or train again") from error
    return Model(encoder.to(find_device(device)).eval(), slope, intercept)


def as_model(model: ModelLike) -> Model:
    """The model itself, the one in a file, or for None the shipped one, which is read once and shared."""
    if model is None:
        return _shipped()
    return model if isinstance(model, Model) else load(model)


def _network(settings: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a file's encoder, in either format."""
    stated = settings["network"] if "network" in settings else {"width": settings["width"]}
    return FORMAT_1_NETWORKS[settings["encoder"]] | stated


@cache
def _shipped() -> Model:
    return load()

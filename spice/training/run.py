"""Training on a folder of unlabelled audio, from the choice of a preset to a calibrated and checked model."""

import glob
import logging
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mgpvol.backbone.device import find_device, seeded
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from spice.calibration import calibrate_on_tones
from spice.harmonic.encoder import HarmonicEncoder
from spice.labels import recordings_and_labels
from spice.model import Model, load
from spice.paper.networks import Decoder, PaperEncoder
from spice.training.collapse import find_collapse
from spice.training.corpus import Corpus, scan
from spice.training.harmonic import HarmonicObjective
from spice.training.loop import minimise
from spice.training.objective import Objective
from spice.training.paper import PaperObjective


@dataclass(frozen=True)
class Preset:
    """How many batches to learn from, and the width of a new paper encoder; or None, to adapt the shipped one."""

    steps: int
    width: int | None


PRESETS = {"default": Preset(steps=800, width=None), "paper": Preset(steps=9000, width=8)}  # A few minutes each.
WIDTHS = (2, 256)  # From a decoder of one channel to four times the published size.
ADAPTING_RATE = 3e-4  # Low, so that what the shipped model knows of other sounds survives.
ADAPTING_ROUND = 200  # Steps, so that an interruption loses seconds.

log = logging.getLogger(__name__)


def train(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    preset: str = "default",
    steps: int | None = None,
    width: int | None = None,
    backing: PathLike | None = None,
    channel: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
) -> Model:
    """Learn from the solo recordings in a folder and its sub-folders. Labels in it are never read.

    The default preset adapts the shipped model; "paper" trains SPICE from nothing, at an optional `width`.
    `backing` is a folder of music without voices, to be mixed in, and `channel` picks one of the recordings'. With
    `output`, the model is saved there, and the same call on the same audio resumes an interrupted run from a
    checkpoint beside it. `steps` counts batches, by default a few minutes' worth. The same `seed` gives the same
    model. `device` is as in `load`, and `progress` shows a bar.
    """
    settings = _settings(preset, steps, width, seed)
    backing_files = recordings_and_labels(backing) if backing else ()
    sources = recordings_and_labels(folder) + backing_files
    if output:
        check_writable(output, inputs=sources)
    place = find_device(device)
    recordings, held_out = scan(folder, channel, without=_files_if_nested(backing, folder)).split()
    music = scan(backing, without=_files_if_nested(folder, backing)) if backing else None

    with seeded(seed):
        objective = _objective(settings, recordings, music)
    objective.networks.float().to(place)
    run = settings, seed, objective.encoder.settings, recordings.checksum, music and music.checksum
    checkpoint = _checkpoint(Path(output), run) if output else None
    minimise(objective, settings.steps, seed, checkpoint, progress)

    rng = np.random.default_rng(seed)
    model = replace(calibrate_on_tones(objective.encoder, rng), sources=sources)
    fault = find_collapse(model, held_out, rng)
    if output and not fault:
        model.save(output)
    if checkpoint:
        checkpoint.unlink()
    if fault:
        raise InputError(
            f"{folder}: training collapsed, so nothing was saved: {fault}; "
            "use more steps, another seed, or recordings of one clear voice"
        )
    return model


def _settings(preset: str, steps: int | None, width: int | None, seed: int) -> Preset:
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}; choose {' or '.join(PRESETS)}")
    usual = PRESETS[preset]
    if width is not None and (usual.width is None or not WIDTHS[0] <= width <= WIDTHS[1]):
        raise InputError(
            f"a width of {width} cannot be used; it needs the paper preset, and {WIDTHS[0]} to {WIDTHS[1]}"
        )
    if (steps is not None and steps < 1) or seed < 0:
        raise InputError("steps must be at least 1 and the seed at least 0; change them")
    return Preset(steps or usual.steps, width or usual.width)


def _files_if_nested(inner: PathLike | None, outer: PathLike) -> set[Path]:
    """The files of a folder that lies within another. Backing kept among the takes is no voice, and the reverse."""
    if inner is None or Path(outer).resolve() not in Path(inner).resolve().parents:
        return set()
    return set(recordings_and_labels(inner))


def _objective(settings: Preset, recordings: Corpus, backing: Corpus | None) -> Objective:
    if settings.width is not None:
        return PaperObjective(PaperEncoder(settings.width), Decoder(settings.width // 2), recordings, backing)
    encoder = load().encoder
    assert isinstance(encoder, HarmonicEncoder)
    round_steps = min(settings.steps, ADAPTING_ROUND)
    return HarmonicObjective(encoder, recordings, backing, ADAPTING_RATE, round_steps=round_steps)


def _checkpoint(output: Path, run: object) -> Path:
    """A name beside the output that only the same `run` arrives at: the same settings, on the same samples."""
    path = output.with_name(f"{output.name}.{zlib.crc32(repr(run).encode()):08x}.checkpoint")
    for other in output.parent.glob(f"{glob.escape(output.name)}.*.checkpoint"):
        if other != path:
            log.warning("%s: not resumed, because it was made from other audio or settings", other)
    return path

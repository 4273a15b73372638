"""Training on a folder of unlabelled audio: the presets, the check for collapse, and the first calibration."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mgpvol.backbone.device import find_device, seeded
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from spice.calibration import calibrate_on_tones
from spice.corpus import Corpus, scan
from spice.harmonic.encoder import HarmonicEncoder
from spice.harmonic.lesson import HarmonicLesson
from spice.labels import recordings_and_labels
from spice.lesson import Lesson
from spice.model import Model, as_model, load
from spice.paper.lesson import PaperLesson
from spice.paper.networks import Decoder, PaperEncoder
from spice.trainer import teach
from spice.units import RATE, speed, transpose


@dataclass(frozen=True)
class Preset:
    steps: int
    width: int | None  # Of a new paper encoder; None adapts the shipped one instead.


PRESETS = {"default": Preset(steps=800, width=None), "paper": Preset(steps=9000, width=8)}
WIDTHS = (2, 256)
ADAPTING_RATE = 3e-4  # Low, so that what the shipped model knows of other sounds survives.
CHECK_SECONDS = 120
CHECK_SEMITONES = 3
CHECK_HOP = 0.04
FEWEST_RIGHT = 0.7  # Within a semitone.


def train(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    preset: str = "default",
    steps: int | None = None,
    width: int | None = None,
    backing: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
) -> Model:
    """Learn from a folder of solo recordings. Labels in it are never read.

    The default preset adapts the shipped model; "paper" trains SPICE from nothing, at an optional `width`.
    `backing` is a folder of music without voices, to be mixed in. With `output`, the model is saved there,
    and the same call resumes an interrupted run from a checkpoint beside it.
    """
    settings = _settings(preset, steps, width, seed)
    sources = recordings_and_labels(folder) + (recordings_and_labels(backing) if backing else ())
    if output:
        check_writable(output, inputs=sources)
    place = find_device(device)
    (recordings, held_out), music = scan(folder).split(), scan(backing) if backing else None
    with seeded(seed):
        lesson = _lesson(settings, recordings, music)
    lesson.networks.float().to(place)
    checkpoint = _checkpoint(Path(output), settings, seed, recordings, music) if output else None
    teach(lesson, settings.steps, seed, checkpoint, progress)

    rng = np.random.default_rng(seed)
    model = replace(calibrate_on_tones(lesson.encoder, rng), sources=sources)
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


def find_collapse(model: Model, corpus: Corpus, rng: np.random.Generator) -> str | None:
    """What is wrong with a model on the clearest frames of held-out audio, if anything.

    Pitch must follow a transposition. It may do so and still give each timbre or octave a scale of its own,
    so it must also agree with the shipped model.
    """
    judge, misses = as_model(None).encoder, []
    for audio in corpus.draw(CHECK_SECONDS, rng):
        times = np.arange(0, len(audio) / RATE, CHECK_HOP)
        expected = judge.read(audio, times)
        before = model.pitch(model.encoder.read(audio, times).height)
        after = model.pitch(
            model.encoder.read(transpose(audio, CHECK_SEMITONES), times / speed(CHECK_SEMITONES)).height
        )
        misses.append(np.c_[after - before - CHECK_SEMITONES, before - expected.height, expected.confidence])
    rows = np.vstack(misses)
    clear = rows[rows[:, 2] >= min(0.9, np.quantile(rows[:, 2], 0.9)), :2]
    shares = np.mean(np.abs(clear) < 1, axis=0)
    for share, what in zip(shares, ("follows a shift", "agrees with the shipped model"), strict=True):
        if share < FEWEST_RIGHT:
            return f"pitch {what} on only {share:.0%} of held-out frames"
    return None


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


def _lesson(settings: Preset, recordings: Corpus, backing: Corpus | None) -> Lesson:
    if settings.width is not None:
        return PaperLesson(PaperEncoder(settings.width), Decoder(settings.width // 2), recordings, backing)
    encoder = load().encoder
    assert isinstance(encoder, HarmonicEncoder)
    return HarmonicLesson(encoder, recordings, backing, ADAPTING_RATE, round_steps=min(settings.steps, 200))


def _checkpoint(output: Path, settings: Preset, seed: int, *corpora: Corpus | None) -> Path:
    """A name that only a run with the same settings and recordings arrives at."""
    pieces = [[(p.path.name, p.start, p.length) for p in corpus.pieces] for corpus in corpora if corpus]
    return output.with_name(f"{output.name}.{zlib.crc32(repr((settings, seed, pieces)).encode()):08x}.checkpoint")

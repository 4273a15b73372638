"""Whether training has left a model that follows pitch, judged without labels."""

import numpy as np

from spice.model import Model, as_model
from spice.training.corpus import Corpus
from spice.units import RATE, speed, transpose

SECONDS, HOP = 120, 0.04  # Thousands of frames, in a second or two.
SHIFT = 3  # Semitones: well beyond the tolerance, and not an octave or a fifth.
TOLERANCE = 1  # Semitones.
FEWEST_RIGHT = 0.7  # Leaves room for the errors of a small model, and of the shipped one.
CLEAR = 0.9  # A frame counts from this confidence, or else from this quantile of them all.


def find_collapse(model: Model, corpus: Corpus, rng: np.random.Generator) -> str | None:
    """What is wrong with a model on the clearest frames of held-out audio, if anything.

    Pitch must follow a transposition. It may do so and still give each timbre or octave a scale of its own,
    so it must also agree with the shipped model.
    """
    heard = [_hear(model, audio) for audio in corpus.draw(SECONDS, rng)]
    pitch, shifted, expected, confidence = np.concatenate(heard, axis=1)
    clear = confidence >= min(CLEAR, np.quantile(confidence, CLEAR))
    errors = {"follows a shift": shifted - pitch - SHIFT, "agrees with the shipped model": pitch - expected}
    for what, error in errors.items():
        share = np.mean(np.abs(error[clear]) < TOLERANCE)
        if share < FEWEST_RIGHT:
            return f"pitch {what} on only {share:.0%} of held-out frames"
    return None


def _hear(model: Model, audio: np.ndarray) -> np.ndarray:
    """(4, frames): the model's pitch, the same for a transposed copy, and the shipped model's pitch and confidence."""
    times = np.arange(0, len(audio) / RATE, HOP)
    plain = model.encoder.read(audio, times)
    shifted = model.encoder.read(transpose(audio, SHIFT), times / speed(SHIFT))
    shipped = as_model(None).encoder.read(audio, times)
    return np.array([model.pitch(plain.height), model.pitch(shifted.height), shipped.height, shipped.confidence])

"""One target's model as a mixture of `Experts`: the paper's, or one with parts of a user's choice."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.backbone.errors import InputError
from mgpvol.mixture.inputs import Inputs
from mgpvol.regression.fitted import FittedMixture
from mgpvol.score.notes import Score
from mgpvol.singing.contexts import contexts
from mgpvol.singing.copula import Copula
from mgpvol.singing.finishing import finished
from mgpvol.singing.passages import Passages
from mgpvol.singing.target_model import TargetModel, Training
from mgpvol.singing.voice import Voice
from mgpvol.storage.schema import stored

# The contexts of singing without consonants, on an unknown vowel.
LEGATO = {"opening": 0, "closing": 0, "coda": 0, "vowel": np.nan, "vowel_before": np.nan, "vowel_after": np.nan}


@stored("target model", "target", "fitted", "band", "passages", "take", "time", "in_db", "has_markings")
@dataclass(frozen=True, eq=False, repr=False)
class MixtureTarget(TargetModel):
    """Its training frame t lies in take number `take[t]`, at `time[t]` seconds."""

    fitted: FittedMixture
    passages: Passages
    take: np.ndarray
    time: np.ndarray
    band: float = 1.0
    """The factor on the predictive spread, which models of the first release have."""
    has_markings: bool = False
    """Whether the target's `written` values were taken from y."""

    @property
    def training(self) -> Training:
        return Training(self.fitted, self.take, self.time)

    def for_sharing(self) -> Self:
        raise InputError("only a model of states predicts without its takes; fit with the default preset and settings")

    def voice(self, score: Score, frames: Frames) -> CopulaVoice:
        return CopulaVoice(self, score, frames, contexts(score, frames, self.fitted.model.columns))

    @cached_property
    def copula(self) -> Copula:
        """How its samples move."""
        return self.passages.copula(self.predict_as_modelled)


class CopulaVoice(Voice):
    """Such a model has no states that sound, so its phrasing is its mean for the same notes without consonants."""

    def __init__(self, model: MixtureTarget, score: Score, frames: Frames, inputs: Inputs) -> None:
        self.model, self.score, self.frames, self.inputs = model, score, frames, inputs
        self.target, self.predictive = model.modelled, model.fitted.predict(inputs, frames.note)
        if model.has_markings:
            self.predictive = self.predictive.transformed(self.target.written(score)[frames.note], 1)
        if model.fitted.model.trend_columns:  # Without a trend this is the paper's model, which stays as published.
            banded = self.predictive.transformed((1 - model.band) * self.predictive.mean, model.band)
            self.predictive, _ = finished(banded, self.target, score, frames)

    def phrasing(self) -> np.ndarray:
        return self._legato.predictive.mean

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        levels = self.model.copula.levels(count, self.frames.number[-1] + 1, rng)
        return self.predictive.inverse_cdf(levels[:, self.frames.number])

    def sounding_take(self, rng: np.random.Generator) -> np.ndarray:
        return self._legato.sample(1, rng)[0]

    @cached_property
    def _legato(self) -> CopulaVoice:
        if not LEGATO.keys() & self.inputs.names:
            return self
        return CopulaVoice(self.model, self.score, self.frames, _legato_inputs(self.inputs))


def _legato_inputs(inputs: Inputs) -> Inputs:
    """The inputs with no consonants and unknown vowels."""
    columns = tuple(name for name in LEGATO if name in inputs.names)
    return inputs.replaced(columns, np.array([LEGATO[name] for name in columns]))

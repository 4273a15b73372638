"""The model of one target for one singer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mgpvol.audio.frames import HOP, Frames
from mgpvol.backbone.files import PathLike
from mgpvol.mixture.inputs import Data, Inputs
from mgpvol.regression.fitted import FittedMixture
from mgpvol.regression.settings import choose_preset, columns_named_in, fit_with
from mgpvol.score.notes import Score
from mgpvol.singing.contexts import context_names, contexts
from mgpvol.singing.copula import Copula
from mgpvol.singing.curve import Curve
from mgpvol.singing.observations import Observations
from mgpvol.singing.passages import Passages
from mgpvol.singing.presets import PRESETS, Contexts, Material
from mgpvol.singing.targets.base import Target
from mgpvol.storage.schema import stored

# The contexts of singing without consonants, on an unknown vowel.
LEGATO = {"opening": 0, "closing": 0, "coda": 0, "vowel": np.nan, "vowel_before": np.nan, "vowel_after": np.nan}


@stored("target model", "target", "fitted", "band", "passages", "take", "time")
@dataclass(frozen=True, eq=False)
class TargetModel:
    """A mixture fitted to one target. Its training frame t lies in take number `take[t]`, at `time[t]` seconds."""

    target: Target
    fitted: FittedMixture = field(repr=False)
    band: float = field(repr=False)
    """The factor on the predictive spread."""
    passages: Passages = field(repr=False)
    take: np.ndarray = field(repr=False)
    time: np.ndarray = field(repr=False)

    @classmethod
    def learn(
        cls,
        takes: Sequence[Observations],
        target: Target,
        preset: str = "default",
        contexts: Contexts = 3,
        progress: bool = True,
        checkpoint: PathLike | None = None,
        **settings: Any,
    ) -> "TargetModel":
        """Fit the preset's model. `settings` are those of GPMixture, and override the preset's."""
        lengths = [len(take.values) for take in takes]
        material = Material(target, sum(lengths), _extra_spreads(takes), contexts, settings.get("experts") != "auto")
        chosen = choose_preset(preset, PRESETS)(material)
        columns = chosen.columns
        # A user's terms and gate may name any other context. The paper's kernels see every column, so it gets no more.
        if preset != "paper" and (named := columns_named_in(settings)):
            available = {name for take in takes for name in context_names(take.score)}
            columns += tuple(name for name in named if name in available and name not in columns)
        fitted = fit_with(_stacked(takes, columns), chosen.settings, settings, progress, checkpoint)
        take, time = np.repeat(np.arange(len(takes)), lengths), np.concatenate([t.frames.number for t in takes]) * HOP
        return cls(target, fitted, chosen.band, Passages.of(takes, target), take, time)

    def predict(self, score: Score) -> Curve:
        """The target's distribution over a performance of the score."""
        frames = Frames.of(score)
        return self._curve(score, frames, contexts(score, frames, self.fitted.model.columns))

    @cached_property
    def _copula(self) -> Copula:
        return self.passages.copula(self.predict)

    def _curve(self, score: Score, frames: Frames, inputs: Inputs) -> Curve:
        predictive = self.fitted.predict(inputs, frames.note)
        if self.fitted.model.trend_columns:  # Without a trend this is the paper's model, which stays as published.
            predictive = self.target.finish(predictive, score, frames, self.band)

        def legato() -> Curve:
            return self._curve(score, frames, legato_inputs(inputs)) if LEGATO.keys() & inputs.names else curve

        curve = Curve(score, self.target, frames, predictive, lambda: self._copula, legato)
        return curve


def legato_inputs(inputs: Inputs) -> Inputs:
    """The inputs with no consonants and unknown vowels."""
    columns = tuple(name for name in LEGATO if name in inputs.names)
    return inputs.replaced(columns, np.array([LEGATO[name] for name in columns]))


def _stacked(takes: Sequence[Observations], columns: tuple[str, ...]) -> Data:
    """All the takes' frames. Their groups are their notes, counted through all the takes."""
    firsts = np.cumsum([0] + [len(take.score) for take in takes[:-1]])
    notes = np.concatenate([first + take.frames.note for first, take in zip(firsts, takes, strict=True)])
    X = np.vstack([contexts(take.score, take.frames, columns).values for take in takes])
    return Data(Inputs(X, columns), np.concatenate([take.values for take in takes]), notes)


def _extra_spreads(takes: Sequence[Observations]) -> dict[str, float]:
    """The standard deviation of each extra column that varies."""
    spreads = {}
    for name in sorted({name for take in takes for name in take.score.extra}):
        values = np.concatenate([take.score.extra.get(name, []) for take in takes])
        known = values[np.isfinite(values)]
        if len(np.unique(known)) > 1:
            spreads[name] = float(known.std())
    return spreads

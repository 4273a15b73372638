"""A model of one singer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.files import PathLike
from mgpvol.inference.first_stage import TREND_SPREAD, TREND_VALUE
from mgpvol.inference.trace import to_arviz
from mgpvol.regression import GPMixture
from mgpvol.regression.fitted import Fitted
from mgpvol.regression.presets import choose_preset
from mgpvol.regression.storage import write_object
from mgpvol.regression.tracing import record_of
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName
from mgpvol.singing.context import Frames, contexts
from mgpvol.singing.curve import Curve, without_steps
from mgpvol.singing.motion import Motion
from mgpvol.singing.presets import PRESETS, Material
from mgpvol.singing.takes import Quantity, Take
from mgpvol.singing.volume import HOP

LEGATO = {"opening": 0, "closing": 0, "coda": 0, "vowel": np.nan, "vowel_before": np.nan, "vowel_after": np.nan}


@dataclass(frozen=True, eq=False)
class Singer:
    """`columns` names the mixture's inputs. Its training frame t lies in `takes[take[t]]`, at `time[t]` seconds."""

    fitted: Fitted = field(repr=False)
    preset: str
    quantity: Quantity
    columns: tuple[str, ...] = field(repr=False)
    motion: Motion = field(repr=False)
    takes: tuple[str, ...]
    take: np.ndarray = field(repr=False)
    time: np.ndarray = field(repr=False)

    @classmethod
    def learn(
        cls, takes: Sequence[Take], quantity: Quantity, preset: str = "default", contexts: int = 3, **settings: Any
    ) -> "Singer":
        """`settings` are those of GPMixture, and override the preset's."""
        lengths = [len(take.values) for take in takes]
        chosen = choose_preset(preset, PRESETS)(Material(sum(lengths), quantity, _extra_spreads(takes), contexts))
        X, y, notes = _stacked(takes, chosen.columns)
        fitted = GPMixture(preset=None, **chosen.settings | settings).fit(X, y, notes).fitted
        numbers, errors = [take.frames.number for take in takes], _standard_errors(fitted)
        motion = Motion.fit(numbers, np.split(errors, np.cumsum(lengths)[:-1]))
        names, take = tuple(take.name for take in takes), np.repeat(np.arange(len(takes)), lengths)
        return cls(fitted, preset, quantity, chosen.columns, motion, names, take, HOP * np.concatenate(numbers))

    def predict(self, score: PathLike | Score, part: PartName = None) -> Curve:
        """How this singer would perform a score. `part` picks one by name or number, where a file has several."""
        if not isinstance(score, Score):
            with naming(score):
                return self.predict(read_score(score, part))
        frames = Frames.of(score)
        X = contexts(score, frames, self.columns)
        with one_thread():
            predictive = self.fitted.predict(X, frames.note)
        scale = np.exp(self._joined(np.log(predictive.std), frames, None)) / predictive.std
        predictive = predictive.transformed(self._joined(predictive.mean, frames, score) - scale * predictive.mean, scale)

        def legato() -> np.ndarray:
            plain = np.column_stack([np.full(len(X), LEGATO[n]) if n in LEGATO else x for n, x in zip(self.columns, X.T)])
            with one_thread():
                return self._joined(self.fitted.mean(plain, frames.note), frames, score)

        return Curve(score, self.quantity, frames, predictive, self.motion, legato)

    def to_arviz(self) -> Any:
        """The trace, as InferenceData under ArviZ 0.x and a DataTree under 1.x."""
        record = record_of(self.fitted)
        record.groups["constant_data"] |= {"time": self.time, "take": np.array(self.takes)[self.take]}
        return to_arviz(replace(record, coordinates={"column": list(self.columns)}))

    def save(self, path: PathLike) -> None:
        """Write one file, which `mgpvol.load` opens."""
        write_object(path, self, self.fitted)

    def _joined(self, values: np.ndarray, frames: Frames, score: Score | None) -> np.ndarray:
        """Values made continuous where notes join. Given the score, cents are continuous as sung, not as written."""
        if self.fitted.model.settings.exact:  # The paper's predictions stay as published.
            return values
        written = 100 * score.pitch[frames.note] if score is not None and self.quantity == "cents" else 0
        return without_steps(values + written, frames) - written


def _stacked(takes: Sequence[Take], columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, y and the note of each frame, counted through all the takes."""
    firsts = np.cumsum([0] + [len(take.score) for take in takes[:-1]])
    notes = np.concatenate([first + take.frames.note for first, take in zip(firsts, takes, strict=True)])
    X = np.vstack([contexts(take.score, take.frames, columns) for take in takes])
    return X, np.concatenate([take.values for take in takes]), notes


def _extra_spreads(takes: Sequence[Take]) -> dict[str, float]:
    """The standard deviation of each extra column that varies."""
    spreads = {}
    for name in sorted({name for take in takes for name in take.score.extra}):
        values = np.concatenate([take.score.extra.get(name, []) for take in takes])
        if len(np.unique(known := values[np.isfinite(values)])) > 1:
            spreads[name] = float(known.std())
    return spreads


def _standard_errors(fitted: Fitted) -> np.ndarray:
    """y less the first-stage trend, over the typical size of such errors there."""
    if fitted.first_stage is None:
        return fitted.y
    errors = fitted.y - fitted.X[:, TREND_VALUE]
    size = np.sqrt(np.abs(errors))  # The first stage predicts this, standardised.
    return errors / np.maximum(size.mean() + size.std() * fitted.X[:, TREND_SPREAD], 0.3 * size.mean() + 1e-9) ** 2

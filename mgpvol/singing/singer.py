"""A model of one singer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mgpvol.audio.frames import HOP, Frames
from mgpvol.backbone.compiled import one_thread
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.inference.trace import to_arviz
from mgpvol.regression import GPMixture
from mgpvol.regression.fitted import Fitted
from mgpvol.regression.presets import choose_preset
from mgpvol.regression.storage import write_object
from mgpvol.regression.tracing import record_of
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName
from mgpvol.singing.context import contexts
from mgpvol.singing.curve import Curve
from mgpvol.singing.finishing import finished
from mgpvol.singing.motion import Motion
from mgpvol.singing.presets import PRESETS, Contexts, Material
from mgpvol.singing.rehearsal import Rehearsal
from mgpvol.singing.takes import Quantity, Take

LEGATO = {"opening": 0, "closing": 0, "coda": 0, "vowel": np.nan, "vowel_before": np.nan, "vowel_after": np.nan}


@dataclass(frozen=True, eq=False)
class Singer:
    """`columns` names the mixture's inputs. Its training frame t lies in `takes[take[t]]`, at `time[t]` seconds."""

    fitted: Fitted = field(repr=False)
    preset: str
    quantity: Quantity
    columns: tuple[str, ...] = field(repr=False)
    band: float = field(repr=False)
    rehearsal: Rehearsal = field(repr=False)
    takes: tuple[str, ...]
    take: np.ndarray = field(repr=False)
    time: np.ndarray = field(repr=False)
    sources: tuple[Path, ...] = field(default=(), repr=False)  # The files learned from, which saving must not replace.

    @classmethod
    def learn(
        cls, takes: Sequence[Take], quantity: Quantity, preset: str = "default", contexts: Contexts = 3, **settings: Any
    ) -> "Singer":
        """`settings` are those of GPMixture, and override the preset's."""
        lengths = [len(take.values) for take in takes]
        material = Material(sum(lengths), quantity, _extra_spreads(takes), contexts, settings.get("experts") != "auto")
        chosen = choose_preset(preset, PRESETS)(material)
        X, y, notes = _stacked(takes, chosen.columns)
        fitted = GPMixture(preset=None, **chosen.settings | settings).fit(X, y, notes).fitted
        time = HOP * np.concatenate([take.frames.number for take in takes])
        names, take = tuple(take.name for take in takes), np.repeat(np.arange(len(takes)), lengths)
        return cls(
            fitted, preset, quantity, chosen.columns, chosen.band, Rehearsal.of(takes, quantity), names, take, time
        )

    def predict(self, score: PathLike | Score, part: PartName = None, **reading: Any) -> Curve:
        """How this singer would perform a score. `part` picks one by name or number, where a file has several."""
        if not isinstance(score, Score):
            with naming(score):
                return replace(self.predict(read_score(score, part, **reading)), source=Path(score).resolve())
        frames = Frames.of(score)
        return self._curve(score, frames, contexts(score, frames, self.columns))

    def phrasing_db(self, score: Score) -> np.ndarray:
        """The phrasing of the volume in dB, every 10 ms, and NaN in rests."""
        if self.quantity == "cents":
            raise InputError("this singer is a model of pitch; fit one of volume to apply it to a recording")
        phrasing = self.predict(score).phrasing
        return 20 * np.log10(np.maximum(phrasing, 0.1)) if self.quantity == "linear" else phrasing

    def legato_inputs(self, X: np.ndarray) -> np.ndarray:
        """X with no consonants and unknown vowels."""
        replaced = np.array([name in LEGATO for name in self.columns])
        return np.where(replaced, [LEGATO.get(name, 0) for name in self.columns], X)

    def to_arviz(self) -> Any:
        """The trace, as InferenceData under ArviZ 0.x and a DataTree under 1.x."""
        record = record_of(self.fitted)
        record.groups["constant_data"] |= {"time": self.time, "take": np.array(self.takes)[self.take]}
        return to_arviz(replace(record, coordinates={"column": list(self.columns)}))

    def save(self, path: PathLike) -> None:
        """Write one file, which `mgpvol.load` opens."""
        check_writable(path, inputs=self.sources)
        write_object(path, replace(self, sources=()), self.fitted)

    @cached_property
    def _motion(self) -> Motion:
        return self.rehearsal.motion(self.predict)

    def _curve(self, score: Score, frames: Frames, X: np.ndarray) -> Curve:
        with one_thread():
            predictive = self.fitted.predict(X, frames.note)
        if self.fitted.first_stage:  # Without a trend this is the paper's model, which stays as published.
            predictive = finished(predictive, score, frames, self.quantity, self.band)

        def legato() -> Curve:
            return self._curve(score, frames, self.legato_inputs(X)) if LEGATO.keys() & self.columns else curve

        curve = Curve(score, self.quantity, frames, predictive, lambda: self._motion, legato)
        return curve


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

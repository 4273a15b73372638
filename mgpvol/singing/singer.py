"""A singer: a model of each of their targets. Methods import what needs torch, as performing does without it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mgpvol.alignment.takes import Take
from mgpvol.backbone.decibels import amplitude
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName
from mgpvol.singing.curve import Curve
from mgpvol.singing.habits.summary import Habits
from mgpvol.singing.performance import Performance
from mgpvol.singing.strengths import Strengths
from mgpvol.singing.target_model import TargetModel
from mgpvol.singing.targets.base import Target
from mgpvol.singing.vibrato_habit import tremolo_in
from mgpvol.storage.schema import stored

if TYPE_CHECKING:
    from mgpvol.regression.effects import Effects
    from mgpvol.regression.fitted import FittedMixture


@stored("singer", "models", "preset", "takes", "habits", "tremolo")
@dataclass(frozen=True, eq=False, repr=False)
class Singer:
    """What `mgpvol.fit` learns from the `takes` of one singer. Wherever no target is named, the first is meant."""

    models: tuple[TargetModel, ...]
    preset: str
    takes: tuple[str, ...]
    sources: tuple[Path, ...] = field(default=(), repr=False)
    """The files that were learned from, which saving must not replace. They are not saved."""
    habits: Habits | None = None
    """A few numbers from each song, by which singers are compared."""
    tremolo: float = 0.0
    """The dB by which their volume moves with each cent of their vibrato."""

    @classmethod
    def learn(
        cls,
        takes: Sequence[Take],
        targets: Sequence[Target],
        preset: str = "default",
        checkpoint: PathLike | None = None,
        **options: Any,
    ) -> Singer:
        """Fit each target to takes that were read with its measure. `options` are those of `learn_target`."""
        from mgpvol.singing.learning import learn_target

        observed = [[target.observe(take) for take in takes] for target in targets]  # Any mistake shows before a fit.
        models = []
        for number, (target, observations) in enumerate(zip(targets, observed, strict=True)):
            own_checkpoint = None if checkpoint is None else f"{checkpoint}.{number}"
            models.append(learn_target(observations, target, preset, checkpoint=own_checkpoint, **options))
        by_name = {target.name: observations for target, observations in zip(targets, observed, strict=True)}
        tremolo = tremolo_in(by_name["pitch"], [take.level for take in takes]) if "pitch" in by_name else 0.0
        return cls(tuple(models), preset, tuple(take.name for take in takes), tremolo=tremolo)

    def __repr__(self) -> str:
        return f"<Singer: {self.summary}, with the {self.preset} preset>"

    @property
    def summary(self) -> str:
        """What was learned, and from how much."""
        takes = {0: "as a copy for sharing", 1: "from 1 take"}.get(len(self.takes), f"from {len(self.takes)} takes")
        return f"{' and '.join(target.name for target in self.targets)}, {takes}"

    @property
    def targets(self) -> tuple[Target, ...]:
        """What has been learned."""
        return tuple(model.target for model in self.models)

    @property
    def fitted(self) -> FittedMixture:
        """The first target's Pyro model, data and posterior."""
        return self.model().training.fitted

    def model(self, target: str | None = None) -> TargetModel:
        """The model of one target, given by name."""
        for model in self.models:
            if target in (None, model.target.name):
                return model
        learned = " and ".join(one.name for one in self.targets)
        raise InputError(f"this singer is a model of {learned}, not of {target}; fit it with that target")

    def predict(
        self, score: PathLike | Score, part: PartName = None, *, target: str | None = None, **reading: Any
    ) -> Curve:
        """How this singer would perform a score. `part` and `reading` are as for `read_score`, if it is a file."""
        model = self.model(target)
        if isinstance(score, Score):
            return model.predict(score)
        with naming(score):
            curve = model.predict(read_score(score, part, **reading))
        return replace(curve, source=Path(score).resolve())

    def perform(
        self,
        score: PathLike | Score,
        seed: int | None = None,
        part: PartName = None,
        *,
        strengths: Strengths | None = None,
        **reading: Any,
    ) -> Performance:
        """One whole performance, of every target together: the singer at their best or, with a `seed`, one take."""
        source, strengths = None, strengths or Strengths()
        if not isinstance(score, Score):
            source, score = score, read_score(score, part, **reading)
        with naming(source) if source else nullcontext():
            # One at a time, as a long score's predictions are large.
            each = [model.predict(score).perform(seed, strengths) for model in self.models]
        curves = {target: values for one in each for target, values in one.curves.items()}
        vibrato = next((one.vibrato for one in each if one.vibrato is not None), None)
        if vibrato is not None and (volume := next((one for one in curves if one.name == "volume"), None)):
            gain = strengths.dynamics * self.tremolo * vibrato
            curves[volume] = curves[volume] + gain if volume.flat == 0 else curves[volume] * amplitude(gain)
        return Performance(score, curves, Path(source).resolve() if source else None, vibrato)

    def phrasing_db(self, score: Score) -> np.ndarray:
        """The phrasing of the volume in dB, every 10 ms, and NaN in rests."""
        curve = self.predict(score, target="volume")
        return curve.target.gain_db(curve.phrasing)

    def effects(self, target: str | None = None) -> Effects:
        """What each term of the trend adds to one target, in the unit in which it was learned, with 90% intervals."""
        from mgpvol.regression.effects import effects_of

        model = self.model(target)
        return effects_of(model.training.fitted, model.modelled.unit)

    def to_arviz(self, target: str | None = None, checks: bool = True) -> Any:
        """One target's trace, as an xarray DataTree for ArviZ.

        Without `checks` it leaves out the log likelihood, the replicates and the prior, which take most of the time.
        """
        from mgpvol.diagnostics.trace import to_arviz
        from mgpvol.regression.tracing import trace_of

        training = self.model(target).training
        trace = trace_of(training.fitted, checks)
        trace.groups["constant_data"] |= {"time": training.time, "take": np.array(self.takes)[training.take]}
        return to_arviz(trace)

    def for_sharing(self) -> Singer:
        """A small copy that performs just the same, and holds no trace, contours, notes, lyrics or names."""
        habits = self.habits and self.habits.without_contours()
        return replace(self, models=tuple(model.for_sharing() for model in self.models), takes=(), habits=habits)

    def save(self, path: PathLike) -> None:
        """Write one file, which `mgpvol.load` opens."""
        from mgpvol.storage.saving import save_object

        check_writable(path, inputs=self.sources)
        save_object(path, self)

"""A singer: a model of each of their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mgpvol.alignment.takes import Take
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.diagnostics.trace import to_arviz
from mgpvol.regression.fitted import FittedMixture
from mgpvol.regression.tracing import trace_of
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName
from mgpvol.singing.curve import Curve
from mgpvol.singing.habits.summary import Habits
from mgpvol.singing.performance import Performance, Strengths
from mgpvol.singing.target_model import TargetModel
from mgpvol.singing.targets.base import Target
from mgpvol.storage.files import save_object
from mgpvol.storage.schema import stored


@stored("singer", "models", "preset", "takes", "habits")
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

    @classmethod
    def learn(
        cls,
        takes: Sequence[Take],
        targets: Sequence[Target],
        preset: str = "default",
        checkpoint: PathLike | None = None,
        **options: Any,
    ) -> "Singer":
        """Fit each target to takes that were read with its measure. `options` are those of `TargetModel.learn`."""
        observed = [[target.observe(take) for take in takes] for target in targets]  # Any mistake shows before a fit.
        models = []
        for number, (target, observations) in enumerate(zip(targets, observed, strict=True)):
            own_checkpoint = None if checkpoint is None else f"{checkpoint}.{number}"
            models.append(TargetModel.learn(observations, target, preset, checkpoint=own_checkpoint, **options))
        return cls(tuple(models), preset, tuple(take.name for take in takes))

    def __repr__(self) -> str:
        targets = " and ".join(target.name for target in self.targets)
        takes = "1 take" if len(self.takes) == 1 else f"{len(self.takes)} takes"
        return f"<Singer: {targets}, from {takes}, with the {self.preset} preset>"

    @property
    def targets(self) -> tuple[Target, ...]:
        """What has been learned."""
        return tuple(model.target for model in self.models)

    @property
    def fitted(self) -> FittedMixture:
        """The first target's Pyro model, data and posterior."""
        return self.model().fitted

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
        each = [
            self.predict(score, part, target=target.name, **reading).perform(seed, strengths) for target in self.targets
        ]
        return replace(each[0], curves={target: values for one in each for target, values in one.curves.items()})

    def phrasing_db(self, score: Score) -> np.ndarray:
        """The phrasing of the volume in dB, every 10 ms, and NaN in rests."""
        curve = self.predict(score, target="volume")
        return curve.target.gain_db(curve.phrasing)

    def to_arviz(self, target: str | None = None, checks: bool = True) -> Any:
        """One target's trace, as InferenceData under ArviZ 0.x and a DataTree under 1.x.

        Without `checks` it leaves out the log likelihood and the replicates, which take most of the time.
        """
        model = self.model(target)
        trace = trace_of(model.fitted, checks)
        trace.groups["constant_data"] |= {"time": model.time, "take": np.array(self.takes)[model.take]}
        return to_arviz(trace)

    def save(self, path: PathLike) -> None:
        """Write one file, which `mgpvol.load` opens."""
        check_writable(path, inputs=self.sources)
        save_object(path, self)

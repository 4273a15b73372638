"""Scoring a model on held-out singing."""

from typing import Any

from mgpvol.analysis.evaluation import Evaluation, Split, evaluate_takes
from mgpvol.api.plan import Plan
from mgpvol.backbone.files import PathLike
from mgpvol.score.formats import naming


def evaluate(
    folder: PathLike, preset: str = "default", *, split: Split = "songs", folds: int = 5, **options: Any
) -> Evaluation | dict[str, Evaluation]:
    """Cross-validate by song or, with `split="paper"`, train on the first 60% of each song's notes.

    The `options` are those of `fit`. The `target` is volume unless another is named. Several give a dictionary of
    evaluations by name, from one reading of the audio.
    """
    plan = Plan.of(preset, target=options.pop("target", "volume"), **options)
    takes = plan.read(folder)
    observed = {target: [target.observe(take) for take in takes] for target in plan.targets}
    with naming(folder):
        found = {
            target.name: evaluate_takes(own, target, split, folds, plan.progress, **plan.learning)
            for target, own in observed.items()
        }
    return found if len(found) > 1 else found[plan.targets[0].name]

"""Scoring a model on held-out singing."""

from typing import Any

from mgpvol.analysis.evaluation import Evaluation, Split, evaluate_takes
from mgpvol.api.plan import Plan
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.score.formats import naming


def evaluate(
    folder: PathLike, preset: str = "default", *, split: Split = "songs", folds: int = 5, **options: Any
) -> Evaluation:
    """Cross-validate by song or, with `split="paper"`, train on the first 60% of each song's notes.

    The `options` are those of `fit`, with one target, which is volume unless another is named.
    """
    plan = Plan.of(preset, target=options.pop("target", "volume"), **options)
    target, *others = plan.targets
    if others:
        raise InputError(f"one target is scored at a time; evaluate {target.name} and {others[0].name} in turn")
    takes = [target.observe(take) for take in plan.read(folder)]
    with naming(folder):
        return evaluate_takes(takes, target, split, folds, plan.progress, **plan.learning)

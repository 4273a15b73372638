"""Scoring a model on held-out singing, and comparing singers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mgpvol.analysis.comparison import Comparison, shared_target
from mgpvol.analysis.evaluation import Evaluation, Split, evaluate_takes
from mgpvol.api.models import load_singer
from mgpvol.api.plan import Plan
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.score.formats import naming
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.base import Target


def evaluate(
    folder: PathLike, preset: str = "default", *, split: Split = "songs", folds: int = 5, **options: Any
) -> Evaluation:
    """Cross-validate by song or, with `split="paper"`, train on the first 60% of each song's notes.

    The `options` are those of `fit`, with one target.
    """
    plan = Plan.of(preset, **options)
    target, *others = plan.targets
    if others:
        raise InputError(f"one target is scored at a time; evaluate {target.name} and {others[0].name} in turn")
    takes = [target.observe(take) for take in plan.read(folder)]
    with naming(folder):
        return evaluate_takes(takes, target, split, folds, plan.progress, **plan.learning)


def compare(
    singers: Mapping[str, Singer] | Sequence[PathLike],
    takes: PathLike | None = None,
    *,
    target: str | Target | None = None,
    **reading: Any,
) -> Comparison:
    """Profile singers, given by name or as model files, and find who best explains `takes`: a recording or a folder.

    `target` is by default the first singer's first. `reading` holds options for the takes, as for `fit`.
    """
    if not isinstance(singers, Mapping):
        stems_differ = len({Path(path).stem for path in singers}) == len(singers)
        singers = {Path(path).stem if stems_differ else str(path): load_singer(path) for path in singers}
    shared = shared_target(singers, target.name if isinstance(target, Target) else target)
    measured = target if isinstance(target, Target) else shared  # A saved target of a user's own cannot measure.
    heard = [] if takes is None else Plan.of(target=measured, **reading).read(takes)
    models = {name: singer.model(shared.name) for name, singer in singers.items()}
    return Comparison.of(models, [measured.observe(take) for take in heard])

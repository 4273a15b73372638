"""The PJS corpus as the volume benchmarks use it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mgpvol.analysis.evaluation import Scores, held_out_predictions
from mgpvol.api.plan import Plan
from mgpvol.singing.observations import Observations
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.volume import Volume

logging.getLogger("mgpvol").setLevel(logging.ERROR)
VOLUME = Volume()


def read(data: Path, part: str, target: Target = VOLUME) -> list[Observations]:
    return [target.observe(take) for take in Plan.of(target=target, progress=False).read(data / "pjs" / part)]


def training_sets(takes: Sequence[Observations], songs: int | None) -> list[Sequence[Observations]]:
    """All the songs, or three sets of a few that have none in common."""
    return [takes[k::3][:songs] for k in range(3)] if songs else [takes]


def figures(scores: Sequence[Scores]) -> str:
    """Mean RMSE, CRPS and coverage."""
    rmse, crps, coverage = np.mean([(one.rmse, one.crps, one.coverage) for one in scores], axis=0)
    return f"RMSE {rmse:.2f}  CRPS {crps:.3f}  90% band {coverage:.1%}"


def held_out(
    training: Sequence[Observations], test: Sequence[Observations], target: Target = VOLUME, **options: Any
) -> Scores:
    predictions = [prediction for prediction, _ in held_out_predictions(training, test, target, **options)]
    return Scores.of(predictions, [take.values for take in test])

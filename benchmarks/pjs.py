"""The PJS corpus as the volume benchmarks use it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import spice
from mgpvol.analysis.evaluation import Scores, held_out_predictions
from mgpvol.singing.takes import Quantity, Take, read_takes

logging.getLogger("mgpvol").setLevel(logging.ERROR)


def read(data: Path, part: str, quantity: Quantity = "db") -> list[Take]:
    return read_takes(data / "pjs" / part, spice.estimate, quantity, progress=False)


def training_sets(takes: Sequence[Take], songs: int | None) -> list[Sequence[Take]]:
    """All the songs, or three sets of a few that have none in common."""
    return [takes[k::3][:songs] for k in range(3)] if songs else [takes]


def figures(scores: Sequence[Scores]) -> str:
    """Mean RMSE, CRPS and coverage."""
    rmse, crps, coverage = np.mean([(one.rmse, one.crps, one.coverage) for one in scores], axis=0)
    return f"RMSE {rmse:.2f}  CRPS {crps:.3f}  90% band {coverage:.1%}"


def held_out(training: Sequence[Take], test: Sequence[Take], quantity: Quantity = "db", **options: Any) -> Scores:
    return Scores.of(held_out_predictions(training, test, quantity, **options), [take.values for take in test])

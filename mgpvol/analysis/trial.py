"""A quick trial of the default model on one singer: one small fit, judged on singing that it did not hear."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgpvol.alignment.takes import Take
from mgpvol.analysis.evaluation import Scores, constant_prediction, split_takes
from mgpvol.audio.frames import HOP
from mgpvol.diagnostics.convergence import Diagnosis, diagnose
from mgpvol.singing.learning import learn_target
from mgpvol.singing.observations import Observations
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.base import Target

MOST_FRAMES, MOST_TAKES = 6000, 12  # On each side of the split. A minute is enough to learn from, and takes seconds.
HELD_OUT = 3  # Every third song.


@dataclass(frozen=True)
class Trial:
    """The scores of the `model` of a target and of its `baseline`, and the state of its `chains`."""

    target: Target
    model: Scores
    baseline: Scores
    chains: Diagnosis
    training_seconds: float
    held_out_seconds: float
    by_song: bool
    """Whether whole songs were held out, and not the end of the only one."""

    @classmethod
    def of(cls, takes: Sequence[Take], target: Target) -> Trial:
        """`evaluate` would refit for each fold, and on all the singing, which is minutes for a folder of singers."""
        songs = list(dict.fromkeys(take.song for take in takes))
        if len(songs) > 1:
            unheard = songs[1::HELD_OUT]
            training = [target.observe(take) for take in takes if take.song not in unheard]
            held_out = [target.observe(take) for take in takes if take.song in unheard]
        else:
            ((training, held_out),) = split_takes([target.observe(take) for take in takes], "paper")
        training, held_out = _excerpts(training), _excerpts(held_out)
        model = learn_target(training, target, progress=False)
        singer = Singer((model,), "default", tuple(take.name for take in training))
        truths = [take.values for take in held_out]
        return cls(
            target,
            Scores.of([singer.predict(take.score).at(take.frames.number) for take in held_out], truths),
            Scores.of([constant_prediction(training, take, target) for take in held_out], truths),
            diagnose(singer),
            training_seconds=HOP * _frames_in(training),
            held_out_seconds=HOP * _frames_in(held_out),
            by_song=len(songs) > 1,
        )


def _excerpts(takes: Sequence[Observations]) -> list[Observations]:
    """The openings of takes from all through the list, with MOST_FRAMES between them."""
    chosen = takes[:: int(np.ceil(len(takes) / MOST_TAKES))]
    share = MOST_FRAMES / _frames_in(chosen)
    return [take.only(np.arange(len(take.values)) < share * len(take.values)) for take in chosen]


def _frames_in(takes: Sequence[Observations]) -> int:
    return sum(len(take.values) for take in takes)

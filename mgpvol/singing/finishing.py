"""The one step between a model's prediction and the user's."""

from mgpvol.audio.frames import Frames
from mgpvol.mixture.predictive import Predictive
from mgpvol.score.notes import Score
from mgpvol.singing.joins import joined
from mgpvol.singing.targets.base import Target


def finished(predictive: Predictive, target: Target, score: Score, frames: Frames) -> tuple[Predictive, float]:
    """The prediction with what is true of any performance, but unknown to a model of single notes.

    It is continuous where notes join, and shifted to fit the target's definition. That shift is returned too.
    """
    continuous = joined(predictive, frames, target.origin(score)[frames.note])
    shift = target.centring(continuous)
    return continuous.transformed(shift, 1), shift

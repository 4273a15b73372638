"""Habits from a model's training frames, for a singer that was saved without any."""

import numpy as np

from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.sung_notes import SungNotes
from mgpvol.score.notes import Score
from mgpvol.singing.habits.evidence import Evidence, target_evidence, volume_evidence
from mgpvol.singing.habits.summary import Habits, figures_by_song
from mgpvol.singing.target_model import TargetModel

REMARK = (
    "This file holds only the frames inside its notes, which give fewer figures, and each take counts as a song. "
    "Fit it again for the rest."
)
NEED_RESTS = ("attack", "release")


def habits_in(model: TargetModel) -> Habits:
    """Those of the model's target that the frames inside notes can show."""
    data, target = model.training.fitted.posterior.data, model.target
    units = {} if target.name == "volume" else {target.name: target.unit}
    takes = [model.training.take == number for number in np.unique(model.training.take)]
    if "pitch" not in data.inputs.names or data.groups is None:
        return Habits(len(takes), {}, units)
    values, written = model.training.fitted.in_units(data.y), data.inputs.select(["pitch"])[:, 0]
    frames = Frames(np.rint(model.training.time / HOP).astype(int), data.groups)
    songs = [[_evidence(model, frames.only(own), values[own], written[own])] for own in takes]
    return Habits(len(takes), figures_by_song(songs), units)


def _evidence(model: TargetModel, frames: Frames, values: np.ndarray, written: np.ndarray) -> Evidence:
    """From one take's frames, with the value and the written pitch on each."""
    _, starts, note, counts = np.unique(frames.note, return_index=True, return_inverse=True, return_counts=True)
    first, stop = frames.number[starts], frames.number[starts + counts - 1] + 1
    notes = SungNotes(
        Score(first * HOP, (stop - first) * HOP, written[starts]), first, stop, Frames(frames.number, note)
    )
    contour = np.full(stop[-1] + 1, np.nan)
    contour[frames.number] = values
    if model.target.name != "volume":
        return target_evidence(model.target, notes, contour, notes.score.pitch)
    evidence = volume_evidence(notes, model.target.gain_db(contour), notes.score.pitch)
    return {name: rows for name, rows in evidence.items() if name not in NEED_RESTS}

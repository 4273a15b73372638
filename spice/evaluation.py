"""A model's accuracy on labelled recordings, by mir_eval's melody measures."""

import warnings
from dataclasses import dataclass

import numpy as np
from mir_eval import melody

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from spice.labels import labelled_recordings
from spice.model import ModelLike, as_model
from spice.tracking import joined, read_at


@dataclass(frozen=True)
class Scores:
    """Percentages over the frames of all recordings. A pitch within 50 cents is right."""

    rpa: float  # Raw pitch accuracy: of the voiced frames, whatever voicing was decided.
    rca: float  # Raw chroma accuracy: the same, forgiving octaves.
    overall: float  # Of all frames: voicing right and, where voiced, pitch too.
    voicing_recall: float
    voicing_false_alarm: float
    recordings: int
    frames: int


def evaluate(folder: PathLike, model: ModelLike = None, progress: bool = False) -> Scores:
    """Score a model at the labelled times of every recording in the folder that has labels."""
    model, files = as_model(model), labelled_recordings(folder)
    truth = np.concatenate([file.pitch for file in files])
    if np.isnan(truth).all():
        raise InputError(f"{folder}: every label is unvoiced; add rows with a frequency in Hz")
    readings = []
    with progress_bar("Evaluating", len(files), progress) as advance:
        for file in files:
            readings.append(read_at(model.encoder, file.recording, file.times))
            advance(1)
    heard = joined(readings)
    pitch, voiced, sung = model.pitch(heard.height), heard.voiced.astype(float), 1.0 - np.isnan(truth)
    columns = sung, 100 * np.nan_to_num(truth), voiced, 100 * pitch
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # About a track with nothing voiced.
        measures = [melody.raw_pitch_accuracy, melody.raw_chroma_accuracy, melody.overall_accuracy]
        shares = [*(measure(*columns) for measure in measures), *melody.voicing_measures(sung, voiced)]
    rpa, rca, overall, recall, false_alarm = (round(100 * float(share), 2) for share in shares)
    return Scores(rpa, rca, overall, recall, false_alarm, len(files), len(truth))

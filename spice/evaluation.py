"""A model's accuracy on labelled recordings, by mir_eval's melody measures."""

import warnings
from dataclasses import dataclass

import numpy as np
from mir_eval import melody

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from spice.encoder import Reading
from spice.labels import labelled_recordings
from spice.model import ModelLike, as_model
from spice.tracking import read_at


@dataclass(frozen=True)
class Scores:
    """Percentages over all the labelled `frames` of so many `recordings`. A pitch within 50 cents is right.

    `rpa`, raw pitch accuracy, is of the voiced labels, whatever voicing was decided. `rca`, raw chroma accuracy, also
    forgives octaves. `overall` is of all labels: voicing right and, where voiced, pitch too. `voicing_recall` and
    `voicing_false_alarm` are the voiced and the unvoiced labels that are called voiced.
    """

    rpa: float
    rca: float
    overall: float
    voicing_recall: float
    voicing_false_alarm: float
    recordings: int
    frames: int


def evaluate(
    folder: PathLike,
    model: ModelLike = None,
    progress: bool = False,
    *,
    unit: str | None = None,
    channel: int | None = None,
) -> Scores:
    """Score a model at the labelled times of every recording in the folder and its sub-folders that has labels.

    `unit`, "hz" or "midi", is that of tables that do not state their own. `model` and `channel` are as in `estimate`.
    `progress` shows a bar.
    """
    model, files = as_model(model), labelled_recordings(folder, unit, channel)
    truth = np.concatenate([file.pitch for file in files])
    if np.isnan(truth).all():
        raise InputError(f"{folder}: every label is unvoiced; add rows with a frequency in Hz")
    readings = []
    with progress_bar("Evaluating", len(files), progress) as advance:
        for file in files:
            if len(file.times):  # The PitchTier of a silent recording has no points.
                readings.append(read_at(model.encoder, [(file.recording, file.times)], channel))
            advance(1)
    heard = Reading.join(readings)

    true_voicing, true_cents = 1.0 - np.isnan(truth), 100 * np.nan_to_num(truth)
    voicing, cents = heard.voiced.astype(float), 100 * model.pitch(heard.height)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # About a track with nothing voiced.
        measures = [melody.raw_pitch_accuracy, melody.raw_chroma_accuracy, melody.overall_accuracy]
        shares = [measure(true_voicing, true_cents, voicing, cents) for measure in measures]
        shares += melody.voicing_measures(true_voicing, voicing)
    rpa, rca, overall, recall, false_alarm = (round(100 * float(share), 2) for share in shares)
    return Scores(rpa, rca, overall, recall, false_alarm, len(files), len(truth))

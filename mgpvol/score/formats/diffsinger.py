"""The transcriptions.csv of a DiffSinger data set: one row of notes for each recording."""

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.tables import read_table
from mgpvol.score.notes import Score


def read_transcriptions(
    path: PathLike, *, encoding: str | None = None, language: str | None = None
) -> dict[str, Score]:
    """The score of each recording, by its name without a suffix."""
    from librosa import note_to_midi

    table = read_table(path, ["name", "note_seq", "note_dur"], encoding=encoding)
    scores = {}
    for name, notes, lengths in zip(*map(table.text, ["name", "note_seq", "note_dur"]), strict=True):
        names, duration = np.array(notes.split()), np.array(lengths.split(), float)
        if len(names) != len(duration):
            raise InputError(f"{path}: {name} has {len(names)} notes and {len(duration)} lengths; correct it")
        sung, onset = names != "rest", duration.cumsum() - duration
        pitch = note_to_midi(names[sung].tolist(), round_midi=False)
        scores[name] = Score(onset[sung], duration[sung], pitch, language=language)
    return scores

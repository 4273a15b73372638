"""The note table: what each note of each take did."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mgpvol.alignment.takes import Take
from mgpvol.audio.note_pitch import pitch_measures, vibrato_measures
from mgpvol.audio.note_volume import note_levels, volume_measures
from mgpvol.audio.sung_notes import SungNotes

MEASURED = ("volume", "pitch", "loudness", "brightness")  # The targets with which takes have to be read.


def note_table(singers: Mapping[str, Sequence[Take]]) -> pd.DataFrame:
    """One row for each note that was sung. docs/research.md defines the columns."""
    tables = [_take_table(singer, take) for singer, takes in singers.items() for take in takes]
    return pd.concat(tables, ignore_index=True)


def _take_table(singer: str, take: Take) -> pd.DataFrame:
    score, pitch, is_scored = take.score, take.contours["pitch"], take.timing != "transcribed"
    notes = SungNotes.of(score, pitch)
    of_pitch = pitch_measures(notes, pitch)
    sung, lead = of_pitch.pop("sung_pitch"), of_pitch.pop("lead")
    columns = {
        "singer": singer,
        "song": take.song,
        "take": take.name,
        "timing": take.timing,
        "onset": score.onset,
        "duration": score.duration,
        "lyric": score.lyric,
        "after_rest": notes.after_rest,
        "before_rest": notes.before_rest,
        "written_pitch": score.pitch if is_scored else np.nan,
        "sung_pitch": sung,
        "intonation": 100 * (sung - (score.pitch if is_scored else np.rint(sung))),
        "lead": lead if is_scored else np.nan,
        **volume_measures(notes, take.level),
        **of_pitch,
        **vibrato_measures(notes, pitch),
        "loudness": note_levels(notes, take.contours["loudness"]),
        "brightness": notes.median(take.contours["brightness"]),
    }
    return pd.DataFrame(columns).iloc[np.unique(take.frames.note)]

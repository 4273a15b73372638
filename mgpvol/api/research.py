"""Measuring every note of a folder of singers."""

import logging
from typing import Any

import pandas as pd

import spice
from mgpvol.alignment.corpus import Corpus, kept_warnings
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.takes import read_singers
from mgpvol.alignment.wording import count, listed
from mgpvol.analysis.notes import MEASURED, note_table
from mgpvol.backbone.files import PathLike
from mgpvol.singing.targets.choice import chosen_targets

log = logging.getLogger(__name__)


def analyse(folder: PathLike, pattern: str | None = None, *, progress: bool = True, **reading: Any) -> pd.DataFrame:
    """One row for each note in a folder of recordings, with or without scores.

        notes = mgpvol.analyse("singers/")
        notes.groupby("singer").vibrato_rate.median()

    Each sub-folder is a singer, unless a `pattern` such as "{singer}_{song}_*" finds them in the paths. `reading` holds
    the fields of `Reading`, as for `fit`.
    """
    return note_table(read_corpus(folder, pattern, progress, **reading).singers)


def read_corpus(folder: PathLike, pattern: str | None = None, progress: bool = True, **reading: Any) -> Corpus:
    """Each singer's takes with all that the note table measures. How they were grouped is logged."""
    measures = {target.name: target.measure for target in chosen_targets(MEASURED)}
    with kept_warnings() as warnings:
        singers = read_singers(folder, spice.estimate, measures, Reading.of(reading), pattern, progress)
    found = [f"{name} ({count(len({take.song for take in takes}), 'song')})" for name, takes in singers.items()]
    advice = "" if pattern else " --pattern groups them otherwise."
    log.info("Found %s: %s.%s", count(len(singers), "singer"), listed(found), advice)
    return Corpus(singers, warnings)

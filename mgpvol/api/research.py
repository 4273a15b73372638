"""Measuring every note of a folder of singers."""

import logging
import os
from pathlib import Path
from typing import Any

import pandas as pd

import spice
from mgpvol.alignment.corpus import Corpus, kept_warnings
from mgpvol.alignment.folders import take_files
from mgpvol.alignment.names import readable
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.takes import read_singers
from mgpvol.alignment.wording import count, listed
from mgpvol.analysis.notes import MEASURED, note_table
from mgpvol.analysis.trial import Trial
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write, check_writable
from mgpvol.backbone.progress import progress_bar
from mgpvol.regression.fitted import named_in_warnings
from mgpvol.singing.targets.choice import chosen_targets

log = logging.getLogger(__name__)

REPORT_SUFFIXES = (".html", ".htm")
MODELLED = ("volume", "pitch")


def analyse(
    folder: PathLike,
    pattern: str | None = None,
    *,
    report: PathLike | None = None,
    models: bool = True,
    progress: bool = True,
    **reading: Any,
) -> pd.DataFrame:
    """One row for each note in a folder of recordings, with or without scores.

        notes = mgpvol.analyse("singers/", report="report.html")
        notes.groupby("singer").vibrato_rate.median()

    Each sub-folder is a singer, unless a `pattern` such as "{singer}_{song}_*" finds them in the paths. A `report`
    tries a model on each singer, which takes some seconds, unless `models` is False. `reading` is as for `fit`.
    """
    if report is not None:
        check_writable(report, REPORT_SUFFIXES, take_files(folder))
    corpus = read_corpus(folder, pattern, progress, **reading)
    if report is not None:
        _write_report(report, Path(folder), corpus, _trials(corpus, progress) if models else {})
    return note_table(corpus.singers)


def read_corpus(folder: PathLike, pattern: str | None = None, progress: bool = True, **reading: Any) -> Corpus:
    """Each singer's takes with all that the note table measures. How they were grouped is logged."""
    measures = {target.name: target.measure for target in chosen_targets(MEASURED)}
    with kept_warnings() as warnings:
        singers = read_singers(folder, spice.estimate, measures, Reading.of(reading), pattern, progress)
    found = [f"{name} ({count(len({take.song for take in takes}), 'song')})" for name, takes in singers.items()]
    advice = "" if pattern else " --pattern groups them otherwise."
    log.info("Found %s: %s.%s", count(len(singers), "singer"), listed(found), advice)
    return Corpus(singers, warnings)


def _trials(corpus: Corpus, progress: bool) -> dict[str, list[Trial | str]]:
    """A singer with too little to fit costs the report a sentence, and not the other singers' results."""
    log.info("Trying a model on each singer for the report, which --no-models skips.")
    trials: dict[str, list[Trial | str]] = {name: [] for name in corpus.singers}
    with progress_bar("Fitting", len(trials) * len(MODELLED), progress) as advance:
        for name, takes in corpus.singers.items():
            for target in chosen_targets(MODELLED):
                try:
                    with named_in_warnings(name):
                        trials[name].append(Trial.of(takes, target))
                except InputError as error:
                    trials[name].append(f"No model of {target.name}: {error}.")
                advance(1)
    return trials


def _write_report(path: PathLike, folder: Path, corpus: Corpus, trials: dict[str, list[Trial | str]]) -> None:
    """The page is for sharing, so its warnings name files from the folder on, and do not show where that lies."""
    from mgpvol.report.page import report_page  # Only a report needs matplotlib.

    above = f"{readable(folder.parent)}{os.sep}"
    shareable = Corpus(corpus.singers, [warning.removeprefix(above) for warning in corpus.warnings])
    page = report_page(readable(folder.resolve().name), shareable, trials)
    with atomic_write(path) as draft:
        draft.write_text(page, "utf-8", "backslashreplace")

"""A folder of recordings and scores, as aligned notes with what was measured on them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mgpvol.alignment.align import Alignment, align_takes
from mgpvol.alignment.folders import pair_files
from mgpvol.alignment.transcription import transcribe
from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.pitch import PitchTrack, Tracker
from mgpvol.audio.recording import Measure, Recording
from mgpvol.audio.volume import RATE
from mgpvol.backbone.audio import read_audio
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName

log = logging.getLogger(__name__)

OVERHANG = 0.25  # Seconds by which the last note may outlast a closely trimmed recording.


@dataclass(frozen=True)
class Reading:
    """How takes are read. Each field is an option of `fit` and `evaluate`."""

    align: bool = True
    """Whether to check each take against its score, and correct its timing and key."""
    part: PartName = None
    """The part's name or number, where a score has several."""


@dataclass(frozen=True, eq=False)
class Take:
    """One recording, with its score on the recording's time.

    `frames` are those of the score that were heard, and are fit to learn from. `contours` holds each measure of the
    whole recording, every 10 ms from time 0.
    """

    name: str
    path: Path
    score: Score
    frames: Frames
    contours: Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class _Heard:
    """What is kept of a recording once its samples are let go."""

    path: Path
    score: Score
    length: int  # In frames.
    contours: Mapping[str, np.ndarray]
    track: PitchTrack | None


def read_takes(
    folder: PathLike,
    tracker: Tracker,
    measures: Mapping[str, Measure] | None = None,
    reading: Reading | None = None,
    progress: bool = True,
) -> list[Take]:
    """Each recording with the score of the same stem or, in a folder without scores, with its transcription.

    The audio is read and aligned once, for all the `measures`. `folder` may also be a single recording.
    """
    pairs, reading = pair_files(folder), reading or Reading()
    scores = [None if path is None else read_score(path, reading.part) for path in pairs.values()]
    aligning = reading.align and scores[0] is not None
    heard = []
    with progress_bar("Listening", len(pairs), progress) as advance:
        for path, score in zip(pairs, scores, strict=True):
            heard.append(_listen(path, score, tracker, measures or {}, aligning))
            advance(1)
    if scores[0] is None:
        log.info("%s: There are no scores here, so the notes were transcribed from the recordings.", folder)
    if aligning:
        alignments = align_takes([one.score for one in heard], [one.track for one in heard if one.track])
    else:
        alignments = [Alignment(one.score, np.ones(len(one.score), bool), True) for one in heard]
    takes = [_take(one, found) for one, found in zip(heard, alignments, strict=True)]
    if not any(takes):
        cause = alignments[0].cause
        raise InputError(f"{heard[0].path}: {cause}, and no other take matches its score; check the files' names")
    return [take for take in takes if take]


def _listen(
    path: Path, score: Score | None, tracker: Tracker, measures: Mapping[str, Measure], aligning: bool
) -> _Heard:
    samples = read_audio(path, RATE)
    if not len(samples) or not np.ptp(samples):
        raise InputError(f"{path}: the recording is silent; export it again, or move it elsewhere")
    recording = Recording(path, samples, tracker)
    with naming(path):
        contours = {name: measure(recording) for name, measure in measures.items()}
        if score is None:
            score = transcribe(recording.track, recording.level)
    return _Heard(path, score, len(recording.level), contours, recording.coarse_track() if aligning else None)


def _take(heard: _Heard, alignment: Alignment) -> Take | None:
    path, score, seconds = heard.path, alignment.score, heard.length * HOP
    beyond = score.offset > seconds + OVERHANG
    if (beyond & alignment.sung & (score.onset > seconds - OVERHANG)).any() or beyond.mean() > 0.5:
        raise InputError(
            f"{path}: the notes run to {score.offset[-1]:.1f} s, beyond the audio, which ends at {seconds:.1f} s; "
            "check that the score is this recording's, and in seconds"
        )
    if not alignment.matches:
        log.warning("%s: Left out. %s", path, " ".join(alignment.changes))
        return None
    for change in alignment.changes:
        log.warning("%s: %s", path, change)
    with naming(path):
        frames = Frames.of(score)
    sung = alignment.sung[frames.note] & (frames.number < heard.length)
    return Take(path.stem, path, score, frames.only(sung), heard.contours)

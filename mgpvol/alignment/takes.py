"""A folder of recordings and scores, as aligned notes with what was measured on them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from mgpvol.alignment.align import Alignment
from mgpvol.alignment.folders import pair_files
from mgpvol.alignment.grouping import Label, label_takes, name_songs
from mgpvol.alignment.hearing import Hearing
from mgpvol.alignment.names import readable, take_names
from mgpvol.alignment.pairing import Pair, Source
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.repeats import same_tunes
from mgpvol.alignment.screening import Candidate, Timing, usable
from mgpvol.alignment.summary import Summary
from mgpvol.alignment.transcription import transcribe
from mgpvol.audio.frames import Frames
from mgpvol.audio.pitch import PitchTrack, Tracker
from mgpvol.audio.recording import Measure, Recording
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score


@dataclass(frozen=True, eq=False)
class Take:
    """One recording, with its score on the recording's time. No two in a folder have the same `name`.

    `frames` are those of the score that were heard, and are fit to learn from. `contours` holds each measure of the
    whole recording, every 10 ms from time 0. The volume, `level`, and the pitch `track` that the take was checked by
    are kept whatever was measured. Takes of one `song` are not independent.
    """

    name: str
    path: Path
    score: Score
    frames: Frames
    contours: Mapping[str, np.ndarray]
    level: np.ndarray
    track: PitchTrack
    song: str
    timing: Timing


def read_takes(
    folder: PathLike,
    tracker: Tracker,
    measures: Mapping[str, Measure] | None = None,
    reading: Reading | None = None,
    progress: bool = True,
) -> list[Take]:
    """Each recording in a folder and its sub-folders with its score or, if none has one, with its transcription.

    The audio is read and aligned once, for all the `measures`. `folder` may also be a single recording. Takes that are
    another song are left out, as are damaged ones where clean ones remain, and a summary is logged.
    """
    folder, reading = Path(folder), reading or Reading()
    summary = Summary(folder)
    pairs = pair_files(folder, reading, summary)
    labels = {pair: Label("", song) for pair, song in name_songs(pairs).items()}
    return _read(labels, summary, tracker, measures or {}, reading, progress)[""]


def read_singers(
    folder: PathLike,
    tracker: Tracker,
    measures: Mapping[str, Measure],
    reading: Reading,
    pattern: str | None = None,
    progress: bool = True,
) -> dict[str, list[Take]]:
    """The takes of each singer in a folder, grouped as `label_takes` does, and each singer's checked on their own.

    A recording without a score is transcribed, even where others have one.
    """
    summary = Summary(Path(folder))
    pairs = pair_files(Path(folder), reading, summary, unscored_too=True)
    return _read(label_takes(pairs, summary.root, pattern), summary, tracker, measures, reading, progress)


def _read(
    labels: Mapping[Pair, Label],
    summary: Summary,
    tracker: Tracker,
    measures: Mapping[str, Measure],
    reading: Reading,
    progress: bool,
) -> dict[str, list[Take]]:
    scores = _scores(list(labels), reading)  # Before any audio, so that a mistake in one is found at once.
    heard = defaultdict(list)
    with progress_bar("Listening", len(labels), progress) as advance:
        for pair, score in zip(labels, scores, strict=True):
            heard[labels[pair].singer].append(_listen(pair, score, tracker, measures, reading.channel))
            advance(1)
    kept = [one for candidates in heard.values() for one in usable(candidates, reading, summary)]
    names = take_names([one.pair.recording.relative_to(summary.root) for one in kept])
    takes = defaultdict(list)
    for name, one in zip(names, kept, strict=True):
        singer, song = labels[one.pair]
        takes[singer].append(_take(name, song, one, reading))
    by_singer = {singer: _with_songs_by_tune(own, summary) for singer, own in takes.items()}
    summary.report([one.pair for one in kept])
    return by_singer


def _with_songs_by_tune(takes: list[Take], summary: Summary) -> list[Take]:
    """One singer's takes, where those that no score, folder or pattern gives a song have that of their tune."""
    loose = [take for take in takes if take.timing == "transcribed" and take.song == readable(take.path.stem)]
    songs: dict[Take, str] = {}
    for group in same_tunes([take.score for take in loose], [take.track for take in loose]):
        songs |= {loose[k]: loose[group[0]].song for k in group}
        summary.one_song([loose[k].path for k in group])
    return [replace(take, song=songs.get(take, take.song)) for take in takes]


def _scores(pairs: list[Pair], reading: Reading) -> list[Score | None]:
    @cache  # Several takes may share a score.
    def read(source: Source) -> Score:
        return source.row or read_score(source.path, reading.part, encoding=reading.encoding, language=reading.language)

    return [read(pair.source) if pair.source else None for pair in pairs]


def _listen(
    pair: Pair, score: Score | None, tracker: Tracker, measures: Mapping[str, Measure], channel: int | None
) -> Candidate:
    recording = Recording.read(pair.recording, tracker, channel)
    with naming(pair.recording):
        if not np.ptp(recording.samples):
            raise InputError("the recording is silent; export it again, or move it elsewhere")
        if score is None:
            score = transcribe(recording.track, recording.level)
        return Candidate(pair, Hearing.of(recording, measures), Alignment.trusted(score))


def _take(name: str, song: str, candidate: Candidate, reading: Reading) -> Take:
    hearing, alignment = candidate.hearing, candidate.alignment
    hearing.accept_damage(reading.keep_damaged)
    if candidate.pair.source:
        hearing.report(alignment)
    score = hearing.without_misplaced_lyrics(alignment) if reading.align else alignment.score
    with naming(hearing.path):
        frames = hearing.sound_frames(alignment)
    return Take(
        name, hearing.path, score, frames, hearing.contours, hearing.level, hearing.track, song, candidate.timing
    )

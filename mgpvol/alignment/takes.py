"""A folder of recordings and scores, as aligned notes with what was measured on them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from mgpvol.alignment.align import Alignment, align_takes
from mgpvol.alignment.folders import pair_files
from mgpvol.alignment.grouping import Label, label_takes, name_songs
from mgpvol.alignment.hearing import Hearing
from mgpvol.alignment.names import readable, take_names
from mgpvol.alignment.pairing import Pair, Source
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.repeats import same_tunes
from mgpvol.alignment.summary import Summary
from mgpvol.alignment.transcription import transcribe
from mgpvol.audio.frames import HOP, Frames
from mgpvol.audio.pitch import PitchTrack, Tracker
from mgpvol.audio.recording import Measure, Recording
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.progress import progress_bar
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score

OVERHANG = 0.25  # Seconds by which the last note may outlast a closely trimmed recording.

Timing = Literal["written", "moved", "transcribed"]  # Where the times of a take's notes come from.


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


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A take that may yet be left out."""

    pair: Pair
    hearing: Hearing
    alignment: Alignment

    @property
    def timing(self) -> Timing:
        if self.pair.source is None:
            return "transcribed"
        return "moved" if self.alignment.is_retimed else "written"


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
    kept = [one for candidates in heard.values() for one in _usable(candidates, reading, summary)]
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
    songs = {}
    for group in same_tunes([take.score for take in loose], [take.track for take in loose]):
        songs |= {loose[k]: loose[group[0]].song for k in group}
        summary.one_song([loose[k].path for k in group])
    return [replace(take, song=songs.get(take, take.song)) for take in takes]


def _usable(candidates: list[_Candidate], reading: Reading, summary: Summary) -> list[_Candidate]:
    """One singer's takes, aligned, less those that are left out."""
    matching = _matching(_aligned(candidates, reading.align), reading, summary)
    return matching if reading.keep_damaged else _least_damaged(matching, summary)


def _scores(pairs: list[Pair], reading: Reading) -> list[Score | None]:
    @cache  # Several takes may share a score.
    def read(source: Source) -> Score:
        return source.row or read_score(source.path, reading.part, encoding=reading.encoding, language=reading.language)

    return [read(pair.source) if pair.source else None for pair in pairs]


def _listen(
    pair: Pair, score: Score | None, tracker: Tracker, measures: Mapping[str, Measure], channel: int | None
) -> _Candidate:
    recording = Recording.read(pair.recording, tracker, channel)
    with naming(pair.recording):
        if not np.ptp(recording.samples):
            raise InputError("the recording is silent; export it again, or move it elsewhere")
        if score is None:
            score = transcribe(recording.track, recording.level)
        return _Candidate(pair, Hearing.of(recording, measures), Alignment.trusted(score))


def _aligned(candidates: list[_Candidate], moving: bool) -> list[_Candidate]:
    """Even when scores are not to be moved, one that was only guessed has to be the right song."""
    checked = [one for one in candidates if one.pair.source and (moving or one.pair.guessed)]
    alignments = align_takes([one.alignment.score for one in checked], [one.hearing.track for one in checked])
    found = {one: new for one, new in zip(checked, alignments, strict=True) if moving or not new.matches}
    return [replace(one, alignment=found.get(one, one.alignment)) for one in candidates]


def _matching(candidates: list[_Candidate], reading: Reading, summary: Summary) -> list[_Candidate]:
    """The takes that are their score's song; at least one."""
    for one in candidates:
        if not one.pair.guessed:
            _check_length(one)
    matching = [one for one in candidates if one.alignment.matches]
    if not matching:
        first = candidates[0]
        first.hearing.accept_damage(reading.keep_damaged)  # The likelier cause, if there is any.
        raise InputError(
            f"{first.pair.recording}: {first.alignment.cause}, and no other take matches its score; "
            "check the files' names"
        )
    for one in candidates:
        if not one.alignment.matches:
            damage = f" The recording has {one.hearing.faults}." if one.hearing.damage else ""
            one.hearing.warn(f"Left out. {one.alignment.changes[0]}{damage}")
            summary.leave_out(one.pair.recording, "It does not match its score")
    return matching


def _check_length(candidate: _Candidate) -> None:
    """Refuse a score that outlasts its recording, as one in the wrong unit of time does."""
    score, seconds = candidate.alignment.score, len(candidate.hearing.level) * HOP
    beyond = score.offset > seconds + OVERHANG
    wholly_beyond = beyond & (score.onset > seconds - OVERHANG)
    if (wholly_beyond & candidate.alignment.sung).any() or beyond.mean() > 0.5:
        raise InputError(
            f"{candidate.pair.recording}: the notes run to {score.offset[-1]:.1f} s, beyond the audio, which ends at "
            f"{seconds:.1f} s; check that the score is this recording's, and in seconds"
        )


def _least_damaged(candidates: list[_Candidate], summary: Summary) -> list[_Candidate]:
    """The undamaged takes if any was long enough to be found clean, or else those without backing, or else all."""
    if any(one.hearing.damage == set() for one in candidates):
        kept = [one for one in candidates if not one.hearing.damage]
    elif any(one.hearing.damage and not one.hearing.has_backing for one in candidates):
        kept = [one for one in candidates if not one.hearing.has_backing]
    else:
        return candidates
    for one in candidates:
        if one not in kept:
            one.hearing.warn(f"Left out. The recording has {one.hearing.faults}.")
            summary.leave_out(one.pair.recording, f"It has {one.hearing.faults} (--keep-damaged uses it)")
    return kept


def _take(name: str, song: str, candidate: _Candidate, reading: Reading) -> Take:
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

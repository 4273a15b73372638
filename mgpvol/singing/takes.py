"""A folder of recordings and scores, as aligned notes and the values that were sung on them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from mgpvol.backbone.audio import AUDIO_SUFFIXES, audio_files, read_audio
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, files_in
from mgpvol.backbone.progress import progress_bar
from mgpvol.score.formats import SCORE_SUFFIXES, naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName
from mgpvol.singing.alignment import Alignment, align_takes
from mgpvol.singing.context import Frames
from mgpvol.singing.melody import PitchTrack, sung_pitch
from mgpvol.singing.transcription import transcribe
from mgpvol.singing.volume import HOP, RATE, amplitude_of, decibels

log = logging.getLogger(__name__)

Quantity = Literal["db", "linear", "cents"]
Tracker = Callable[..., PitchTrack]  # Called as tracker(samples, sr=..., hop=...).

ALIGNMENT_HOP = 0.032
QUIETEST_DB = -60.0  # Below this, relative to the song, a frame says more about a noise gate than about the singer.
FURTHEST_CENTS = 700.0  # Further than this from the note, the tracker has slipped or another note is being sung.
OVERHANG = 0.25  # Seconds by which the last note may outlast a closely trimmed recording.


@dataclass(frozen=True, eq=False)
class Take:
    """One performance: a value for each of `frames`, which are those of the score that were heard."""

    name: str
    score: Score
    frames: Frames
    values: np.ndarray

    def only(self, kept: np.ndarray) -> "Take":
        """The take with some of its frames. The whole score still gives them their context."""
        return replace(self, frames=Frames(self.frames.number[kept], self.frames.note[kept]), values=self.values[kept])

    def timeline(self, length: int) -> np.ndarray:
        """The values on the first `length` frames from time 0, NaN where there is none."""
        values = np.full(max(length, self.frames.number[-1] + 1), np.nan)
        values[self.frames.number] = self.values
        return values[:length]


@dataclass(frozen=True, eq=False)
class _Recording:
    path: Path
    score: Score
    amplitude: np.ndarray
    track: PitchTrack | None


def read_takes(
    folder: PathLike,
    tracker: Tracker,
    quantity: Quantity = "db",
    align: bool = True,
    part: PartName = None,
    progress: bool = True,
) -> list[Take]:
    """Each recording with the score of the same stem or, in a folder without scores, with its transcription.

    `folder` may also be a single recording.
    """
    pairs = pair_files(folder)
    scores = [None if path is None else read_score(path, part) for path in pairs.values()]
    recordings = []
    with progress_bar("Listening", len(pairs), progress) as advance:
        for path, score in zip(pairs, scores, strict=True):
            hop = HOP if score is None or quantity == "cents" else ALIGNMENT_HOP if align else None
            recordings.append(_listen(path, score, tracker, hop))
            advance(1)
    if scores[0] is None:
        log.info("%s: There are no scores here, so the notes were transcribed from the recordings.", folder)
    if align and scores[0] is not None:
        alignments = align_takes([one.score for one in recordings], [one.track for one in recordings if one.track])
    else:
        alignments = [Alignment(one.score, np.ones(len(one.score), bool), True) for one in recordings]
    takes = [_take(one, found, quantity) for one, found in zip(recordings, alignments, strict=True)]
    if not any(takes):
        cause = alignments[0].cause
        raise InputError(f"{recordings[0].path}: {cause}, and no other take matches its score; check the files' names")
    return [take for take in takes if take]


def pair_files(folder: PathLike) -> dict[Path, Path | None]:
    """Each recording's score. In a folder, either all have one or none has."""
    if (one := Path(folder)).is_file() and one.suffix.lower() in AUDIO_SUFFIXES:
        beside = [path for path in files_in(one.parent, SCORE_SUFFIXES) if path.stem == one.stem]
        return {one: _by_stem(beside).get(one.stem)}
    scores = _by_stem(files_in(folder, SCORE_SUFFIXES))
    recordings = _by_stem(audio_files(folder))
    for stem in sorted(scores.keys() - recordings.keys()):
        raise InputError(f"{scores[stem]}: no recording has this name; add {stem}.wav, or move the score elsewhere")
    for stem in sorted(recordings.keys() - scores.keys()) if scores else ():
        raise InputError(f"{recordings[stem]}: no score has this name; add {stem}.csv, as mgpvol transcribe writes it")
    return {path: scores.get(stem) for stem, path in recordings.items()}


def take_files(folder: PathLike) -> tuple[Path, ...]:
    """Every file that `read_takes` reads."""
    return tuple(path.resolve() for pair in pair_files(folder).items() for path in pair if path)


def _by_stem(paths: list[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(path.stem, path)) != path:
            raise InputError(f"{path}: {other.name} belongs to the same take; keep one of the two in this folder")
    return found


def _listen(path: Path, score: Score | None, tracker: Tracker, hop: float | None) -> _Recording:
    samples = read_audio(path, RATE)
    if not len(samples) or not np.ptp(samples):
        raise InputError(f"{path}: the recording is silent; export it again, or move it elsewhere")
    amplitude, track = amplitude_of(samples), tracker(samples, sr=RATE, hop=hop) if hop else None
    if score is None:
        assert track is not None
        with naming(path):
            score = transcribe(track, decibels(amplitude))
    return _Recording(path, score, amplitude, track)


def _take(recording: _Recording, alignment: Alignment, quantity: Quantity) -> Take | None:
    path, score, seconds = recording.path, alignment.score, len(recording.amplitude) * HOP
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
        take = Take(path.stem, score, frames, np.zeros(len(frames.note)))
        take = take.only(alignment.sung[frames.note] & (frames.number < len(recording.amplitude)))
        if quantity == "cents":
            assert recording.track is not None
            return _with_pitch(take, recording.track)
        return _with_volume(take, recording.amplitude, quantity)


def _with_volume(take: Take, amplitude: np.ndarray, quantity: Quantity) -> Take:
    """Relative to the median inside notes, so that the microphone's gain does not matter."""
    level = decibels(amplitude)
    sung = level[take.frames.number]
    if not len(sung) or np.median(sung) < level.max() + QUIETEST_DB:
        raise InputError("the recording is silent during most of its notes; check that the score is this recording's")
    relative = np.maximum(sung - np.median(sung), QUIETEST_DB)
    return replace(take, values=relative if quantity == "db" else 10 ** (relative / 20))


def _with_pitch(take: Take, track: PitchTrack) -> Take:
    """Cents from the written note, on voiced frames."""
    heard = sung_pitch(track)[np.minimum(take.frames.number, len(track.times) - 1)]
    cents = 100 * (heard - take.score.pitch[take.frames.note])
    if not (near := np.abs(cents) < FURTHEST_CENTS).any():
        raise InputError("nothing was sung near the written pitches; check that the score is this recording's")
    return replace(take, values=cents).only(near)

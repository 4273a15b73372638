"""What can be done with one recording, given the pitch tracker."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

import spice
from mgpvol.alignment import transcription
from mgpvol.alignment.align import align
from mgpvol.alignment.hearing import Hearing
from mgpvol.audio.phrasing import phrasing_gain
from mgpvol.audio.recording import Recording
from mgpvol.audio.rendering import RENDER_SUFFIXES, render
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName
from mgpvol.singing.strengths import check_strength

if TYPE_CHECKING:
    from mgpvol.singing.singer import Singer

log = logging.getLogger(__name__)


def transcribe(audio: PathLike, *, channel: int | None = None, keep_damaged: bool = False) -> Score:
    """The notes of a solo recording, at the pitches that were sung and without lyrics.

    `channel` counts from 0. A recording with backing is refused, unless `keep_damaged`.
    """
    return _transcribed(_listen(audio, channel, keep_damaged))


def apply(
    singer: Singer,
    score: PathLike | Score | None,
    audio: PathLike,
    out: PathLike,
    strength: float = 1.0,
    part: PartName = None,
    *,
    encoding: str | None = None,
    language: str | None = None,
    channel: int | None = None,
    keep_damaged: bool = False,
) -> None:
    """Write `audio` to `out` with the phrasing that `singer` would give its score, which is aligned to it first.

    With None as the score, the recording is transcribed. A `strength` of 0 keeps the recording's own phrasing, 1
    replaces it, and more exaggerates the change. `part`, `encoding` and `language` are as for `read_score`. Given a
    `channel`, counted from 0, only that one is heard and changed. A recording with backing is refused, unless
    `keep_damaged`.
    """
    check_strength(strength)
    check_writable(out, RENDER_SUFFIXES, [audio, None if isinstance(score, Score) else score])
    if isinstance(score, Score):
        score = replace(score, language=language or score.language)
    elif score is not None:
        score = read_score(score, part, encoding=encoding, language=language)
    hearing = _listen(audio, channel, keep_damaged)
    phrasing = singer.phrasing_db(_transcribed(hearing) if score is None else _as_sung(score, hearing))
    gain = phrasing_gain(hearing.level, np.isfinite(hearing.contours["pitch"]), phrasing, strength)
    if lowered := render(audio, gain, out, channel):
        log.info("%s: Lowered the whole by %.1f dB so that it does not clip.", out, lowered)


def _transcribed(hearing: Hearing) -> Score:
    with naming(hearing.path):
        return transcription.transcribe(hearing.track, hearing.level)


def _as_sung(score: Score, hearing: Hearing) -> Score:
    """The notes that the recording has, at the times when it has them."""
    alignment = align(score, hearing.track)
    if not alignment.matches:
        raise InputError(f"{hearing.path}: {alignment.cause}; give the score of this recording, or none")
    hearing.report(alignment)
    return hearing.without_misplaced_lyrics(alignment).select(alignment.sung)


def _listen(audio: PathLike, channel: int | None, keep_damaged: bool) -> Hearing:
    """With the pitch every 10 ms, and any damage named."""
    hearing = Hearing.of(Recording.read(audio, spice.estimate, channel), {"pitch": lambda recording: recording.pitch})
    hearing.accept_damage(keep_damaged)
    return hearing

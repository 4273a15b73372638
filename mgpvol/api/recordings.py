"""What can be done with one recording, given the pitch tracker."""

import logging
from typing import TYPE_CHECKING

import numpy as np

import spice
from mgpvol.alignment import transcription
from mgpvol.alignment.align import align
from mgpvol.api.outputs import check_strength
from mgpvol.audio.rendering import RENDER_SUFFIXES, phrasing_gain, render
from mgpvol.audio.volume import volume
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, check_writable
from mgpvol.score.formats import naming, read_score
from mgpvol.score.notes import Score
from mgpvol.score.song import PartName

if TYPE_CHECKING:
    from mgpvol.singing.singer import Singer

log = logging.getLogger(__name__)


def transcribe(audio: PathLike) -> Score:
    """The notes of a solo recording, at the pitches that were sung and without lyrics."""
    with naming(audio):
        return transcription.transcribe(spice.estimate(audio), volume(audio).values)


def apply(
    singer: "Singer",
    score: PathLike | Score,
    audio: PathLike,
    out: PathLike,
    strength: float = 1.0,
    part: PartName = None,
) -> None:
    """Write `audio` to `out` with the phrasing that `singer` would give its score, which is aligned to it first.

    A `strength` of 0 keeps the recording's own phrasing, 1 replaces it, and more exaggerates the change.
    """
    check_strength(strength)
    check_writable(out, RENDER_SUFFIXES, [audio, None if isinstance(score, Score) else score])
    notes = score if isinstance(score, Score) else read_score(score, part)
    loudness, track = volume(audio), spice.estimate(audio)
    alignment = align(notes, track)
    if not alignment.matches:
        raise InputError(f"{audio}: {alignment.cause}; give the score of this recording")
    for change in alignment.changes:
        log.info("%s: %s", audio, change)
    phrasing = singer.phrasing_db(alignment.score.select(alignment.sung))
    voiced = np.interp(loudness.times, track.times, track.voiced) > 0.5
    if lowered := render(audio, phrasing_gain(loudness.values, voiced, phrasing, strength), out):
        log.info("%s: Lowered the whole by %.1f dB so that it does not clip.", out, lowered)
